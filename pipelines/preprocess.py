"""Fill the cache for a training, without training."""

from collections.abc import Mapping
from typing import Any

from pipelines.disk import require_writable_cache
from pipelines.job import plan_job, start_of
from pipelines.results import Result
from pipelines.sources import Sources
from pipelines.start import load_start
from pipelines.workers import choose_workers


def preprocess(
    preset: str | None,
    overrides: Mapping[str, Any],
    sources: Sources,
    device: str = "auto",
    ray_address: str | None = None,
) -> Result:
    require_writable_cache()
    workers = choose_workers(device, ray_address)
    with load_start(start_of(preset, None), workers.device) as start, workers.joined():
        job = plan_job(preset, overrides, sources, None, start.name, start.model)
        trainer = job.trainer(workers.device, start.model)
        workers.preprocess(trainer)
    return Result(trainer.summary)
