"""Documents for training, validation and test, and the items that are scored."""

import hashlib
from dataclasses import dataclass

import numpy as np

from modeling.errors import require
from pipelines.next.corpus import Corpus, CorpusConfig
from pipelines.next.systems import Item
from pipelines.parsing import Parser
from pipelines.results import Dataset, DataSummary
from pipelines.sources import Sources, locate, notes_on

SMALL_CORPUS_SHARE = 0.05  # No count of sentences takes more than this from the corpus.


@dataclass(frozen=True)
class SplitConfig:
    valid_share: float = 0.01
    min_valid_sentences: int = 1000
    test_sentences: int = 10_000

    def __post_init__(self) -> None:
        require(0 < self.valid_share < 0.5, "split.valid_share must be above 0 and below 0.5")
        for key in ("min_valid_sentences", "test_sentences"):
            require(getattr(self, key) > 0, f"split.{key} must be above 0")


@dataclass(frozen=True)
class Part:
    """Some documents of a corpus."""

    source: str
    corpus: Corpus
    members: np.ndarray  # For each document of the corpus, whether it belongs.

    @classmethod
    def read(cls, source: str, split: str, config: CorpusConfig, summary: DataSummary) -> "Part":
        corpus = Corpus(locate(source, split), config, config.limit if split == "train" else None)
        summary.counts[f"{split}_documents_read"] = len(corpus.keys)
        counts = {
            "empty_documents": (corpus.sizes == 0).sum(),
            "one_sentence_documents": (corpus.sizes == 1).sum(),
        }
        for name, count in counts.items():
            note = f"{name.replace('_', ' ')} in {source} give no pair, and are skipped."
            summary.count(f"{split}_{name}", int(count), note)
        summary.count(
            f"{split}_sentences_cut",
            corpus.cut_sentences,
            f"sentences in {source} are cut at corpus.max_tokens, {config.max_tokens}.",
        )
        require(bool(corpus.pairs.any()), f"no document in {source} has two sentences")
        return cls(source, corpus, corpus.pairs > 0)

    @property
    def keys(self) -> np.ndarray:
        keys: np.ndarray = self.corpus.keys[self.members]
        return keys

    @property
    def pairs(self) -> int:
        return int(self.corpus.pairs[self.members].sum())

    def where(self, condition: np.ndarray) -> "Part":
        return Part(self.source, self.corpus, self.members & condition)

    def without(self, other: "Part") -> "Part":
        return self.where(~np.isin(self.corpus.keys, other.keys))

    def first(self, pairs: float, sign: int = 1) -> "Part":
        """The fewest documents that hold so many pairs, by rising hash or by falling."""
        ranks = self.corpus.keys if sign > 0 else ~self.corpus.keys
        order = ranks[self.members].argsort()
        totals = self.corpus.pairs[self.members][order].cumsum()
        last = order[min(int(totals.searchsorted(pairs)), len(order) - 1)]
        return self.where(ranks <= ranks[self.members][last])

    def items(self, limit: int, context: int, parser: Parser | None) -> list[Item]:
        """The same sentences whatever `context` is: near a document's start it is just shorter."""
        keys = self.corpus.keys
        documents = self.corpus.documents(self.first(limit).members, parser)
        return [
            Item(int(keys[position]), sentences[max(0, index - context) : index], sentences[index])
            for position, sentences in sorted(documents, key=lambda entry: keys[entry[0]])
            for index in range(1, len(sentences))
        ][:limit]

    def dataset(self, limit: int | None = None) -> Dataset:
        content = hashlib.sha256(self.corpus.identity.encode() + self.members.tobytes())
        return Dataset(self.source, content.hexdigest()[:32], min(self.pairs, limit or self.pairs))


@dataclass(frozen=True)
class Splits:
    train: Part
    scored: dict[str, Part]
    summary: DataSummary


def make_splits(
    sources: Sources, corpus: CorpusConfig, config: SplitConfig, scored_limit: int
) -> Splits:
    summary = DataSummary(notes=notes_on(sources.training_data, sources.valid, sources.test))
    train = Part.read(sources.training_data, "train", corpus, summary)
    small = SMALL_CORPUS_SHARE * train.pairs
    scored = {}
    for split, source in (("valid", sources.valid), ("test", sources.test)):
        if source:
            scored[split] = Part.read(source, split, corpus, summary)
            before, train = train, train.without(scored[split])
            summary.count(
                f"documents_also_in_{split}",
                len(before.keys) - len(train.keys),
                f"training documents also stand in the {split} data, and are left out.",
            )
    held_out = () if sources.valid else ("valid",) if sources.test else ("valid", "test")
    for split in held_out:
        if not train.pairs:
            break
        if split == "valid":
            by_hash = train.where(train.corpus.keys < (config.valid_share - 0.5) * 2**64)
            at_least = train.first(min(config.min_valid_sentences, small))
            scored[split] = by_hash if by_hash.pairs > at_least.pairs else at_least
        else:
            scored[split] = train.first(min(config.test_sentences, small), sign=-1)
        train = train.without(scored[split])
    require(
        train.pairs > 0,
        f"no document of {sources.train} remains for training, since splits take whole documents; "
        "give more of them, or give --valid",
    )
    if "test" in scored:
        summary.count(
            "test_documents_also_in_valid",
            int(np.isin(scored["test"].keys, scored["valid"].keys).sum()),
            "test documents also stand in the valid data, so the test score is not independent.",
        )
    if len(train.corpus.keys) == corpus.limit:
        summary.notes.append(f"Reading stopped at corpus.limit, after {corpus.limit:,} documents.")
    scored = dict(sorted(scored.items(), reverse=True))
    summary.datasets["train"] = train.dataset()
    summary.datasets |= {split: part.dataset(scored_limit) for split, part in scored.items()}
    return Splits(train, scored, summary)
