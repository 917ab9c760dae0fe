"""What the steps report, in terms that hold for every task."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from modeling.metrics.intervals import Estimate

MAX_SAMPLES = 2000  # Rows in a split's table of predictions.


class Regime(StrEnum):
    """Where a model's gradients and statistics came from."""

    ZERO_SHOT = "zero-shot"
    STORIES_ONLY = "stories-only"
    CLOZE_LABELLED = "cloze-labelled"

    @classmethod
    def joint(cls, *regimes: "Regime") -> "Regime":
        """That of a model which is made from parts of these."""
        return max(regimes, key=list(cls).index, default=cls.ZERO_SHOT)


@dataclass(frozen=True)
class Dataset:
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

    def count(self, key: str, number: int, note: str) -> None:
        """Record a count. Unless it is zero, `note` also tells the user, after the number."""
        self.counts[key] = number
        if number:
            self.notes.append(f"{number:,} {note}")

    def count_seen(self, split: str, unit: str, trained_on: int, chosen_on: int) -> None:
        """How much of a split a model has met before."""
        self.count(
            f"{split}_{unit}_trained_on",
            trained_on,
            f"of the {split} {unit} stand in the model's training data, so that score is too high.",
        )
        if split == "test":
            self.count(
                f"test_{unit}_chosen_on",
                chosen_on,
                f"of the tested {unit} helped to choose the model, so that score is not "
                "independent.",
            )


@dataclass
class Result:
    data: DataSummary
    scores: dict[str, dict[str, Estimate]] = field(default_factory=dict)  # By split, then metric.
    regime: str | None = None
    run_id: str | None = None
    model_uri: str | None = None
    tags: dict[str, str] = field(default_factory=dict)
    samples: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # Predictions, by split.
    # By split, the items with what the model made of them, in the task's own form.
    outputs: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    example: dict[str, Any] = field(default_factory=dict)  # A request that the model takes.

    @property
    def metrics(self) -> dict[str, float]:
        """Named as in MLflow."""
        return {
            f"{split}/{name}{suffix}": value
            for split, scores in self.scores.items()
            for name, score in scores.items()
            for suffix, value in (("", score.value), ("_low", score.low), ("_high", score.high))
        }

    def as_json(self) -> dict[str, Any]:
        datasets = self.data.datasets.items()
        return {
            "run_id": self.run_id,
            "model_uri": self.model_uri,
            "regime": self.regime,
            "items": {split: dataset.items for split, dataset in datasets},
            "metrics": self.metrics,
            "labels": {split: dataset.label for split, dataset in datasets if dataset.label},
            "counts": self.data.counts,
            "tags": self.tags,
            "notes": self.data.notes,
        }


def evenly_spaced(total: int, limit: int) -> list[int]:
    """Positions among `total` items: all of them, or `limit` from the whole range."""
    count = min(total, limit)
    return [number * total // count for number in range(count)]
