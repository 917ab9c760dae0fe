"""The model that `--model` names: a folder, an MLflow URI, or a preset that needs no training."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch

from modeling.errors import UserError, suggestion
from pipelines.configuration import flatten, require_among
from pipelines.presets import BUNDLED_PRESETS, Preset, load_preset
from pipelines.protocols import Predictor
from pipelines.store.model_folder import load_model, warn_of_unused
from pipelines.store.registry import fetch_folder
from pipelines.task import configure, find_task

log = logging.getLogger(__name__)


@contextmanager
def fetch_model(
    model: str, device: torch.device, overrides: Mapping[str, Any], use_cache: bool = True
) -> Iterator[Callable[[], Predictor]]:
    """Yield a function that loads the model. A download lasts as long as the block."""
    path, presets = Path(model).expanduser(), sorted(BUNDLED_PRESETS)
    if path.is_dir() or ":/" in model:
        with fetch_folder(model) as folder:
            yield partial(load_model, folder, device, use_cache, overrides)
    elif model in presets or (path.is_file() and path.suffix.lower() in (".yaml", ".yml")):
        yield partial(
            load_ready, load_preset(model, may_continue=True), device, use_cache, overrides
        )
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
    """Load a preset's model as it was pretrained."""
    task, overrides = find_task(preset.task), overrides or {}
    stated = flatten(preset.settings)
    if not task.load_ready or preset.init_from or not configure(preset).without_training(stated):
        raise UserError(
            f"{preset.name} needs training: run `thenwhat train --preset {preset.name}`, and give "
            "the model that it registers. `thenwhat presets` lists those that are ready"
        )
    allowed = (*task.adjustable, *task.ready_settings)
    require_among(overrides, allowed, f"is not a setting for scoring; {preset.name} takes")
    config = configure(preset, overrides).without_training(stated)
    assert config
    warn_of_unused(config, overrides)
    if overrides and preset.temperature != 1:
        log.info("The probabilities were calibrated for %s with its own settings.", preset.name)
    return task.load_ready(config, preset.temperature, device, use_cache)
