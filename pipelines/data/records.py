"""Stories and cloze items, and the limits that hold for them wherever they come from."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from modeling.errors import UserError, require

MAX_SENTENCE_CHARACTERS = 1_000
MAX_CONTEXT_SENTENCES = 100
MAX_ENDINGS = 100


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

    def __post_init__(self) -> None:
        _check_context(self.context)
        _check_sentence(self.ending, "the ending")

    @property
    def sentences(self) -> tuple[str, ...]:
        return (*self.context, self.ending)


@dataclass(frozen=True, slots=True)
class ClozeItem:
    """A story so far and its candidate endings. `label` counts from 1, as in the official files."""

    context: tuple[str, ...]
    endings: tuple[str, ...]
    label: int | None = None
    id: str | None = field(default=None, compare=False)
    place: RecordLocation | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        _check_context(self.context)
        count, least = len(self.endings), 1 if self.label is None else 2  # One gets just its score.
        require(
            least <= count <= MAX_ENDINGS, f"give {least} to {MAX_ENDINGS} endings, not {count}"
        )
        for number, ending in enumerate(self.endings, 1):
            _check_sentence(ending, f"ending {number}")
        if self.label is not None and not 1 <= self.label <= count:
            raise UserError(f"the label {self.label} names no ending; use 1 to {count}")

    @property
    def sentences(self) -> tuple[str, ...]:
        return (*self.context, *self.endings)

    @property
    def ending(self) -> str:
        """The correct ending of a labelled item."""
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
