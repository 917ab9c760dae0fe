"""From values to places along an axis, with round numbers to mark it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

TICKS = 5  # About this many steps to an axis.


@dataclass(frozen=True)
class Axis:
    """What a chart's author says of an axis. The values decide the rest."""

    label: str = ""
    percent: bool = False  # The values are shares, from 0 to 1.
    log2: bool = False
    whole: bool = False  # No tick between whole numbers.
    include: tuple[float, ...] = ()  # Shown whatever the values are, as zero often should be.

    def fit(self, values: Iterable[float]) -> "Scale":
        shown = [value for value in (*values, *self.include) if self.can_show(value)] or [1]
        low, high = min(shown), max(shown)
        ticks = _powers_of_two(low, high) if self.log2 else self._round_numbers(low, high)
        return Scale(self, ticks)

    def can_show(self, value: float) -> bool:
        return math.isfinite(value) and (value > 0 or not self.log2)

    def write(self, value: float) -> str:
        if self.percent:
            return f"{value:.1%}"
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"

    def _round_numbers(self, low: float, high: float) -> list[float]:
        if math.isclose(low, high, rel_tol=1e-4):
            margin = abs(high) / 10 or 1
            low, high = (max(low - margin, 0) if low >= 0 else low - margin), high + margin
            high = min(high, 1) if self.percent and low < 1 else high
        least = max((high - low) / (TICKS + 1), 1 if self.whole else 0)
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
        first, last = math.floor(round(low / step, 9)), math.ceil(round(high / step, 9))
        return [step * number for number in range(first, last + 1)]


@dataclass(frozen=True)
class Scale:
    axis: Axis
    ticks: list[float]  # The first and the last are its ends.

    def share(self, value: float) -> float:
        """0 at the axis's start and 1 at its end."""
        measure = math.log2 if self.axis.log2 else float
        low, high = self.ticks[0], self.ticks[-1]
        inside = min(max(value, low), high)
        return (measure(inside) - measure(low)) / (measure(high) - measure(low))

    @property
    def marks(self) -> list[tuple[float, str]]:
        """Each tick's share of the axis, and its text."""
        return [(self.share(tick), self._write(tick)) for tick in self.ticks]

    def _write(self, tick: float) -> str:
        if self.axis.percent:
            return f"{100 * tick:g}%"
        return f"{tick / 1000:,g}k" if tick and 10_000 <= self.ticks[-1] < 1e8 else f"{tick:,g}"


def _powers_of_two(low: float, high: float) -> list[float]:
    first = math.floor(math.log2(low))
    span = max(math.ceil(math.log2(high)) - first, 1)
    step = math.ceil(span / (2 * TICKS))
    return [2.0**power for power in range(first, first + span + step, step)]
