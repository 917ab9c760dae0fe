"""The state of a trial, and of the point of the search space that it tries."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import groupby
from statistics import fmean
from typing import Any

from modeling.metrics.intervals import direction
from pipelines.runs.selection import format_cell

Values = dict[str, Any]  # One point of a space, by the names of its dimensions.


class TrialStatus(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    FINISHED = "finished"
    PRUNED = "pruned"
    FAILED = "failed"
    STOPPED = "stopped"  # By the time limit, or with the driver.


ENDED = (TrialStatus.FINISHED, TrialStatus.PRUNED, TrialStatus.FAILED)
SCORED = (TrialStatus.FINISHED, TrialStatus.PRUNED)


@dataclass
class Trial:
    """One training: a point, with one of its seeds."""

    point: int
    repeat: int
    values: Values
    outcome: TrialStatus = TrialStatus.WAITING
    run_id: str | None = None
    checkpoint: str | None = None  # Its name in the storage.
    error: str | None = None
    crashed: bool = False  # Its machine made it fail, so `--resume` tries it again.
    done: float = 0.0
    last_validation: dict[str, float] = field(default_factory=dict)
    curve: dict[int, float] = field(default_factory=dict)  # Best score so far, by examples seen.
    best_validation: dict[str, float] = field(default_factory=dict)  # At the top of that curve.
    metrics: dict[str, float] = field(default_factory=dict)  # Its best checkpoint's, at its end.

    @property
    def name(self) -> str:
        return f"{self.point + 1}.{self.repeat + 1}"


@dataclass(frozen=True)
class SearchPoint:
    """One combination of values, with a trial for each of its seeds."""

    trials: list[Trial]
    outcome: TrialStatus
    scores: list[float]  # Of the trials that finished.

    @property
    def values(self) -> Values:
        return self.trials[0].values

    @property
    def mean(self) -> float:
        return fmean(self.scores)


def group_by_point(trials: Iterable[Trial], seeds: int, metric: str) -> list[SearchPoint]:
    """Group trials by point. A point has finished only once all its seeds have."""
    points = []
    ordered = sorted(trials, key=lambda trial: (trial.point, trial.repeat))
    for _, group in groupby(ordered, lambda trial: trial.point):
        members = list(group)
        scores = [t.metrics[metric] for t in members if t.outcome == TrialStatus.FINISHED]
        outcomes = [trial.outcome for trial in members]
        ends = [end for end in (TrialStatus.FAILED, TrialStatus.PRUNED) if end in outcomes]
        outcome = TrialStatus.FINISHED if len(scores) == seeds else [*ends, TrialStatus.STOPPED][0]
        points.append(SearchPoint(members, outcome, scores))
    return points


def rank_points(trials: Iterable[Trial], seeds: int, metric: str) -> list[SearchPoint]:
    """Return the finished points from best to worst, and then the rest by how far they came."""

    def sort_key(point: SearchPoint) -> tuple[float, ...]:
        if point.outcome == TrialStatus.FINISHED:
            return 0, -direction(metric) * point.mean
        examples, score = max(point.trials[0].curve.items(), default=(0, 0.0))
        return 2 if point.outcome == TrialStatus.FAILED else 1, -examples, -score

    return sorted(group_by_point(trials, seeds, metric), key=sort_key)


def format_outcomes(outcomes: list[TrialStatus]) -> str:
    return ", ".join(f"{outcomes.count(kind)} {kind}" for kind in TrialStatus if kind in outcomes)


def format_values(values: Values) -> str:
    return ", ".join(f"{name} {format_value(value)}" for name, value in values.items())


def format_value(value: object) -> str:
    return "null" if value is None else format_cell(value)
