import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modeling.errors import UserError
from pipelines.data import tokenizer as module
from pipelines.data.documents import Document
from pipelines.data.readers import split_sentences
from pipelines.data.tokenizer import TokenizedSentence, Tokenizer


@pytest.fixture(scope="module")
def tokenizer():
    return Tokenizer()


def test_sentences_have_their_own_text_and_tokens(tokenizer):
    assert tokenizer.split('Dr. Lee  didn\'t pay. "Why?"\nA heading\n\nEnd') == [
        TokenizedSentence("Dr. Lee didn't pay.", ("Dr.", "Lee", "did", "n't", "pay", ".")),
        TokenizedSentence('"Why?"', ('"', "Why", "?", '"')),
        TokenizedSentence("A heading", ("A", "heading")),
        TokenizedSentence("End", ("End",)),
    ]


def test_a_split_document_keeps_one_sentence_a_passage(tokenizer):
    passages = ("Go. Now.", " ", "Yes")
    split = tokenizer.sentences(Document(passages, is_split=True))
    assert [s.tokens for s in split] == [("Go", ".", "Now", "."), (), ("Yes",)]
    assert [s.text for s in tokenizer.sentences(Document(passages))] == ["Go.", "Now.", "Yes"]


def test_unk_is_one_token_whatever_it_touches(tokenizer):
    tokens = tokens_of(tokenizer, "(<unk>-red <unk>'s a<unk><unk> <unk>.")
    assert " ".join(tokens) == "( <unk> - red <unk> 's a <unk> <unk> <unk> ."


@pytest.mark.parametrize(
    "text",
    [
        "He didn't go, (yet).",
        'She said, "It\'s a well-known mother-in-law joke!" and left.',
        "It cost $3.50, or \u00a32 (5%), and 4 \u20ac more.",
        "The <unk> met <unk>-based <unk>'s crew (<unk>).",
        "The boys' and girls' coats can't dry; we're gonna wait.",
        "He says 'hello there' and/or waves.",
        "\"I won't,\" he said\u2014twice\u2014in the '80s.",
        '"It opens here.',
        'It closes here."',
        "",
    ],
)
def test_join_undoes_tokens(tokenizer, text):
    assert tokenizer.join(tokens_of(tokenizer, text)) == text


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from([*"aB.!\"'(-5 \n\u00a0\u00e9", "<unk>", "n't", ":)"])).map("".join))
def test_only_white_space_is_lost(tokenizer, text):
    sentences = tokenizer.split(text)
    assert "".join(t for s in sentences for t in s.tokens) == "".join(text.split())
    for sentence in sentences:
        assert sentence.tokens
        assert all(token.split() == [token] for token in sentence.tokens)
        assert "".join(sentence.tokens) == sentence.text.replace(" ", "")


def test_it_splits_as_the_story_reader_does(tokenizer):
    text = 'He left. "Wait!" (He did.) Mr. Fox paid $3.50... Good?! Yes.'
    assert [sentence.text for sentence in tokenizer.split(text)] == split_sentences(text)


def test_an_endless_word_is_one_token(tokenizer):
    word = "(!a" * 350_000
    assert [s.tokens for s in tokenizer.split(f"See {word}. Go")] == [("See", word, "."), ("Go",)]


def test_the_pipeline_is_renewed_when_it_has_seen_many_words(monkeypatch):
    tokenizer = Tokenizer("xx")
    monkeypatch.setattr(module, "MAX_REMEMBERED_WORDS", 3_000)
    tokens_of(tokenizer, " ".join(f"w{n}x" for n in range(3_000)))
    assert tokens_of(tokenizer, "Still here.") == ("Still", "here", ".")
    assert len(tokenizer._load().vocab.strings) < 3_000


@pytest.mark.parametrize(
    ("language", "message"), [("zz", "no language 'zz'"), ("ko", "needs another package")]
)
def test_an_unusable_language_fails_at_first_use(language, message):
    tokenizer = Tokenizer(language)
    with pytest.raises(UserError, match=message):
        tokenizer.split("Hello.")


def test_half_a_character_is_refused(tokenizer):
    with pytest.raises(UserError, match="not valid Unicode"):
        tokens_of(tokenizer, "caf\udce9")


def tokens_of(tokenizer, text):
    return tokenizer.sentences(Document((text,), is_split=True))[0].tokens
