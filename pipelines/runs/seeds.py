"""One training repeated with several seeds: the mean and the spread of its scores."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean, stdev
from typing import Any

from modeling.metrics.intervals import direction
from pipelines.protocols import TaskConfig
from pipelines.results import Result
from pipelines.runs.selection import SelectionResult


def is_better(result: Result, other: Result, metric: str) -> bool:
    """Return whether `result` beats `other` on validation."""
    mine, theirs = (scored.scores["valid"][metric].value for scored in (result, other))
    return direction(metric) * (mine - theirs) > 0


def across_seeds(results: Mapping[int, Result], chosen: TaskConfig, run_id: str) -> SelectionResult:
    """Summarise the seeds' results. `chosen` is the configuration of the registered model."""
    best = results[chosen.seed]
    names = [f"{split}/{name}" for split, scores in best.scores.items() for name in scores]
    overall: dict[str, dict[str, float]] = {"mean": {}, "std": {}}
    for name in names:
        values = [result.metrics[name] for result in results.values()]
        overall["mean"][name], overall["std"][name] = fmean(values), stdev(values)
    shown = [f"{split}/{chosen.selection_metrics[0]}" for split in best.scores]
    by_row: dict[Any, Any] = {seed: result.metrics for seed, result in results.items()} | overall
    best.data.notes.append(
        f"The registered model is that of seed {chosen.seed}, the best of {len(results)} on "
        "validation, and the scores with intervals are its own. Quote the mean for the method."
    )
    return SelectionResult(
        **vars(replace(best, run_id=run_id, tags=best.tags | {"best_run": str(best.run_id)})),
        rows=[{"seed": key} | {name: row[name] for name in shown} for key, row in by_row.items()],
        rows_name="seeds",
        more_metrics={
            f"{name}_{kind}": value for kind, row in overall.items() for name, value in row.items()
        },
    )
