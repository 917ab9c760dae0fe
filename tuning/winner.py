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
from pipelines.publish import publish, score_best
from pipelines.selection import Selected
from tuning.data import SweepData
from tuning.plan import Plan
from tuning.storage import Storage
from tuning.summary import leaderboard, log_summary
from tuning.trials import Outcome, Point, Trial, points_of, ranked

WINNER = "best_trial"  # The parent's tag.

log = logging.getLogger(__name__)


def conclude(
    trials: list[Trial], data: SweepData, storage: Storage, run_id: str, output: str | None
) -> Selected:
    plan = data.plan
    points = ranked(points_of(trials, plan.seeds, plan.metric), plan.metric)
    if not points or points[0].outcome != Outcome.FINISHED:
        raise UserError(_why_none(points, run_id))
    return _publish_best(data, points, storage, run_id, output)


def _publish_best(
    data: SweepData, points: list[Point], storage: Storage, run_id: str, output: str | None
) -> Selected:
    plan, metric = data.plan, data.plan.metric
    trial = max(points[0].trials, key=lambda one: direction(metric) * one.metrics[metric])
    mlflow.set_tag(WINNER, trial.name)
    log.info("Scoring and registering trial %s.", trial.name)
    log_summary(plan, points, data.first_rung)
    job = plan.job(plan.config(trial.values, trial.repeat))
    trainer = job.trainer(data.workers.device)
    data.workers.preprocess(trainer)
    job = replace(job, settings=settings_of(trainer.config))
    tracking.log_settings(job.task, job.settings)
    tracking.log_datasets(trainer.summary)
    if trainer.regime:  # So far the parent has had the first trial's.
        mlflow.set_tag("regime", trainer.regime)
    path = Path(output or f"best-{plan.space.name}-{run_id[:8]}.yaml").expanduser().absolute()
    header = {"task": job.task, "description": f"Trial {trial.name} of sweep {run_id}"}
    path.write_text(yaml.safe_dump(header | job.settings, sort_keys=False), encoding="utf-8")

    with storage.fetched(str(trial.checkpoint)) as folder:
        best, scored = score_best(trainer, folder, run_id)
    scored.tags |= {WINNER: trial.name, "best_run": str(trial.run_id)}
    scored.data.notes += _notes(plan, points, trial.name)
    counts = Counter(one.outcome for point in points for one in point.trials)
    ends = (Outcome.FINISHED, Outcome.PRUNED, Outcome.FAILED, Outcome.STOPPED)
    result = Selected(
        **vars(scored),
        rows=leaderboard(plan, points),
        rows_name="leaderboard",
        more_metrics={f"trials/{outcome}": counts[outcome] for outcome in ends},
        preset=str(path),
    )
    publish(job, best, result)
    return result


def _notes(plan: Plan, points: list[Point], best: str) -> list[str]:
    notes = [
        f"The registered model is that of trial {best}. It was picked on validation from "
        f"{len(points)} points, so its validation scores lean high."
    ]
    if plan.method == "grid" and len(points) < plan.grid_size:
        notes.append(f"The limits left out {plan.grid_size - len(points):,} of the grid's points.")
    if stopped := sum(point.outcome == Outcome.STOPPED for point in points):
        notes.append(
            f"The time limit cut off {stopped} of them, which favours those that train fast."
        )
    if plan.seeds < plan.search.seeds:
        notes.append(f"The limit on trials left {plan.seeds} of the {plan.search.seeds} seeds.")
    if pinned := [one.name for one in plan.space.dimensions if one not in plan.dimensions]:
        notes.append(f"The command line set {', '.join(pinned)}, so that was not searched.")
    return notes


def _why_none(points: list[Point], run_id: str) -> str:
    trials = [trial for point in points for trial in point.trials]
    errors = Counter(trial.error for trial in trials if trial.error)
    if not errors or any(point.outcome == Outcome.STOPPED for point in points):
        return f"no point finished in time; go on with --resume {run_id} --minutes N"
    ((cause, count),) = errors.most_common(1)
    return f"no point finished; {count} of {len(trials)} trials failed because: {cause}"
