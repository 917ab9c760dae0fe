"""What a page is made of. `templates/blocks.html` writes each, and escapes every string."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from modeling.metrics.intervals import Estimate
from pipelines.report.charts import Chart

MAX_CHARACTERS = 300


class Span(NamedTuple):
    text: str
    style: str = ""  # Or "match", "aside" (small, on a line of its own) or "code".


Cell = str | Estimate | Sequence[Span]


@dataclass(frozen=True)
class Text:
    macro: ClassVar[str] = "text"

    words: str
    style: str = ""  # Or "finding", "warning" or "small".


@dataclass(frozen=True)
class Table:
    macro: ClassVar[str] = "table"

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    text_columns: int = 1  # The columns after these hold numbers.
    highlight: int | None = None  # A row, counted from 0.

    def has_intervals(self, column: int) -> bool:
        return any(isinstance(row[column], Estimate) for row in self.rows)


class Tile(NamedTuple):
    label: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Tiles:
    """A few figures in large type."""

    macro: ClassVar[str] = "tiles"

    tiles: Sequence[Tile]


class Line(NamedTuple):
    text: str
    figure: str = ""
    fill: float = 0  # The length of its bar, from -1 to 1.
    badge: str = ""
    tone: str = ""  # Or "good", "bad" or "muted".


@dataclass(frozen=True)
class Card:
    """Groups of lines of text, each line with a number and a small bar."""

    macro: ClassVar[str] = "card"

    groups: Sequence[tuple[str, str, Sequence[Line]]]  # A heading, what the numbers are, lines.


@dataclass(frozen=True)
class Grid:
    """Side by side, two to a row, where there is room."""

    macro: ClassVar[str] = "grid"

    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Stack:
    """Several blocks as one cell of a grid."""

    macro: ClassVar[str] = "stack"

    blocks: Sequence["Block"]


Block = Text | Table | Tiles | Card | Grid | Stack | Chart


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    scope: str = ""  # Beside the title: the data that the section is about.


def write(value: float, is_share: bool) -> str:
    if is_share:
        return f"{value:.1%}"
    return f"{value:,.2f}" if abs(value) < 1e6 else f"{value:.2e}"


def write_interval(score: Estimate) -> str:
    ends = (write(end, score.is_share).removesuffix("%") for end in (score.low, score.high))
    return " to ".join(ends)


def clip(text: str, limit: int = MAX_CHARACTERS) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
