"""Train a model as an MLflow run, test its best checkpoint once, and register it."""

import logging
import tempfile
import time
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import mlflow
import torch
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException
from tqdm import tqdm

from modeling.devices import choose_device
from modeling.errors import UserError, require
from modeling.training import Progress
from pipelines import registry, tracking
from pipelines.configuration import settings_of
from pipelines.job import Job, plan_job
from pipelines.model_folder import load_model, save_model
from pipelines.results import Result
from pipelines.sources import Sources
from pipelines.trainer import Trainer
from pipelines.workspace import Workspace

BAR = "{l_bar}{bar}| [{elapsed}<{remaining}{postfix}]"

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
) -> Result:
    where = choose_device(device)
    with registry.fetch_folder(init_from) if init_from else nullcontext() as start_folder:
        start = load_model(start_folder, where) if start_folder else None
        job = plan_job(preset, overrides, sources, name, init_from, start)
        registry.check_name(job.name)
        tracking.connect()  # Before reading a corpus, which can take long.
        trainer = job.trainer(where, start)
        job = replace(job, settings=settings_of(trainer.config), bundle=bundle)
        with tracking.open_run(_tags(job, trainer, where)) as run_id:
            workspace = Workspace(run_id)
            workspace.create(job, _inputs(trainer), start_folder)
            with workspace.in_use():
                result = _carry_out(job, trainer, workspace, run_id)
    workspace.remove()
    return result


def resume(run_id: str, device: str = "auto") -> Result:
    """Go on from a stopped run's last checkpoint, in a new run."""
    where = choose_device(device)
    client = tracking.connect(must_exist=True)
    stopped = _last_attempt(client, run_id)
    stopped_id = stopped.info.run_id
    require(
        stopped.info.status != "FINISHED",
        f"run {stopped_id} has finished; to train its model further, use --init-from",
    )
    workspace = Workspace(stopped.data.tags.get("first_run", stopped_id))
    require(
        workspace.exists(),
        f"there is nothing to resume in {workspace.folder}; use the machine and the "
        "THENWHAT_CACHE of that run, or start a new one",
    )
    with workspace.in_use():
        job, inputs = workspace.read()
        trainer = job.trainer(where, load_model(workspace.start, where) if job.init_from else None)
        changed = [key for key, value in _inputs(trainer).items() if inputs.get(key) != value]
        require(
            not changed,
            f"the {' and the '.join(changed)} changed since run {run_id} began; "
            "undo the change, or start a new run",
        )
        links = {"resumed_from": stopped_id, "first_run": workspace.run_id}
        with tracking.open_run(_tags(job, trainer, where) | links) as new_id:
            client.set_terminated(stopped_id, "KILLED", stopped.info.end_time)
            client.set_tag(stopped_id, "resumed_as", new_id)
            result = _carry_out(job, trainer, workspace, new_id)
    workspace.remove()
    return result


def _carry_out(job: Job, trainer: Trainer, workspace: Workspace, run_id: str) -> Result:
    tracking.log_settings(job.task, job.settings)
    tracking.log_datasets(trainer.summary)
    log.info("Run %s. If it is stopped, go on with --resume %s", run_id, run_id)
    started = time.perf_counter()
    trainer.preprocess()
    preprocessed = time.perf_counter()
    _follow(trainer.fit(workspace.checkpoints))
    fitted = time.perf_counter()

    kept = trainer.kept(workspace.checkpoints)
    best_name, best = next(kept)
    result = trainer.score(best)
    result.regime, result.run_id, result.example = trainer.regime, run_id, best.example
    result.tags["checkpoint"] = best_name
    mlflow.log_metrics(
        {
            "time/preprocess_seconds": preprocessed - started,
            "time/fit_seconds": fitted - preprocessed,
            "time/score_seconds": time.perf_counter() - fitted,
        }
    )
    with tempfile.TemporaryDirectory() as scratch:
        for name, predictor in chain([(best_name, best)], kept):
            save_model(predictor, Path(scratch, "checkpoints", name), self_contained=False)
        mlflow.log_artifacts(scratch)
    tags = {"task": job.task, "preset": job.preset, "regime": trainer.regime}
    tags = {key: value for key, value in tags.items() if value}
    result.model_uri = registry.register(best, job.name, tags, job.bundle)
    tracking.log_result(result)
    return result


def _follow(progresses: Iterable[Progress]) -> None:
    """Pass progress on to MLflow and the terminal."""
    for network, reports in groupby(progresses, lambda progress: progress.network):
        label = f"Training the {network} network" if network else "Training"
        with tqdm(desc=label, total=1, bar_format=BAR, smoothing=0) as bar:
            for progress in reports:
                tracking.log_progress(progress)
                if not bar.n:  # The clock starts here, and a resumed run is part of the way.
                    bar.n = bar.last_print_n = bar.initial = progress.done
                loss = f"{progress.metrics['loss']:.4f}"
                bar.set_postfix(step=str(progress.step), loss=loss, refresh=False)
                bar.update(progress.done - bar.n)
                if progress.validation:
                    scores = progress.validation.metrics.items()
                    log.info(
                        "Epoch %.1f, step %d: valid %s",
                        progress.metrics["epoch"],
                        progress.step,
                        ", ".join(f"{name} {value:.4f}" for name, value in scores),
                    )


def _last_attempt(client: MlflowClient, run_id: str) -> Run:
    """The run itself or, if it was resumed before, the last run that went on from it."""
    try:
        run = client.get_run(run_id)
    except MlflowException as error:
        raise UserError(
            f"cannot resume {run_id} ({error.message}); check the id and MLFLOW_TRACKING_URI"
        ) from error
    successor = run.data.tags.get("resumed_as")
    return _last_attempt(client, successor) if successor else run


def _tags(job: Job, trainer: Trainer, device: torch.device) -> dict[str, str | None]:
    return {
        "mlflow.runName": f"train {Path(job.preset).stem}",
        "verb": "train",
        "task": job.task,
        "preset": job.preset,
        "regime": trainer.regime,
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
        "threads": str(torch.get_num_threads()),
        "init_from": job.init_from,
    }


def _inputs(trainer: Trainer) -> dict[str, str]:
    digests = {f"{split} data": data.digest for split, data in trainer.summary.datasets.items()}
    return digests | trainer.revisions
