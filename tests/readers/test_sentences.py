import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines.data.readers import split_sentences


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        (" Dr. Lee paid  $3.50.  Why? ", ["Dr. Lee paid  $3.50.", "Why?"]),
        ("A heading\r\n \r\nOne line\nwraps.", ["A heading", "One line\nwraps."]),
        ('He left. "Wait!" (He did.) Good.', ["He left.", '"Wait!"', "(He did.)", "Good."]),
        (" \n\n ", []),
    ],
)
def test_sentences_keep_their_text(text, sentences):
    assert split_sentences(text) == sentences


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(st.text("aB.!\"'( \n\r\u00a0é", max_size=40))
def test_only_white_space_is_lost(text):
    assert "".join("".join(split_sentences(text)).split()) == "".join(text.split())
