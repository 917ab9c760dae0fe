# ruff: noqa: RUF001
"""Typography gives the same tokens, and what was stored in another spelling still works."""

from collections import Counter
from unicodedata import normalize

import numpy as np
import pytest

from modeling.text.spelling import join_sentences
from modeling.text.subwords import Subwords
from modeling.text.vocabulary import UNKNOWN, Vocabulary
from pipelines.data.corpus.shards import Corpus, CorpusConfig
from pipelines.data.parsing import ParserConfig, load_parser
from pipelines.data.tokenizer import Tokenizer
from tests.support import CPU

PLAIN = "\"Zoë didn't pay 5 €,\" said René's aunt."
FANCY = normalize("NFD", "“Zoë didn’t pay 5\u00a0€,” said\u202fRené’s aunt.")
STORED = normalize("NFD", "“ Zoë did n’t pay 5 € , ” said René ’s aunt .").split()


@pytest.fixture(scope="module")
def tokenizer():
    return Tokenizer()


def test_typography_changes_no_token_and_the_text_stays_as_written(tokenizer):
    (plain,), (fancy,) = tokenizer.split(PLAIN), tokenizer.split(FANCY)
    assert plain.tokens == fancy.tokens and tokenizer.join(fancy.tokens) == PLAIN
    assert fancy.text == " ".join(FANCY.split())


@pytest.mark.parametrize("text", [PLAIN, FANCY])
def test_a_stored_vocabulary_gets_the_spellings_that_it_knows(tokenizer, text):
    vocabulary, (sentence,) = Vocabulary([*STORED, '"']), tokenizer.split(text)
    ids = vocabulary.encode(sentence.tokens)
    assert vocabulary.labels(ids) == STORED
    assert vocabulary.decode(ids) == [*map(vocabulary.known, sentence.tokens)] == [*sentence.tokens]


def test_stored_subwords_get_the_pieces_that_they_know(tokenizer):
    subwords, (sentence,) = Subwords.learn(Counter(STORED * 5), 400), tokenizer.split(PLAIN)
    ids = subwords.encode(sentence.tokens)
    assert subwords.labels(ids) == STORED and subwords.decode(ids) == [*sentence.tokens]
    assert subwords.encode(["aunt's"]) == subwords.encode(["aunt’s"])


@pytest.mark.parametrize(
    ("words", "stored"),
    [
        ("“ ” go !", "go ! ” “ go"),
        ("„ “ go !", "go ! “ „ go"),
        ('" “ ” go !', 'go ! " " go'),
        ("” go !", "go ! ” ” go"),
    ],
)
def test_a_quote_is_read_as_the_vocabulary_mostly_saw_it(words, stored):
    vocabulary = Vocabulary(words.split())
    assert vocabulary.labels(vocabulary.encode(["go", "!", '"', '"', "go"])) == stored.split()
    assert vocabulary.encode(["'"]) == [UNKNOWN]


def test_events_of_gold_trees_are_folded_too(tmp_path):
    (path := tmp_path / "gold.conllu").write_text(
        "1\tZoe\u0308\t_\tPROPN\t_\t_\t2\tnsubj\t_\t_\n2\tleft\t_\tVERB\t_\t_\t0\troot\t_\t_\n"
    )
    parser = load_parser(ParserConfig(), "en", CPU)
    ((_, (sentence,)),) = Corpus(str(path), CorpusConfig()).documents(np.ones(1, bool), parser)
    assert sentence.events[0].subject == "Zo\u00eb"


@pytest.mark.parametrize("language", ["en", "zh"])
def test_chinese_is_read_by_character_and_written_without_spaces(language):
    tokenizer, text = Tokenizer(language), "她说：“我有25个iPad。”" + "天很冷，" * 40 + "下雨了。"
    first, second = tokenizer.split(text)
    assert first.tokens[:5] == ("她", "说", "：", '"', "我") and len(second.tokens) == 164
    assert join_sentences(tokenizer.join(one.tokens) for one in (first, second)) == text


def test_spaced_chinese_words_and_names_amid_english_stay_whole(tokenizer):
    assert tokenizer.split("我 喜欢 北京 。")[0].tokens == ("我", "喜欢", "北京", "。")
    (sentence,) = tokenizer.split("The name 北京 means capital.")
    assert "北京" in sentence.tokens and tokenizer.join(sentence.tokens) == sentence.text
    assert join_sentences(["We left.", "It rained."]) == "We left. It rained."
