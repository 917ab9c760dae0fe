import pytest

from modeling.errors import UserError
from pipelines.data.readers.contexts import Context, read_contexts

BOTH = [Context(("It rained, hard.",), "a"), Context(("NA",), "b")]


def read(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return list(read_contexts(str(tmp_path / name)))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'id,context\na,"It rained, hard."\nb,NA\n'),
        ("a.csv", "\ufeffMy prompts;\r\n\r\nText;ID\r\nIt rained, hard.;a\r\n;\r\nNA;b\r\n"),
        ("a.tsv", 'id\tcontext\tnote\na\t["It rained, hard."]\tx\nb\tNA\t\n'),
        ("a.jsonl", '{"id": "a", "context": ["It rained, hard."]}\n{"text": "NA", "id": "b"}\n'),
    ],
)
def test_a_column_named_context_or_text(tmp_path, name, text):
    assert read(tmp_path, name, text) == BOTH


def test_a_text_file_has_one_context_a_line(tmp_path):
    found = read(tmp_path, "a.txt", "It rained. We left.\n\nText\n")
    assert found == [Context(("It rained. We left.",)), Context(("Text",))]


def test_a_story_gives_all_before_its_ending(tmp_path):
    found = read(
        tmp_path, "a.csv", "sentence1,sentence2,sentence3\nIt rained.,We left.,It stopped.\n"
    )
    assert found == [Context(("It rained.", "We left."))]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "a.csv",
            "id,context\na,It rained.\nb,\n",
            "row 3: the context, or a part of it, is missing",
        ),
        ("a.csv", "id,context\na,It rained, hard.\n", "row 2: the row has 3 cells"),
        ("a.jsonl", '{"context": "Hi."}\n{"prompt": "Hi."}\n', "row 2: no column holds the story"),
        ("a.jsonl", '{"context": ["Hi.", null]}\n', "row 1: the context, or a part"),
        ("a.txt", "word " * 30_000, "row 1: the context is over the limit"),
        ("a.txt", "\n", "holds no contexts"),
    ],
    ids=range(6),
)
def test_a_bad_row_is_named(tmp_path, name, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, name, text)
