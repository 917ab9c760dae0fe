"""The systems: what each reads, what it writes, and which networks lie between."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

from modeling.errors import require, require_choice
from modeling.events import Event, decode_events, encode_events
from modeling.seq2seq import grammars
from modeling.subwords import BYTES
from modeling.vocabulary import END, Vocabulary

MAX_CONTEXT = 100
MAX_SUBWORDS = 100_000


class Sentence(NamedTuple):
    """As far as it is known: an unparsed one has no events, and predicted events have no tokens."""

    tokens: Sequence[str] = ()
    events: Sequence[Event] = ()
    text: str = ""  # As written, where that is known and matters.


class Item(NamedTuple):
    document: int
    context: Sequence[Sentence]
    target: Sentence


@dataclass(frozen=True, eq=False)
class View:
    """One way to write a sentence as numbers."""

    kind: str  # Of vocabulary: text or events.
    grammar: Tensor
    first_only: bool = False

    def encode(
        self, sentences: Iterable[Sentence], vocabularies: Mapping[str, Vocabulary]
    ) -> list[int]:
        vocabulary, numbers = vocabularies[self.kind], []
        for sentence in sentences:
            if self.first_only:
                numbers += encode_events(sentence.events[:1], vocabulary)
            elif self.kind == "events":
                numbers += [*encode_events(sentence.events, vocabulary), END]
            else:
                numbers += [*vocabulary.encode(sentence.tokens), END]
        return numbers

    def length(self, sentence: Sentence, vocabularies: Mapping[str, Vocabulary]) -> int:
        """What perplexity divides by. Text counts its words and its end, however it is spelt."""
        is_text = self.kind == "text"
        return len(sentence.tokens) + 1 if is_text else len(self.encode([sentence], vocabularies))

    def decode(self, numbers: Sequence[int], vocabularies: Mapping[str, Vocabulary]) -> Sentence:
        vocabulary = vocabularies[self.kind]
        if self.kind == "events":
            return Sentence(events=decode_events(numbers, vocabulary))
        return Sentence(vocabulary.decode(number for number in numbers if number != END))


TEXT = View("text", grammars.TEXT)
EVENTS = View("events", grammars.EVENTS)
FIRST_EVENT = View("events", grammars.ONE_EVENT, first_only=True)


@dataclass(frozen=True)
class Stage:
    """One network. One that `realises` turns a sentence's own events into its text."""

    source: View
    target: View
    realises: bool = False

    @property
    def name(self) -> str:
        return self.target.kind

    def reads(self, item: Item) -> Sequence[Sentence]:
        return [item.target] if self.realises else item.context

    @property
    def needs_target_events(self) -> bool:
        return self.realises or self.target.kind == "events"


@dataclass(frozen=True)
class System:
    writes: str
    stages: tuple[Stage, ...] = ()  # Its LSTMs.
    family: str = "lstm"  # The baselines stand with those.
    learns: bool = True  # Anything at all from the training split.

    @property
    def is_baseline(self) -> bool:
        return not self.networks

    @property
    def is_pretrained(self) -> bool:
        return self.family == "language-model"

    @property
    def networks(self) -> int:
        return 1 if self.is_pretrained else len(self.stages)

    @property
    def reads_events(self) -> bool:
        return bool(self.stages) and self.stages[0].source.kind == "events"

    @property
    def kinds(self) -> list[str]:
        views = [view for stage in self.stages for view in (stage.source, stage.target)]
        return sorted({self.writes, *(view.kind for view in views)})


SYSTEMS = {
    "t1-t1": System("text"),
    "most-common": System("events"),
    "t1-t2": System("text", (Stage(TEXT, TEXT),)),
    "e1-e2": System("events", (Stage(EVENTS, EVENTS),)),
    "e1-e2first": System("events", (Stage(EVENTS, FIRST_EVENT),)),
    "e1-e2-t2": System("text", (Stage(EVENTS, EVENTS), Stage(EVENTS, TEXT, realises=True))),
    "language-model": System("text", family="language-model", learns=False),
    "language-model-tuned": System("text", family="language-model"),
}


@dataclass(frozen=True)
class SystemConfig:
    name: str = "t1-t2"
    context: int = 1
    subwords: int | None = None  # So many pieces of words stand in for the words of text.

    def __post_init__(self) -> None:
        require_choice("system.name", self.name, SYSTEMS)
        require(1 <= self.context <= MAX_CONTEXT, f"system.context must be 1 to {MAX_CONTEXT}")
        if self.subwords is not None:
            require(
                BYTES <= self.subwords <= MAX_SUBWORDS,
                f"system.subwords must be {BYTES} to {MAX_SUBWORDS:,}, or null for whole words",
            )
            require(
                any(stage.target is TEXT for stage in self.design.stages),
                f"{self.name} has no LSTM that writes text; leave out system.subwords",
            )

    @property
    def design(self) -> System:
        return SYSTEMS[self.name]
