"""The end of a sweep: its best trial tested once, registered, and written as a preset."""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path

import mlflow
import yaml

from modeling.errors import UserError
from modeling.metrics.intervals import direction
from pipelines import tracking
from pipelines.configuration import settings_of
from pipelines.migrations import bar_unknown
from pipelines.runs.outputs import open_output
from pipelines.runs.publish import publish, score_best
from pipelines.runs.selection import SelectionResult
from tuning.sweep.data import SweepData
from tuning.sweep.plan import SweepPlan
from tuning.sweep.summary import leaderboard, log_summary
from tuning.trials.driver import Driver
from tuning.trials.trial import (
    ENDED,
    SCORED,
    SearchPoint,
    Trial,
    TrialStatus,
    format_outcomes,
    format_values,
    rank_points,
)

WINNER = "best_trial"  # The parent's tag.

log = logging.getLogger(__name__)


def choose_winner(plan: SweepPlan, trials: list[Trial], run_id: str) -> Trial:
    """Return the best seed of the point with the best mean, or say why no point finished."""
    points = rank_points(trials, plan.seeds, plan.metric)
    if points and points[0].outcome == TrialStatus.FINISHED:
        return max(points[0].trials, key=lambda t: direction(plan.metric) * t.metrics[plan.metric])
    errors = Counter(trial.error for point in points for trial in point.trials if trial.error)
    if not errors or any(point.outcome == TrialStatus.STOPPED for point in points):
        hint = tracking.resume_hint(run_id)
        message = f"no point finished in time; go on with {hint}, and give it more minutes"
        tracking.set_outcome("stopped", message)
        raise UserError(message)
    ((cause, count),) = errors.most_common(1)
    raise UserError(f"no point finished; {count} of {len(trials)} trials failed because: {cause}")


def publish_winner(
    trial: Trial, trials: list[Trial], data: SweepData, driver: Driver, path: Path
) -> SelectionResult:
    """Score and register the winning `trial`, and write its preset to `path`."""
    plan, run_id = data.plan, driver.run_id
    points = rank_points(trials, plan.seeds, plan.metric)
    log.info("Scoring and registering trial %s.", trial.name)
    log_summary(plan, points, data.first_rung)
    config = plan.config(trial.values, trial.repeat)
    job = plan.job(config)
    if plan.sources.split_version == 1:  # There <unk> was the default, and nobody's wish.
        job = replace(job, settings=bar_unknown(job.settings))
    trainer = driver.scoring_trainer(job, data.inputs.get(config.data_settings))
    job = replace(job, settings=settings_of(trainer.config))
    tracking.log_settings(job.task, job.settings)
    tracking.log_datasets(trainer.summary)
    # So far the parent has had the sweep's preset, and the first trial's regime.
    mlflow.set_tags({"preset": job.preset} | ({"regime": trainer.regime} if trainer.regime else {}))
    with driver.storage.download(str(trial.checkpoint)) as folder:
        best, scored = score_best(trainer, folder, run_id)
    description = f"Trial {trial.name} of sweep {run_id}, {job.preset}"
    header = {"task": job.task, "description": description}
    with open_output(path) as file:
        file.write(yaml.safe_dump(header | job.settings, sort_keys=False).encode())

    scored.tags |= {WINNER: trial.name, "best_run": str(trial.run_id)}
    scored.data.notes += _notes(plan, points, trial) + config.unused_notes()
    counts = Counter(other.outcome for other in trials)
    ends = (*ENDED, TrialStatus.STOPPED)
    result = SelectionResult(
        **vars(scored),
        rows=leaderboard(plan, points),
        rows_name="leaderboard",
        more_metrics={f"trials/{outcome}": counts[outcome] for outcome in ends},
        preset=str(path),
    )
    publish(job, best, result)
    return result


def _notes(plan: SweepPlan, points: list[SearchPoint], best: Trial) -> list[str]:
    outcomes = [point.outcome for point in points]
    notes = [
        f"The registered model is that of trial {best.name} ({format_values(best.values)}). "
        f"Points tried: {format_outcomes(outcomes)}."
    ]
    compared = sum(len(point.trials) for point in points if point.outcome in SCORED)
    if compared > 1:
        notes[0] += (
            f" It was picked on validation from {compared} trials, so its validation scores lean "
            "high."
        )
    if plan.method == "grid" and len(points) < plan.grid_size:
        notes.append(f"The limits left out {plan.grid_size - len(points):,} of the grid's points.")
    if TrialStatus.STOPPED in outcomes:
        notes.append("The time limit cut off the stopped points, which favours fast ones.")
    if plan.seeds < plan.search.seeds:
        notes.append(f"The limit on trials left {plan.seeds} of the {plan.search.seeds} seeds.")
    if pinned := [dim.name for dim in plan.space.dimensions if dim not in plan.dimensions]:
        notes.append(f"The command line set {', '.join(pinned)}, so that was not searched.")
    return notes
