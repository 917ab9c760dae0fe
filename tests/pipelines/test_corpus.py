from functools import cache

import numpy as np
import pytest

from modeling.errors import UserError
from modeling.text.vocabulary import UNKNOWN
from pipelines.data.corpus import shards as corpus
from pipelines.data.corpus.boilerplate import template
from pipelines.data.corpus.encoding import EncodedCorpus, item_pairs, training_pairs
from pipelines.data.corpus.shards import Corpus, CorpusConfig
from pipelines.data.corpus.splits import SplitConfig, make_splits
from pipelines.data.documents import Word
from pipelines.data.fingerprints import fingerprint
from pipelines.data.parsing import Parser
from pipelines.data.sources import Sources
from pipelines.data.tokenizer import Tokenizer
from pipelines.tasks.next.systems import SYSTEMS
from tests.support import write_rows

TOKENIZERS = cache(Tokenizer)


class SecondWord(Parser):
    """Takes a second word that ends in -ed for the verb, and counts the sentences it is given."""

    identity = "second word"

    def __init__(self):
        self.parsed = 0

    def parse_pieces(self, pieces):
        self.parsed += len(pieces)
        for first, second, *rest in pieces:
            verb = Word(second, "VERB" if second.endswith("ed") else "NOUN", -1, "root")
            yield (Word(first, "NOUN", 1, "nsubj"), verb, *(Word(w, "X", 1, "dep") for w in rest))


def article(number):
    sentences = [f"Town{number} opened {step} shops." for step in range(2 + number % 3)]
    return {"text": " ".join([*sentences, f"No verb{number}.", f"Town{number} closed."])}


def articles(*numbers):
    return [article(number) for number in range(*numbers)]


@pytest.fixture(autouse=True)
def small_shards(empty_cache, monkeypatch):
    monkeypatch.setattr(corpus, "SHARD_CHARACTERS", 2000)


@pytest.fixture(autouse=True)
def shared_tokenizer(monkeypatch):
    """Building spaCy's rules for each corpus would take most of these tests' time."""
    monkeypatch.setattr(corpus, "Tokenizer", TOKENIZERS)


@pytest.fixture
def split(tmp_path):
    def make(train, valid=None, test=None, corpus=None, **settings):
        given = {"train": train, "valid": valid, "test": test}
        paths = [rows and write_rows(tmp_path / f"{n}.jsonl", rows) for n, rows in given.items()]
        return make_splits(
            Sources.of(*paths), corpus or CorpusConfig(), SplitConfig(**settings), 30
        )

    return make


def listed(pairs):
    return sorted(
        tuple(
            tuple(side.tokens[side.starts[row] :][: side.lengths[row]].tolist())
            for side in (pairs.source, pairs.target)
        )
        for row in range(len(pairs))
    )


def test_documents_are_split_whole_by_a_hash_that_more_documents_do_not_move(split):
    settings = {"valid_share": 0.1, "test_sentences": 30}
    small, large = split(articles(200) * 2, **settings), split(articles(400)[::-1], **settings)
    parts = [set(part.keys) for part in (small.train, *small.scored.values())]
    assert sum(map(len, parts)) == len(set.union(*parts)) == 200
    assert 10 <= len(parts[1]) <= 30
    assert parts[1] == set(large.scored["valid"].keys) & set(small.train.corpus.keys)
    assert (
        len(large.scored["test"].items(30, 1, None)) == large.summary.datasets["test"].items == 30
    )


def test_a_small_corpus_is_split_in_proportion(split):
    sizes = {name: data.items for name, data in split(articles(100)).summary.datasets.items()}
    assert sum(sizes.values()) == 399
    assert 20 <= sizes["valid"] < 25 and 20 <= sizes["test"] < 25


def test_what_is_skipped_cut_or_shared_is_counted(split):
    odd = [{"text": " "}, {"text": "Alone."}, {"text": "One two three four five six. Seven eight."}]
    splits = split([*odd, *articles(6)], articles(2), articles(1, 3), CorpusConfig(max_tokens=5))
    assert {key: count for key, count in splits.summary.counts.items() if count} == {
        "train_documents_read": 9,
        "train_empty_documents": 1,
        "train_one_sentence_documents": 1,
        "train_sentences_cut": 1,
        "valid_documents_read": 2,
        "test_documents_read": 2,
        "documents_also_in_valid": 2,
        "documents_also_in_test": 1,
        "valid_documents_also_in_test": 1,
    }
    _, sentences = next(splits.train.corpus.documents(splits.train.members))
    assert [" ".join(sentence.tokens) for sentence in sentences] == [
        "One two three four five",
        "Seven eight .",
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [(articles(2), "remains for training"), ([{"text": "Alone."}], "has two sentences")],
)
def test_too_little_text_is_refused(split, rows, message):
    with pytest.raises(UserError, match=message):
        split(rows)


def test_a_context_never_crosses_a_document_and_does_not_change_the_targets(split):
    part = split(articles(9), articles(20, 22), articles(30, 31)).scored["valid"]
    short, long = part.items(99, 1, None), part.items(99, 3, None)
    assert [item.target for item in short] == [item.target for item in long]
    assert sorted(len(item.context) for item in long) == [1, 1, 2, 2, 3, 3, 3, 3]
    for item in long:
        text = " ".join(word for s in (*item.context, item.target) for word in s.tokens)
        assert ("20" in text) != ("21" in text)


@pytest.mark.parametrize("context", [1, 3])
@pytest.mark.parametrize("system", [name for name, system in SYSTEMS.items() if system.stages])
def test_pairs_cut_from_the_flat_array_equal_pairs_encoded_one_by_one(split, system, context):
    train, parser = split(articles(40), corpus=CorpusConfig(vocabulary_size=30)).train, SecondWord()
    encoded = {kind: EncodedCorpus.of(train, kind, parser, None) for kind in SYSTEMS[system].kinds}
    vocabularies = {kind: data.vocabulary for kind, data in encoded.items()}
    for stage in SYSTEMS[system].stages:
        _, expected = item_pairs(stage, train.items(999, context, parser), vocabularies)
        assert listed(training_pairs(stage, context, train, encoded)) == listed(expected)
        assert len(expected) == train.pairs - len(train.keys) * stage.needs_target_events


def test_what_is_counted_comes_from_training_alone(split):
    held_out = [{"text": "Zebras grazed. Zebras grazed. " * 50}]
    train = split(articles(9), held_out, None, CorpusConfig(vocabulary_size=3)).train
    text, events = (
        EncodedCorpus.of(train, kind, SecondWord(), None) for kind in ("text", "events")
    )
    assert text.vocabulary.words == [".", "opened", "shops"]
    assert text.vocabulary.encode(["Zebras"]) == [UNKNOWN]
    assert events.most_common_events[0].slots == ("opened", "Town2", None)
    assert template(["New", "York", "opened", "1,000", "shops", "."]) in text.boilerplate
    assert template(["Zebras", "grazed", "."]) not in text.boilerplate


def test_nothing_is_tokenised_or_parsed_twice_even_after_a_stop(tmp_path, monkeypatch, empty_cache):
    source, seen, original = write_rows(tmp_path / "a.jsonl", articles(90)), [], Tokenizer.sentences

    def sentences(self, document):
        if len(seen) == 60:
            seen.append("stop")
            raise KeyboardInterrupt
        seen.append(document)
        return original(self, document)

    monkeypatch.setattr(Tokenizer, "sentences", sentences)
    with pytest.raises(KeyboardInterrupt):
        Corpus(source, CorpusConfig())
    first, parser = Corpus(source, CorpusConfig()), SecondWord()
    assert len(first.shards) > 3 and seen.count(seen[0]) == 1
    seen.clear()
    first.parse(parser)
    again = Corpus(source, CorpusConfig())
    again.parse(parser)
    assert len(list(again.documents(np.arange(90) % 2 == 0, parser))) == 45
    assert (seen, parser.parsed) == ([], first.sizes.sum())


def test_a_new_file_in_front_leaves_the_later_shards_as_they_are(tmp_path):
    write_rows(tmp_path / "b.jsonl", articles(200))
    before = [shard.name for shard in Corpus(f"{tmp_path}/*.jsonl", CorpusConfig()).shards]
    write_rows(tmp_path / "a.jsonl", articles(200, 203))
    after = [shard.name for shard in Corpus(f"{tmp_path}/*.jsonl", CorpusConfig()).shards]
    assert len(before) > 4 and after[1 - len(before) :] == before[1:]


def test_with_valid_alone_nothing_is_held_out(split):
    assert list(split(articles(9), articles(9, 11)).summary.datasets) == ["train", "valid"]


def test_scripts_without_case_or_with_combining_vowels_keep_their_words():
    work, less = "\u0915\u093e\u092e", "\u0915\u092e"
    assert fingerprint(work) != fingerprint(less) == fingerprint(f" {less}\u0964")
    assert template([work, "12"]) == template([work, "Ann"]) != template([less, "12"])


def test_cache_files_that_were_cut_short_are_made_again(split, empty_cache):
    def tokens():
        return EncodedCorpus.of(
            split(articles(40)).train, "events", SecondWord(), None
        ).tokens.tolist()

    expected = tokens()
    for pattern in ("tokens-*/*.parquet", "listings-*/*.parquet", "encoded-*/*/tokens.bin"):
        path = min(empty_cache.glob(pattern))
        path.write_bytes(path.read_bytes()[:-8])
        assert tokens() == expected
