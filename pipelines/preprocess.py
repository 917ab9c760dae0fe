"""Fill the cache for a training, without training."""

from collections.abc import Mapping
from typing import Any

from pipelines.data.sources import Sources
from pipelines.disk import require_writable_cache
from pipelines.results import Result
from pipelines.runs.initial_model import load_initial_model
from pipelines.runs.job import initial_model_name, plan_job
from pipelines.runs.workers import choose_workers


def preprocess(
    preset: str | None,
    overrides: Mapping[str, Any],
    sources: Sources,
    device: str = "auto",
    ray_address: str | None = None,
) -> Result:
    require_writable_cache()
    workers = choose_workers(device, ray_address)
    with (
        load_initial_model(initial_model_name(preset, None), workers.device) as start,
        workers.joined(),
    ):
        job = plan_job(preset, overrides, sources, None, start.name, start.model)
        trainer = job.trainer(workers.device, start.model)
        workers.preprocess(trainer)
    trainer.summary.notes += trainer.config.unused_notes()
    return Result(trainer.summary)
