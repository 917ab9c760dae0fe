"""Fill the cache for a training, without training."""

from collections.abc import Mapping
from typing import Any

from pipelines.job import plan_job
from pipelines.results import Result
from pipelines.sources import Sources
from pipelines.workers import choose_workers


def preprocess(
    preset: str | None,
    overrides: Mapping[str, Any],
    sources: Sources,
    device: str = "auto",
    ray_address: str | None = None,
) -> Result:
    job = plan_job(preset, overrides, sources)
    workers = choose_workers(device, ray_address)
    with workers.joined():
        trainer = job.trainer(workers.device)
        workers.preprocess(trainer)
    return Result(trainer.summary)
