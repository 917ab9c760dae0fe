"""All that decides a training's result: enough to start it, or to go on with it after a stop."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import torch

from modeling.errors import require
from pipelines.configuration import flatten, resolve, settings_of
from pipelines.data.sources import Sources
from pipelines.presets import DEFAULT_PRESET, Preset, load_preset
from pipelines.protocols import Predictor, TaskConfig, Trainer
from pipelines.task import configure, find_task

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
    def config(self) -> TaskConfig:
        return resolve(find_task(self.task).config, self.settings)

    def trainer(self, device: torch.device, start: Predictor | None = None) -> Trainer:
        task = find_task(self.task)
        trainer = task.trainer(self.config, self.sources, device, start)
        if self.bundle:
            trainer.check_bundle()
        return trainer


def plan_job(
    preset: str | None,
    overrides: Mapping[str, Any],
    sources: Sources,
    name: str | None = None,
    init_from: str | None = None,
    start: Predictor | None = None,
) -> Job:
    """Resolve a training's settings. Without a preset, the model to start from supplies them."""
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
    """Return the default preset, or refuse overridden `keys` that only the GRU has."""
    for key in keys:
        require(
            not key.startswith(GRU_SETTINGS),
            f"{key} does not suit the default preset, {DEFAULT_PRESET}. For the report's GRU, add "
            "--preset cloze/gru; `thenwhat presets` lists the others",
        )
    return load_preset(DEFAULT_PRESET)
