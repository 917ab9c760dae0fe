"""Stories and cloze items, and the limits that hold for them wherever they come from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from modeling.errors import UserError, require

MAX_SENTENCE_CHARACTERS = 1_000
MAX_CONTEXT_SENTENCES = 100
MAX_ENDINGS = 100

Cells = Mapping[str, object]  # A row's own, by column name. Readers keep them on request.


class RecordLocation(NamedTuple):
    """A record's file and its row or document number, counted from 1."""

    path: Path
    number: int
    unit: str = "row"

    def __str__(self) -> str:
        return f"{self.path.name}, {self.unit} {self.number}"


@dataclass(frozen=True, slots=True)
class Story:
    """A story with its true ending."""

    context: tuple[str, ...]
    ending: str
    id: str | None = field(default=None, compare=False)
    place: RecordLocation | None = field(default=None, compare=False)
    references: tuple[str, ...] = ()  # If several endings are true: all of them, `ending` first.
    columns: Cells | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        _check_context(self.context)
        _check_sentence(self.ending, "the ending")
        for number, reference in enumerate(self.references, 1):
            _check_sentence(reference, f"reference {number}")

    @property
    def sentences(self) -> tuple[str, ...]:
        return (*self.context, self.ending)

    @property
    def right_endings(self) -> tuple[str, ...]:
        return self.references or (self.ending,)


@dataclass(frozen=True, slots=True)
class ClozeItem:
    """A story so far and its candidate endings. `label` counts from 1, as in the official files."""

    context: tuple[str, ...]
    endings: tuple[str, ...]
    label: int | None = None
    id: str | None = field(default=None, compare=False)
    place: RecordLocation | None = field(default=None, compare=False)
    also_right: tuple[int, ...] = ()  # Further labels, if several endings are right.
    columns: Cells | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        _check_context(self.context)
        count, least = len(self.endings), 1 if self.label is None else 2  # One gets just its score.
        require(
            least <= count <= MAX_ENDINGS, f"give {least} to {MAX_ENDINGS} endings, not {count}"
        )
        for number, ending in enumerate(self.endings, 1):
            _check_sentence(ending, f"ending {number}")
        for label in self.labels:
            require(1 <= label <= count, f"the label {label} names no ending; use 1 to {count}")
        require(len(self.labels) < count, "every ending is marked right; add a wrong one")

    @property
    def labels(self) -> tuple[int, ...]:
        return () if self.label is None else (self.label, *self.also_right)

    @property
    def right_endings(self) -> tuple[str, ...]:
        return tuple(self.endings[label - 1] for label in self.labels)

    @property
    def sentences(self) -> tuple[str, ...]:
        return (*self.context, *self.endings)

    @property
    def ending(self) -> str:
        """The first right ending of a labelled item."""
        assert self.label
        return self.endings[self.label - 1]


def _check_context(context: tuple[str, ...]) -> None:
    require(
        1 <= len(context) <= MAX_CONTEXT_SENTENCES,
        f"the context needs 1 to {MAX_CONTEXT_SENTENCES} sentences, not {len(context)}",
    )
    for number, sentence in enumerate(context, 1):
        _check_sentence(sentence, f"sentence {number}")


def _check_sentence(sentence: object, role: str) -> None:
    if not isinstance(sentence, str) or not sentence.strip():
        raise UserError(f"{role} is missing; fill it in or remove the row")
    if len(sentence) > MAX_SENTENCE_CHARACTERS:
        raise UserError(
            f"{role} has {len(sentence):,} characters, over the limit of "
            f"{MAX_SENTENCE_CHARACTERS:,}; split or shorten it"
        )
