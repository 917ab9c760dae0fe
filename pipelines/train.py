"""Train a model as an MLflow run, test its best checkpoint once, and register it."""

import logging
import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import mlflow
from mlflow import MlflowClient
from mlflow.entities import Run

from modeling.errors import require
from pipelines import registry, tracking
from pipelines.configuration import settings_of
from pipelines.job import Job, plan_job
from pipelines.model_folder import load_model
from pipelines.progress import follow
from pipelines.protocols import Predictor
from pipelines.publish import publish, score_best
from pipelines.results import Result
from pipelines.seeds import across_seeds, is_better
from pipelines.sources import Sources
from pipelines.trainer import Trainer, inputs_of, require_unchanged
from pipelines.workers import Fit, Workers, choose_workers
from pipelines.workspace import Workspace

log = logging.getLogger(__name__)


def train(
    preset: str | None,
    overrides: Mapping[str, Any],
    sources: Sources,
    name: str | None = None,
    init_from: str | None = None,
    device: str = "auto",
    *,
    bundle: bool = False,
    seeds: int = 1,
    ray_address: str | None = None,
) -> Result:
    workers = choose_workers(device, ray_address)
    with registry.fetch_folder(init_from) if init_from else nullcontext() as start_folder:
        start = load_model(start_folder, workers.device) if start_folder else None
        job = plan_job(preset, overrides, sources, name, init_from, start)
        job = replace(job, bundle=bundle, seeds=seeds)
        registry.check_name(job.name)
        tracking.connect()  # Before reading a corpus, which can take long.
        with workers.joined():
            trainer = job.trainer(workers.device, start)
            job = replace(job, settings=settings_of(trainer.config))
            with tracking.open_run(_tags(job, trainer)) as run_id:
                workspace = Workspace(run_id)
                workspace.create(job, inputs_of(trainer), start_folder)
                with workspace.in_use():
                    result = _Training(job, start, workers, workspace).carry_out(trainer, run_id)
    workspace.remove()
    return result


def resume(run_id: str, device: str = "auto", ray_address: str | None = None) -> Result:
    """Go on from a stopped run's last checkpoint, in a new run."""
    workers = choose_workers(device, ray_address)
    client = tracking.connect(must_exist=True)
    stopped = _last_attempt(client, run_id)
    stopped_id, tags = stopped.info.run_id, stopped.data.tags
    require(tags.get("verb") != "tune", f"run {run_id} is a sweep; use `thenwhat tune --resume`")
    require(tags.get("verb") != "reproduce", f"resume run {run_id} with `thenwhat reproduce`")
    require(
        stopped.info.status != "FINISHED",
        f"run {stopped_id} has finished; to train its model further, use --init-from",
    )
    workspace = Workspace(tags.get("first_run", stopped_id))
    require(
        workspace.exists(),
        f"there is nothing to resume in {workspace.folder}; use the machine and the "
        "THENWHAT_CACHE of that run, or start a new one",
    )
    with workspace.in_use(), workers.joined():
        job, inputs = workspace.read()
        start = load_model(workspace.start, workers.device) if job.init_from else None
        trainer = job.trainer(workers.device, start)
        require_unchanged(inputs_of(trainer), inputs, run_id)
        links = {"resumed_from": stopped_id, "first_run": workspace.run_id}
        with tracking.open_run(_tags(job, trainer) | links) as new_id:
            for run in (stopped, *tracking.children(client, stopped)):
                if run.info.status != "FINISHED":
                    client.set_terminated(run.info.run_id, "KILLED", run.info.end_time)
            client.set_tag(stopped_id, "resumed_as", new_id)
            result = _Training(job, start, workers, workspace).carry_out(trainer, new_id)
    workspace.remove()
    return result


@dataclass(frozen=True)
class _Training:
    job: Job
    start: Predictor | None
    workers: Workers
    workspace: Workspace

    def carry_out(self, trainer: Trainer, run_id: str) -> Result:
        tracking.log_settings(self.job.task, self.job.settings)
        tracking.log_datasets(trainer.summary)
        log.info("If it is stopped, go on with %s", tracking.resume_hint(run_id))
        started = time.perf_counter()
        self.workers.preprocess(trainer)
        mlflow.log_metric("time/preprocess_seconds", time.perf_counter() - started)
        if self.job.seeds == 1:
            folder = self.workspace.checkpoints
            (fit,) = self.workers.fit(trainer.prepare(), [(trainer.config, folder)])
            best, result = _fit_and_score(trainer, fit, folder, run_id)
        else:
            best, result = self._repeat(trainer, run_id)
        publish(self.job, best, result)
        return result

    def _repeat(self, first: Trainer, parent_id: str) -> tuple[Predictor, Result]:
        """A child run for each seed. The model is the one that did best on validation."""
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
            job = replace(self.job, settings=settings_of(config))
            trainer = job.trainer(self.workers.device, self.start)
            trainer.preprocess()  # It finds the cache full, and counts what is there.
            tags = _tags(job, trainer) | {"mlflow.runName": f"seed {config.seed}"}
            with tracking.open_run(tags) as run_id:
                tracking.log_settings(job.task, job.settings)
                predictor, result = _fit_and_score(trainer, fit, folder, run_id)
                tracking.log_result(result)
            results[config.seed] = result
            if not best or is_better(result, best[1], metric):
                best = predictor, result
        assert best
        return best[0], across_seeds(results, best[0].config, parent_id)


def _fit_and_score(
    trainer: Trainer, fit: Fit, folder: Path, run_id: str
) -> tuple[Predictor, Result]:
    try:
        follow(fit)
    finally:
        mlflow.set_tags(fit.tags)
    mlflow.log_metric("time/fit_seconds", fit.seconds)
    return score_best(trainer, folder, run_id)


def _last_attempt(client: MlflowClient, run_id: str) -> Run:
    """The run itself or, if it was resumed before, the last run that went on from it."""
    run = tracking.find_run(client, run_id)
    successor = run.data.tags.get("resumed_as")
    return _last_attempt(client, successor) if successor else run


def _tags(job: Job, trainer: Trainer) -> dict[str, str | None]:
    return {
        "mlflow.runName": f"train {Path(job.preset).stem}",
        "verb": "train",
        "task": job.task,
        "preset": job.preset,
        "regime": trainer.regime,
        "init_from": job.init_from,
    }
