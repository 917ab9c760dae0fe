"""What the parent run shows: a leaderboard, a plot for each dimension, and their importances."""

import re
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import mlflow

from pipelines import tracking
from pipelines.runs.selection import mean_and_std
from tuning.sweep import plots
from tuning.sweep.plan import SweepPlan
from tuning.sweep.search import importances
from tuning.trials.trial import SCORED, SearchPoint, TrialStatus


def leaderboard(plan: SweepPlan, points: Sequence[SearchPoint]) -> list[dict[str, Any]]:
    """Return a row for each point. A pruned one has its best validation score and examples."""
    pruned = [point.trials[0].metrics for point in points if point.outcome == TrialStatus.PRUNED]
    # If the metric takes decoding, a pruned trial has only the score that pruning follows.
    others = [next(iter(scores)) for scores in pruned if scores and plan.metric not in scores]
    rows = []
    for point in points:
        first = point.trials[0]
        row = {"point": first.point + 1, **point.values}
        row |= {f"valid/{name}": _mean(point, name) for name in (plan.metric, *others)}
        if plan.seeds > 1:
            is_finished = point.outcome == TrialStatus.FINISHED
            row["std"] = mean_and_std(point.scores)[1] if is_finished else None
        if pruned:
            row["examples"] = max(first.curve, default=None)
        rows.append(row | {"outcome": point.outcome.value})
    return rows


def _mean(point: SearchPoint, metric: str) -> float | None:
    scores = [trial.metrics[metric] for trial in point.trials if metric in trial.metrics]
    return fmean(scores) if scores and point.outcome in SCORED else None


def log_summary(plan: SweepPlan, points: Sequence[SearchPoint], first_rung: int) -> None:
    """Log the leaderboard, plots and importances of ranked `points` to the active run."""
    rows = zip(leaderboard(plan, points), points, strict=True)
    with_runs = [
        # The UI takes a dot in a column's name for a path into the row, and shows nothing.
        {name.replace(".", "/"): cell for name, cell in row.items()}
        | {"runs": " ".join(str(trial.run_id) for trial in point.trials)}
        for row, point in rows
    ]
    tracking.log_rows(with_runs, "leaderboard.json")

    finished = [point for point in points if point.outcome == TrialStatus.FINISHED]
    for dimension in plan.dimensions:
        name = re.sub(r"[^\w.-]", "_", dimension.name)
        mlflow.log_figure(plots.plot_scores(dimension, finished, plan), f"plots/{name}.png")

    scored, scores = finished, [point.mean for point in finished]
    target = f"validation {plan.metric}"
    if any(point.outcome == TrialStatus.PRUNED for point in points):
        # Those that finish are the good ones alone, but every trial reaches the first rung.
        early = [(point, _score_at_rung(point, first_rung)) for point in points]
        scored = [point for point, score in early if score is not None]
        scores = [score for _, score in early if score is not None]
        target = f"the validation score after {first_rung:,} examples"
    if shares := importances(plan, scored, scores):
        mlflow.log_dict({"of": target, "points": len(scored), "shares": shares}, "importances.json")
        figure = plots.plot_importances(shares, target, len(scored))
        mlflow.log_figure(figure, "plots/importances.png")


def _score_at_rung(point: SearchPoint, rung: int) -> float | None:
    curve = point.trials[0].curve
    return next((curve[examples] for examples in sorted(curve) if examples >= rung), None)
