"""The result of a model that was picked from among several trainings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev
from typing import Any

from pipelines.results import Result

SHOWN_ROWS = 20
WIDTH = 90  # Beyond it, settings lose their section's name.


@dataclass
class SelectionResult(Result):
    """The result of the registered model, with the `rows` of candidates that it was picked from."""

    rows: list[dict[str, Any]] = field(default_factory=list)
    rows_name: str = "rows"
    more_metrics: dict[str, float] = field(default_factory=dict)
    preset: str | None = None  # A file that repeats its training.

    @property
    def metrics(self) -> dict[str, float]:
        return super().metrics | self.more_metrics

    def as_json(self) -> dict[str, Any]:
        preset = {"preset": self.preset} if self.preset else {}
        return super().as_json() | {self.rows_name: self.rows} | preset

    def table(self) -> str:
        rows, more = self.rows[:SHOWN_ROWS], len(self.rows[SHOWN_ROWS:])
        short = {name: name.rpartition(".")[2] for name in rows[0]}
        if len("  ".join(short)) > WIDTH and len(set(short.values())) == len(short):
            rows = [{short[name]: cell for name, cell in row.items()} for row in rows]
        return as_table(rows) + (f"\nand {more} more" if more else "")


def mean_and_std(values: Sequence[float]) -> tuple[float, float | None]:
    """Return the mean, and the sample's standard deviation if it has two values or more."""
    return fmean(values), stdev(values) if len(values) > 1 else None


def as_table(rows: Sequence[Mapping[str, Any]]) -> str:
    lines = [list(rows[0]), *([format_cell(cell) for cell in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def format_cell(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.4g}"
    return "-" if cell is None else " ".join(str(cell).split())
