"""All that decides a training's result: enough to start it, or to go on with it after a stop."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from modeling.errors import require, require_choice, require_no_credentials
from modeling.training import BOUNDS
from pipelines.configuration import (
    DEFAULT_PRESET,
    Preset,
    flatten,
    load_preset,
    resolve,
    settings_of,
)
from pipelines.protocols import Predictor
from pipelines.sources import Sources
from pipelines.tasks import Task, find_task
from pipelines.trainer import Trainer

MAX_SEEDS = 100
GRU_SETTINGS = (
    *("encoder.", "negatives.shift", "negatives.shared", "model.kind", "model.hidden_size"),
    *("model.bidirectional", "model.attention", "model.input_dropout", "model.widths"),
    *("model.filters", "model.dense_size", "model.penalty"),
)


@dataclass(frozen=True)
class Job:
    task: str
    preset: str
    settings: dict[str, Any]
    sources: Sources
    name: str
    init_from: str | None = None
    bundle: bool = False
    seeds: int = 1

    def __post_init__(self) -> None:
        require(self.seeds in range(1, MAX_SEEDS + 1), f"--seeds must be 1 to {MAX_SEEDS}")

    @property
    def config(self) -> Any:
        return resolve(find_task(self.task).config, self.settings)

    def trainer(self, device: torch.device, start: Predictor | None = None) -> Trainer:
        task = find_task(self.task)
        trainer = task.trainer(self.config, self.sources, device, start)
        if self.bundle:
            trainer.check_bundle()
        return trainer


def start_of(preset: str | None, init_from: str | None) -> str | None:
    """The model that a training continues: that of `--init-from`, or else of its preset."""
    return init_from or (load_preset(preset, may_continue=True).init_from if preset else None)


def plan_job(
    preset: str | None,
    overrides: Mapping[str, Any],
    sources: Sources,
    name: str | None = None,
    init_from: str | None = None,
    start: Predictor | None = None,
) -> Job:
    """Without a preset, the model to start from supplies the settings."""
    if start and not preset:
        base = Preset("(from --init-from)", start.task, settings_of(start.config))
    else:
        base = load_preset(preset, True) if preset else default_preset(flatten(overrides))
    if start:
        require(start.task == base.task, f"{init_from} is no model for the {base.task} task")
    config = configure(base, overrides)
    name = name or config.registered_name
    return Job(
        base.task,
        base.name,
        settings_of(config),
        sources,
        name,
        init_from or base.init_from,
        seeds=base.seeds,
    )


def default_preset(keys: Iterable[str]) -> Preset:
    """The preset for a command that names none, and changes the settings `keys`."""
    for key in keys:
        require(
            not key.startswith(GRU_SETTINGS),
            f"{key} does not suit the default preset, {DEFAULT_PRESET}. For the report's GRU, add "
            "--preset cloze/gru; `thenwhat presets` lists the others",
        )
    return load_preset(DEFAULT_PRESET)


def configure(preset: Preset, *overrides: Mapping[str, Any]) -> Any:
    task = find_task(preset.task)
    return resolve(task.config, *_layers(task, preset, overrides))


def _layers(
    task: Task, preset: Preset, overrides: Sequence[Mapping[str, Any]]
) -> Iterator[dict[str, Any]]:
    """A preset lies on its own recipe. Another recipe, and then the overrides, lie on top."""
    layers = [preset.settings, *overrides]
    require(bool(task.recipes) or not preset.recipes, f"the {preset.task} task has no recipes")
    if task.recipes:
        own = preset.settings.get("recipe", next(iter(task.recipes)))
        chosen = next((layer["recipe"] for layer in overrides[::-1] if "recipe" in layer), own)
        for name in (own, chosen, *preset.recipes):
            require_choice("recipe", name, task.recipes)
        under, over = ([task.recipes[r], preset.recipes.get(r, {})] for r in (own, chosen))
        layers = [*under, preset.settings, *(over if chosen != own else []), *overrides]
    unbounded = dict.fromkeys(f"training.{bound}" for bound in BOUNDS)
    for layer in map(flatten, layers):
        for value in layer.values():
            require_no_credentials(str(value))
        # Whoever asks for so many steps does not expect a default number of epochs to stop them.
        names_a_bound = any(layer.get(key) not in (None, "null") for key in unbounded)
        yield unbounded | layer if names_a_bound else layer
