"""Charts as data. `templates/charts.html` draws each, by the macro that its `macro` names."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import ClassVar, NamedTuple

from pipelines.report.axes import Axis, Scale

MAX_LABEL_COLUMNS = 16


class Point(NamedTuple):
    x: float
    y: float
    low: float | None = None  # With `high`, an error bar.
    high: float | None = None


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[Point]
    style: str = "line"  # Or "dots", or "guide" for a thin dashed line to compare with.


@dataclass(frozen=True)
class LineChart:
    """A point that its axes cannot show, such as an infinite one, is left out."""

    macro: ClassVar[str] = "line_chart"

    title: str
    series: Sequence[Series]
    x: Axis = field(default_factory=Axis)
    y: Axis = field(default_factory=Axis)
    marker: tuple[float, str] | None = None  # A labelled vertical line.
    size: tuple[int, int] = (380, 220)  # The default suits half a page, as in a `Grid`.

    def visible(self, series: Series) -> list[Point]:
        return [p for p in series.points if self.x.can_show(p.x) and self.y.can_show(p.y)]

    @property
    def scales(self) -> tuple[Scale, Scale]:
        points = [point for series in self.series for point in self.visible(series)]
        heights = (value for point in points for value in point[1:] if value is not None)
        return self.x.fit(point.x for point in points), self.y.fit(heights)


@dataclass(frozen=True)
class Histogram:
    """Columns side by side, one for each series in each bin."""

    macro: ClassVar[str] = "histogram"

    title: str
    bins: Sequence[str]
    shares: dict[str, Sequence[float]]  # By the name of the series.
    label: str = ""
    size: tuple[int, int] = (380, 220)

    @property
    def scale(self) -> Scale:
        heights = (share for shares in self.shares.values() for share in shares)
        return Axis(percent=True, include=(0,)).fit(heights)


class Bar(NamedTuple):
    label: str
    value: float
    low: float | None = None
    high: float | None = None
    detail: str = ""  # In small print, after the label.
    muted: bool = False


@dataclass(frozen=True)
class Bars:
    """Horizontal. Bars start at zero; `dots` in their place let the axis start anywhere."""

    macro: ClassVar[str] = "bars"

    title: str
    bars: Sequence[Bar]
    axis: Axis = field(default_factory=Axis)
    dots: bool = False
    marker: tuple[float, str] | None = None

    @property
    def scale(self) -> Scale:
        values = [v for bar in self.bars for v in (bar.value, bar.low, bar.high) if v is not None]
        values += [self.marker[0]] if self.marker else []
        return self.axis.fit(values if self.dots else [0, *values])


@dataclass(frozen=True)
class HeatMap:
    macro: ClassVar[str] = "heat_map"

    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    shares: Sequence[Sequence[float]]  # By row, then column.

    @property
    def peak(self) -> float:
        return max(map(max, self.shares)) or 1

    @staticmethod
    def shorten(label: str) -> str:
        fitting = sum(total <= MAX_LABEL_COLUMNS for total in accumulate(map(_columns, label)))
        return label if fitting == len(label) else label[: fitting - 1] + "…"

    @staticmethod
    def widest(labels: Sequence[str]) -> int:
        """In Latin letters. SVG does not make room for its text, so the chart has to."""
        return min(max(sum(map(_columns, label)) for label in labels), MAX_LABEL_COLUMNS)


def _columns(character: str) -> int:
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1


Chart = LineChart | Histogram | Bars | HeatMap
