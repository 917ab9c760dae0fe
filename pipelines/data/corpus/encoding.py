"""The training documents as a memory-mapped array of token ids, with vocabulary and counts."""

import json
from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from modeling.files import atomic_file, save_json
from modeling.seq2seq.decoding import MAX_WIDTH
from modeling.text.batches import Pairs, Spans
from modeling.text.events import Event
from modeling.text.subwords import Subwords, vocabulary_of
from modeling.text.vocabulary import UNKNOWN_WORD, BoundedCounter, Vocabulary
from pipelines.cache import cache_entry, digest_of, making
from pipelines.data.corpus.boilerplate import template
from pipelines.data.corpus.sequences import EVENTS, TEXT, Item, Sentence, Stage
from pipelines.data.corpus.subsets import CorpusSubset
from pipelines.data.parsing import Parser

VERSION = 2  # Raise it when encoding tokens or extracting events changes.


@dataclass(frozen=True)
class EncodedCorpus:
    vocabulary: Vocabulary
    tokens: np.ndarray  # Sentence after sentence, each closed by END.
    lengths: np.ndarray  # Of each sentence.
    first_event_lengths: np.ndarray  # Zero where a sentence has no event.
    boilerplate: list[int]
    most_common_events: list[Event]

    @classmethod
    def of(
        cls,
        train: CorpusSubset,
        kind: str,
        parser: Parser | None,
        given: Vocabulary | None,
        subwords: int | None = None,
    ) -> "EncodedCorpus":
        """Encode `train`, building a vocabulary unless one is given. Only text has subwords."""
        subwords = subwords if kind == "text" else None
        words: object = given.words if given else train.corpus.config.vocabulary_size
        if merges := given.merges if given else subwords:
            words = given.words if given else "subwords", merges
        # Gold trees need no parser, which then may not even be there to say which it is.
        parser = parser if kind == "events" else None
        parser_id = parser.identity if parser and train.corpus.needs_parser else None
        key = digest_of(VERSION, train.dataset().digest, kind, words, parser_id)
        folder = cache_entry("encoded", key)
        with making(folder):
            if not _is_complete(folder):
                folder.mkdir(exist_ok=True)
                _write(folder, train, kind, parser, given, subwords)
        metadata = json.loads((folder / "facts.json").read_bytes())
        lengths = np.memmap(folder / "lengths.bin", np.int32, "r").reshape(-1, 2)
        vocabulary = vocabulary_of(metadata["words"], metadata.get("merges"))
        return cls(
            vocabulary.verbatim() if train.corpus.has_old_text else vocabulary,
            np.memmap(folder / "tokens.bin", np.int32, "r"),
            lengths[:, 0],
            lengths[:, 1],
            metadata["boilerplate"],
            [Event.of(slots) for slots in metadata["commonest_events"]],
        )


def training_pairs(
    stage: Stage, context: int, train: CorpusSubset, encoded: Mapping[str, EncodedCorpus]
) -> Pairs:
    """Return (context, target) spans. A context stops at the start of its document."""
    sizes = train.corpus.sizes[train.members]
    index = np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes)
    usable = index > 0
    if stage.needs_target_events:
        usable &= encoded["events"].first_event_lengths > 0
    rows = np.flatnonzero(usable)
    source, target = encoded[stage.source.kind], encoded[stage.target.kind]
    source_starts, target_starts = (np.r_[0, side.lengths.cumsum()] for side in (source, target))
    first, end = (
        (rows, rows + 1) if stage.realises else (rows - index[rows].clip(max=context), rows)
    )
    lengths = target.first_event_lengths if stage.target.first_only else target.lengths
    return Pairs(
        Spans(source.tokens, source_starts[first], source_starts[end] - source_starts[first]),
        Spans(target.tokens, target_starts[rows], np.array(lengths[rows], dtype=np.int64)),
    )


def item_pairs(
    stage: Stage, items: Sequence[Item], vocabularies: Mapping[str, Vocabulary]
) -> tuple[list[Item], Pairs]:
    """Return the items that the stage can score, and their pairs as `training_pairs` cuts them."""
    usable = [item for item in items if item.target.events or not stage.needs_target_events]
    return usable, Pairs(
        Spans.of(stage.source.encode(stage.reads(item), vocabularies) for item in usable),
        Spans.of(stage.target.encode([item.target], vocabularies) for item in usable),
    )


def _is_complete(folder: Path) -> bool:
    try:
        sizes = json.loads((folder / "facts.json").read_bytes())["sizes"]
        return all((folder / name).stat().st_size == size for name, size in sizes.items())
    except (FileNotFoundError, ValueError):
        return False


def _write(
    folder: Path,
    train: CorpusSubset,
    kind: str,
    parser: Parser | None,
    given: Vocabulary | None,
    subwords: int | None,
) -> None:
    """Write the cache entry in two passes over the shards: one counts, and one encodes."""

    def documents() -> Iterator[list[Sentence]]:
        return (sentences for _, sentences in train.corpus.documents(train.members, parser))

    words, events = BoundedCounter[str](), BoundedCounter[tuple[str | None, ...]]()
    templates = array("q")
    for sentences in documents():
        if kind == "events":
            event_slots = [event.slots for sentence in sentences for event in sentence.events]
            events.add(event_slots)
            words.add(word for slots in event_slots for word in slots if word)
        else:
            words.add(word for sentence in sentences for word in sentence.tokens)
            templates.extend(template(sentence.tokens) for sentence in sentences)
    words.counts.pop(UNKNOWN_WORD, None)
    vocabulary = given or (
        Subwords.learn(words.counts, subwords)
        if subwords
        else Vocabulary(words.most_common(train.corpus.config.vocabulary_size))
    )
    vocabulary = vocabulary.verbatim() if train.corpus.has_old_text else vocabulary
    ordered = np.frombuffer(templates, np.int64)
    ordered.sort()

    sequence_format = EVENTS if kind == "events" else TEXT
    with (
        atomic_file(folder / "tokens.bin") as tokens,
        atomic_file(folder / "lengths.bin") as lengths,
    ):
        for sentences in documents():
            for sentence in sentences:
                ids = sequence_format.encode([sentence], {kind: vocabulary})
                first = len(sentence.events[0].slots) + 1 if sentence.events else 0
                tokens.write(array("i", ids))
                lengths.write(array("i", [len(ids), first]))
    metadata = {
        "words": vocabulary.words,
        "merges": vocabulary.merges,
        "boilerplate": np.unique(ordered[1:][ordered[1:] == ordered[:-1]]).tolist(),
        "commonest_events": events.most_common(MAX_WIDTH),
        "sizes": {name: (folder / name).stat().st_size for name in ("tokens.bin", "lengths.bin")},
    }
    save_json(folder / "facts.json", metadata)
