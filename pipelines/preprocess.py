"""Fill the cache for a training, without training."""

from collections.abc import Mapping
from typing import Any

from modeling.devices import choose_device
from pipelines.job import plan_job
from pipelines.results import Result
from pipelines.sources import Sources


def preprocess(
    preset: str | None, overrides: Mapping[str, Any], sources: Sources, device: str = "auto"
) -> Result:
    trainer = plan_job(preset, overrides, sources).trainer(choose_device(device))
    trainer.preprocess()
    return Result(trainer.summary)
