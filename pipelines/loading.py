"""The model that `--model` names: a folder, an MLflow URI, or a preset that needs no training."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import torch

from modeling.errors import UserError, require, suggestion
from pipelines.configuration import PRESETS, Preset, flatten, load_preset, require_among
from pipelines.job import configure
from pipelines.model_folder import load_model
from pipelines.protocols import Predictor
from pipelines.registry import fetch_folder
from pipelines.tasks import find_task
from pipelines.yaml_files import names_in

log = logging.getLogger(__name__)


class Loader(Protocol):
    def __call__(
        self,
        device: torch.device,
        use_cache: bool = True,
        overrides: Mapping[str, Any] | None = None,
    ) -> Predictor: ...


@contextmanager
def fetch_model(model: str) -> Iterator[Loader]:
    """A download lasts as long as the block. A folder wins over a preset of its name."""
    path, presets = Path(model).expanduser(), names_in(PRESETS)
    if path.is_dir() or ":/" in model:
        with fetch_folder(model) as folder:
            yield partial(load_model, folder)
    elif model in presets or (path.is_file() and path.suffix.lower() in (".yaml", ".yml")):
        yield partial(load_ready, load_preset(model, may_continue=True))
    else:
        raise UserError(
            f"there is no folder {path.absolute()}; give a model folder, a URI such as "
            f"models:/story-cloze/1, or a ready preset such as cloze/nli-small."
            + suggestion(model, presets)
        )


def load_ready(
    preset: Preset,
    device: torch.device,
    use_cache: bool = True,
    overrides: Mapping[str, Any] | None = None,
) -> Predictor:
    """A preset's model as it was pretrained."""
    task, overrides = find_task(preset.task), overrides or {}
    ready, stated = task.ready, flatten(preset.settings)
    config = ready and not preset.init_from and ready.config(configure(preset), stated)
    if not ready or not config:
        raise UserError(
            f"{preset.name} needs training: run `thenwhat train --preset {preset.name}`, and give "
            "the model that it registers. `thenwhat presets` lists those that are ready"
        )
    allowed = (*task.adjustable, *ready.settings)
    require_among(overrides, allowed, f"is not a setting for scoring; {preset.name} takes")
    config = ready.config(configure(preset, overrides), stated)
    unused = [key for key in ready.unused(config) if key in overrides]
    require(not unused, f"{preset.name} makes no use of {', '.join(unused)}; leave that out")
    if overrides and preset.temperature != 1:
        log.info("The probabilities were calibrated for %s with its own settings.", preset.name)
    return ready.load(config, preset.temperature, device, use_cache)
