"""What the steps report, in terms that hold for every task."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from modeling.metrics.intervals import Estimate

MAX_SAMPLES = 2000  # Rows in a split's table of predictions.
NAMED_PLACES = 3  # In a note. `left_out` has them all.
MAX_FILES = 50  # That get a score of their own.


class Regime(StrEnum):
    """Where a model's gradients and statistics came from."""

    ZERO_SHOT = "zero-shot"
    STORIES_ONLY = "stories-only"
    CLOZE_LABELLED = "cloze-labelled"

    @classmethod
    def joint(cls, *regimes: "Regime") -> "Regime":
        """Return the regime of a model that is made from parts of these regimes."""
        return max(regimes, key=list(cls).index, default=cls.ZERO_SHOT)


@dataclass(frozen=True)
class Dataset:
    """One split of a run's data: its source, the digest of its content, and its size."""

    source: str
    digest: str
    items: int
    label: str | None = None  # Goes beside its scores, and sets them apart from published ones.


@dataclass
class DataSummary:
    """The data of a run by split, with all that was left out of it or shared within it."""

    datasets: dict[str, Dataset] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)  # Places, by the key of a count.

    def count(self, key: str, number: int, note: str) -> None:
        """Record a count. Unless it is zero, `note` also tells the user, after the number."""
        self.counts[key] = number
        if number:
            self.notes.append(f"{number:,} {note}")

    def leave_out(self, key: str, places: Sequence[str], fact: str) -> None:
        """Count and name what is left out. `fact` says why, after the number."""
        more = f"; and {len(places) - NAMED_PLACES:,} more" if places[NAMED_PLACES:] else ""
        named = "; ".join(places[:NAMED_PLACES]) + more
        self.count(key, len(places), f"{fact}, and are left out: {named}.")
        if places:
            self.left_out[key] = list(places)


@dataclass(frozen=True)
class FileScore:
    """The leading score on one of the several files of a split."""

    file: str
    items: int
    metric: str
    score: Estimate

    def __str__(self) -> str:
        return f"{self.file}: {self.metric.replace('_', ' ')} {self.score}, {self.items:,} items"

    def as_json(self) -> dict[str, Any]:
        numbers = {"value": self.score.value, "low": self.score.low, "high": self.score.high}
        return {"file": self.file, "items": self.items, "metric": self.metric} | numbers


@dataclass
class Result:
    """The scores of a training or an evaluation, with all that its run logs."""

    data: DataSummary
    scores: dict[str, dict[str, Estimate]] = field(default_factory=dict)  # By split, then metric.
    files: dict[str, list[FileScore]] = field(default_factory=dict)  # By split.
    regime: str | None = None
    run_id: str | None = None
    model_uri: str | None = None
    tags: dict[str, str] = field(default_factory=dict)
    samples: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # Predictions, by split.
    # By split, the items with what the model made of them, in the task's own form.
    outputs: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    example: dict[str, Any] = field(default_factory=dict)  # A request that the model takes.
    answer: dict[str, Any] = field(default_factory=dict)  # The model's, to that request.
    chance: dict[str, float] = field(default_factory=dict)  # By metric, what guessing scores.

    @property
    def metrics(self) -> dict[str, float]:
        """The scores and their intervals, by their names in MLflow."""
        return {
            f"{split}/{name}{suffix}": value
            for split, scores in self.scores.items()
            for name, score in scores.items()
            for suffix, value in (("", score.value), ("_low", score.low), ("_high", score.high))
        }

    def score_records(self) -> list[dict[str, Any]]:
        """Return a row for each split and metric."""
        return [
            {
                "regime": self.regime and str(self.regime),
                "split": split,
                "items": self.data.datasets[split].items,
                "label": self.data.datasets[split].label,
                "metric": name,
                "value": score.value,
                "low": score.low,
                "high": score.high,
                "chance": self.chance.get(name),
            }
            for split, scores in self.scores.items()
            for name, score in scores.items()
        ]

    def table(self) -> str:
        """The candidates that the model was picked from, as text, if there were several."""
        return ""

    def score_files(
        self,
        split: str,
        metric: str,
        paths: Sequence[Path],
        score: Callable[[list[int]], Estimate],
    ) -> None:
        """If the items come from several files, add each file's `score` of its rows."""
        rows: dict[Path, list[int]] = {}
        for row, path in enumerate(paths):
            rows.setdefault(path.absolute(), []).append(row)
        if len(rows) > MAX_FILES:
            self.data.notes.append(f"The {split} scores pool {len(rows):,} files.")
        elif len(rows) > 1:
            folder = os.path.commonpath(list(rows))
            self.files[split] = [
                FileScore(str(path.relative_to(folder)), len(own), metric, score(own))
                for path, own in sorted(rows.items())
            ]

    def as_json(self) -> dict[str, Any]:
        datasets = self.data.datasets.items()
        return {
            "run_id": self.run_id,
            "model_uri": self.model_uri,
            "regime": self.regime,
            "items": {split: dataset.items for split, dataset in datasets},
            "metrics": self.metrics,
            "labels": {split: dataset.label for split, dataset in datasets if dataset.label},
            "files": {split: [s.as_json() for s in scores] for split, scores in self.files.items()},
            "counts": self.data.counts,
            "left_out": self.data.left_out,
            "tags": self.tags,
            "notes": self.data.notes,
        }


def evenly_spaced(total: int, limit: int) -> list[int]:
    """Return up to `limit` evenly spaced indices below `total`."""
    count = min(total, limit)
    return [number * total // count for number in range(count)]
