"""The end of a training: score its best checkpoint, and register it with what describes it."""

import tempfile
import time
from itertools import chain
from pathlib import Path

import mlflow

from pipelines import registry, tracking
from pipelines.job import Job
from pipelines.model_card import describe, version_tags
from pipelines.model_folder import save_model
from pipelines.protocols import Predictor
from pipelines.report import log_report
from pipelines.results import Result
from pipelines.tasks import find_task
from pipelines.trainer import Trainer


def score_best(trainer: Trainer, checkpoints: Path, run_id: str) -> tuple[Predictor, Result]:
    """Also logs the kept checkpoints to the active run."""
    started = time.perf_counter()
    kept = trainer.kept(checkpoints)
    best_name, best = next(kept)
    result = trainer.score(best)
    find_task(best.task).diagnose(best, result)
    result.regime, result.run_id, result.example = trainer.regime, run_id, best.example
    result.tags["checkpoint"] = best_name
    mlflow.log_metric("time/score_seconds", time.perf_counter() - started)
    with tempfile.TemporaryDirectory() as scratch:
        for name, predictor in chain([(best_name, best)], kept):
            save_model(predictor, Path(scratch, "checkpoints", name), self_contained=False)
        mlflow.log_artifacts(scratch)
    return best, result


def publish(job: Job, best: Predictor, result: Result) -> None:
    """Register `best` from the active run, unless an earlier attempt at that run did."""
    earlier = mlflow.search_model_versions(filter_string=f"run_id = '{result.run_id}'")
    if earlier:
        result.model_uri = f"models:/{earlier[0].name}/{earlier[0].version}"
    else:
        tags, description = version_tags(job, result), describe(job, result)
        result.model_uri = registry.register(best, job.name, tags, job.bundle, description)
    tracking.log_result(result)
    log_report(best, result, f"Training of {job.preset}")
