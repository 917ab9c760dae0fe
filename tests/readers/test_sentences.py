# ruff: noqa: RUF001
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


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("en", '"Is it late?" asked Bo. |"It is!" Mrs. Day said softly. |"Go." |Bo went.'),
        ("en", "“Run!” |Bo ran. |‘Why?’ I asked. |Alas! nobody knew."),
        ("en", '"I looked. |It is gone. |Who has it?" said Ann.'),
        ("en", '"Thanks!" |Ann said goodbye. |"Wait!" |Bo said, "No."'),
        ("en", 'A stray " stays here. |We left. |It is 5" long.'),
        ("en", "Ms. Day saw me. |I said no. |She got an A. |It was No. 5."),
        ("en", "It won.[1] |It lost. [2] |See ASP.NET now.|Then go. :)"),
        ("en", "1. Boil it. |Serve it."),
        ("en", "how are you? |i am fine. |bye"),
        ("en", 'He left . |" Why ? " she said . |" Go . " |We went .'),
        ("es", "Llovía. |¿Quién llama? |¡Nadie! |«Soy yo», dijo. |—¿Tú? —preguntó Ana."),
        ("de", "Es war der 3. Mai. |„Wer da?“, rief er. |»Ich.« |Sie kam."),
        ("fr", "Il pleut. |« Où vas-tu ? » dit-il. |« Ici. » |Elle part."),
        ("en", "下雨了。|她说：“走吧。|天黑了。”|“好！”他说。|价格是3.5元！|真的？"),
        ("ja", "「行こう。」と彼は言った。|雨だ。"),
        ("es", "Ver pa\u0301g. Tres en el cafe\u0301. |Lo leo."),
    ],
)
def test_speech_marks_and_scripts(language, marked):
    sentences = [sentence.strip() for sentence in marked.split("|")]
    assert split_sentences(marked.replace("|", ""), language) == sentences


@pytest.mark.parametrize("sentence", ['"Dr. Lee is in!" she said. ', "“Go. ", "好。"])
def test_a_long_paragraph_is_split_alike_throughout(sentence):
    assert split_sentences(sentence * 3000) == [sentence.strip()] * 3000


@pytest.mark.parametrize("run", [".", '"', "“ ", "'a' ", "(", "1. ", "\u0301\u0316", " "])
def test_a_long_run_of_marks_is_one_sentence(run):
    assert len(split_sentences(f"{run * 50_000}Go")) == 1
