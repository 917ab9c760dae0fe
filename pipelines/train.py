"""Train a model as an MLflow run, test its best checkpoint once, and register it."""

import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import mlflow
from mlflow import MlflowClient
from mlflow.entities import Run

from modeling.errors import UserError, require
from modeling.metrics.intervals import direction
from pipelines import tracking
from pipelines.configuration import settings_of
from pipelines.protocols import Predictor, TaskConfig, Trainer
from pipelines.results import Result
from pipelines.runs.initial_model import InitialModel
from pipelines.runs.job import Job
from pipelines.runs.progress import track_progress
from pipelines.runs.publish import publish, score_best
from pipelines.runs.resume import (
    find_stopped_run,
    inputs_of,
    open_resumable_run,
    require_unchanged,
    workspace_of,
)
from pipelines.runs.selection import SelectionResult
from pipelines.runs.workers import FitHandle, Workers
from pipelines.runs.workspace import Workspace
from pipelines.store import registry
from pipelines.store.model_folder import load_model

log = logging.getLogger(__name__)


def train(job: Job, start: InitialModel, workers: Workers) -> Result:
    registry.check_name(job.name)
    tracking.connect()  # Before reading a corpus, which can take long.
    with workers.joined():
        trainer = job.trainer(workers.device, start.model)
        job = replace(job, settings=settings_of(trainer.config))
        tags = _tags(job, trainer)
        tags["init_from_as_given"] = start.given if start.given != start.name else None

        def record(run_id: str) -> None:
            Workspace(run_id).create(job, inputs_of(trainer), start.folder)

        with open_resumable_run(tags, record) as run_id:
            return _Training(job, start.model, workers, Workspace(run_id)).run(trainer, run_id)


def resume(run_id: str, workers: Workers) -> Result:
    """Go on from a stopped run's last checkpoint, in a new run."""
    client = tracking.connect(must_exist=True, writing=True)
    stopped = find_stopped_run(client, run_id, "train")
    attempts, workspace = _attempts(client, stopped), workspace_of(stopped)
    require(
        workspace.exists(),
        f"there is nothing to resume in {workspace.folder}; use the machine and the "
        "THENWHAT_CACHE of that run, or start a new one",
    )

    def record(new_id: str) -> None:
        client.set_tag(stopped.info.run_id, "resumed_as", new_id)
        for attempt in attempts:
            tracking.close_abandoned(client, attempt)

    with workers.joined():
        job, inputs = workspace.read()
        start = load_model(workspace.start, workers.device) if job.init_from else None
        trainer = job.trainer(workers.device, start)
        require_unchanged(inputs_of(trainer), inputs, run_id, job.sources)
        links = {"resumed_from": stopped.info.run_id, "first_run": workspace.run_id}
        with open_resumable_run(_tags(job, trainer) | links, record, workspace) as new_id:
            earlier = [attempt.info.run_id for attempt in attempts]
            return _Training(job, start, workers, workspace, earlier).run(trainer, new_id)


@dataclass(frozen=True)
class _Training:
    job: Job
    start: Predictor | None
    workers: Workers
    workspace: Workspace
    attempts: Sequence[str] = ()  # The runs that this one goes on from.

    def run(self, trainer: Trainer, run_id: str) -> Result:
        _log_settings(self.job)
        tracking.log_datasets(trainer.summary)
        started = time.perf_counter()
        self.workers.preprocess(trainer)
        mlflow.log_metric("time/preprocess_seconds", time.perf_counter() - started)
        if self.job.seeds == 1:
            folder = self.workspace.checkpoints
            (fit,) = self.workers.fit(trainer.prepare(), [(trainer.config, folder)])
            best, result = self._fit_and_score(trainer, fit, folder, run_id)
        else:
            best, result = self._repeat(trainer, run_id)
        result.data.notes += trainer.config.unused_notes()
        publish(self.job, best, result, self.attempts)
        return result

    def _repeat(self, first: Trainer, parent_id: str) -> tuple[Predictor, Result]:
        """Train each seed in a child run, and return the one that did best on validation."""
        seeds = range(first.config.seed, first.config.seed + self.job.seeds)
        trainings = [
            (replace(first.config, seed=seed), self.workspace.checkpoints / f"seed-{seed}")
            for seed in seeds
        ]
        fits = self.workers.fit(first.prepare(), trainings)
        metric, results = first.config.selection_metrics[0], {}
        best: tuple[Predictor, Result] | None = None
        for (config, folder), fit in zip(trainings, fits, strict=True):
            log.info("Seed %d:", config.seed)
            job = replace(self.job, settings=settings_of(config), seeds=1)
            trainer = job.trainer(self.workers.device, self.start)
            trainer.preprocess()  # It finds the cache full, and counts what is there.
            tags = _tags(job, trainer) | {"mlflow.runName": f"seed {config.seed}"}
            with tracking.open_run(tags) as run_id:
                _log_settings(job)
                predictor, result = self._fit_and_score(trainer, fit, folder, run_id)
                tracking.log_result(result)
            results[config.seed] = result
            if not best or _is_better(result, best[1], metric):
                best = predictor, result
        assert best
        return best[0], _across_seeds(results, best[0].config, parent_id)

    def _fit_and_score(
        self, trainer: Trainer, fit: FitHandle, folder: Path, run_id: str
    ) -> tuple[Predictor, Result]:
        try:
            track_progress(fit, self.workspace.journal(trainer.config.seed), run_id)
        except BaseException:
            with tracking.best_effort():
                mlflow.set_tags(fit.tags)
            raise
        mlflow.set_tags(fit.tags)
        mlflow.log_metric("time/fit_seconds", fit.seconds)
        return score_best(trainer, folder, run_id)


def _attempts(client: MlflowClient, latest: Run) -> list[Run]:
    """Return all the runs of one training, from its first to `latest`."""
    runs = [latest]
    with suppress(UserError):  # An earlier one may have been deleted for good.
        while predecessor := runs[0].data.tags.get("resumed_from"):
            runs.insert(0, tracking.find_run(client, predecessor))
    return runs


def _log_settings(job: Job) -> None:
    seeds = job.seeds if job.seeds > 1 else None
    tracking.log_settings(job.task, job.settings, init_from=job.init_from, seeds=seeds)


def _tags(job: Job, trainer: Trainer) -> dict[str, str | None]:
    return {
        "mlflow.runName": f"train {Path(job.preset).stem}",
        "verb": "train",
        "task": job.task,
        "preset": job.preset,
        "regime": trainer.regime,
        "init_from": job.init_from,
    }


def _is_better(result: Result, other: Result, metric: str) -> bool:
    """Return whether `result` beats `other` on validation."""
    mine, theirs = (scored.scores["valid"][metric].value for scored in (result, other))
    return direction(metric) * (mine - theirs) > 0


def _across_seeds(
    results: Mapping[int, Result], chosen: TaskConfig, run_id: str
) -> SelectionResult:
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
