"""The model that `--model` names: a folder, an MLflow URI, or a preset that needs no training."""

import gc
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch

from modeling.errors import UserError, require, suggestion
from pipelines.configuration import flatten
from pipelines.presets import BUNDLED_PRESETS, Preset, load_preset
from pipelines.protocols import Predictor, TaskConfig
from pipelines.store.model_folder import load_model, require_among, warn_of_unused
from pipelines.store.registry import fetch_folder
from pipelines.task import configure, find_task

log = logging.getLogger(__name__)


@contextmanager
def fetch_model(
    model: str, device: torch.device, overrides: Mapping[str, Any], use_cache: bool = True
) -> Iterator[Callable[[], Predictor]]:
    """Yield a function that loads the model. A download lasts as long as the block."""
    if names_a_folder(model):
        with fetch_folder(model) as folder:
            yield partial(load_model, folder, device, use_cache, overrides)
    else:
        yield partial(load_ready, find_preset(model), device, use_cache, overrides)


def names_a_folder(model: str) -> bool:
    return Path(model).expanduser().is_dir() or ":/" in model


def find_preset(model: str) -> Preset:
    path, presets = Path(model).expanduser(), sorted(BUNDLED_PRESETS)
    require(
        model in presets or (path.is_file() and path.suffix.lower() in (".yaml", ".yml")),
        f"there is no folder {path.absolute()}; give a model folder, a URI such as "
        f"models:/story-cloze/1, or a ready preset such as cloze/nli-small."
        + suggestion(model, presets),
    )
    return load_preset(model, may_continue=True)


def load_ready(
    preset: Preset,
    device: torch.device,
    use_cache: bool = True,
    overrides: Mapping[str, Any] | None = None,
) -> Predictor:
    """Load a preset's model as it was pretrained."""
    config, load = ready_config(preset, overrides or {}), find_task(preset.task).load_ready
    assert load
    warn_of_unused(config, overrides or {})
    if overrides and preset.temperature != 1:
        log.info("The probabilities were calibrated for %s with its own settings.", preset.name)
    with _gc_paused():
        return load(config, preset.temperature, device, use_cache)


@contextmanager
def _gc_paused() -> Iterator[None]:
    """Importing transformers makes many lasting objects, which the collector would scan in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def ready_config(preset: Preset, overrides: Mapping[str, Any]) -> TaskConfig:
    """Return the settings with which a preset scores, or refuse one that needs training."""
    task, stated = find_task(preset.task), flatten(preset.settings)
    is_pretrained = task.load_ready and not preset.init_from
    if not is_pretrained or not (own := configure(preset).without_training(stated)):
        raise UserError(
            f"{preset.name} needs training: run `thenwhat train --preset {preset.name}`, and give "
            "the model that it registers. `thenwhat presets` lists those that are ready"
        )
    allowed = (*task.adjustable, *task.ready_settings)
    require_among(overrides, allowed, own, f"is not a setting for scoring; {preset.name} takes")
    config = configure(preset, overrides).without_training(stated)
    assert config
    return config
