"""The plan of a sweep: all that is needed to start it, or to resume it from any machine."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from modeling.errors import UserError
from pipelines.configuration import flatten, resolve, settings_of
from pipelines.data.sources import Sources
from pipelines.presets import Preset, bundled_presets, load_preset
from pipelines.protocols import TaskConfig
from pipelines.runs.job import Job, default_preset
from pipelines.task import configure, find_task
from tuning.sweep.space import MAX_TRIALS, Dimension, SearchConfig, Space, load_space
from tuning.trials.aliases import with_versions
from tuning.trials.source import ONE_CHECKPOINT
from tuning.trials.storage import pin_storage
from tuning.trials.trial import Values, format_values

SAMPLED_POINTS = 20  # Of a random or Optuna search that sets no limit.


class PresetNames:
    """Names trials by preset, since a search can turn `cloze/gru` into a vanilla RNN."""

    def __init__(self, base: Preset, versions: Mapping[str, str]) -> None:
        self.base = base.name
        presets = [base, *(other for other in bundled_presets() if other.task == base.task)]
        self.defaults = flatten(settings_of(find_task(base.task).config()))
        self.stated: dict[str, dict[str, Any]] = {}  # What each preset's file sets.
        for preset in presets:
            full = with_versions(flatten(settings_of(configure(preset))), versions)
            self.stated.setdefault(
                preset.name, {key: full[key] for key in flatten(preset.settings)}
            )

    def name(self, settings: Mapping[str, Any]) -> str:
        """Return the preset that matches the settings best, and in a tie the sweep's own.

        Only that one may be contradicted, and its name then says where.
        """
        flat = flatten(settings)
        changed = {
            name: {key: flat[key] for key, value in stated.items() if flat[key] != value}
            for name, stated in self.stated.items()
        }

        def match(name: str) -> int:
            distinctive = {k for k, value in self.stated[name].items() if value != self.defaults[k]}
            return len(distinctive - changed[name].keys()) - len(changed[name])

        best = max(
            (name for name in self.stated if name == self.base or not changed[name]), key=match
        )
        return f"{best} with {format_values(changed[best])}" if changed[best] else best


@dataclass(frozen=True)
class SweepPlan:
    space: Space
    preset: Preset
    overrides: dict[str, Any]
    sources: Sources
    name: str | None = None
    bundle: bool = False
    storage: str | None = None
    versions: dict[str, str] = field(default_factory=dict)  # Each alias's version at the start.

    @classmethod
    def from_json(cls, plan: dict[str, Any]) -> Self:
        parts = {"space": Space, "preset": Preset, "sources": Sources}
        return cls(**plan | {key: part(**plan[key]) for key, part in parts.items()})

    @cached_property
    def search(self) -> SearchConfig:
        return resolve(SearchConfig, self.space.search)

    @cached_property
    def dimensions(self) -> list[Dimension]:
        """The space's dimensions, without those that the command line sets."""
        return [dim for dim in self.space.dimensions if dim.name not in self.overrides]

    @property
    def searched_keys(self) -> set[str]:
        return {key for dimension in self.dimensions for key in dimension.keys}

    @property
    def varies_batch_size(self) -> bool:
        return bool(self.searched_keys & {"training.batch_size", "recipe"})

    @property
    def method(self) -> str:
        all_grid = all(dimension.kind == "grid" for dimension in self.dimensions)
        return self.search.search or ("grid" if all_grid else "random")

    @property
    def grid_dimensions(self) -> list[Dimension]:
        """The dimensions whose every combination is tried."""
        return [dim for dim in self.dimensions if dim.kind == "grid" or self.method == "grid"]

    @property
    def grid_size(self) -> int:
        return math.prod(len(dimension.options) for dimension in self.grid_dimensions)

    @property
    def seeds(self) -> int:
        return min(self.search.seeds, self.search.trials or MAX_TRIALS)

    @property
    def points(self) -> int:
        """The number of points to try. The limit on trials leaves none with only some seeds."""
        limit = self.search.trials and self.search.trials // self.seeds
        if self.method == "grid":
            return min(self.grid_size, limit or self.grid_size)
        return limit or max(SAMPLED_POINTS, self.grid_size)

    @property
    def trials(self) -> int:
        return self.points * self.seeds

    @property
    def checkpoint_seconds(self) -> float:
        return self.search.checkpoint_seconds

    @cached_property
    def base(self) -> TaskConfig:
        """The configuration before any dimension is applied."""
        return configure(self.preset, self.space.settings, self.overrides)

    @property
    def metric(self) -> str:
        name = self.search.metric or self.base.selection_metrics[0]
        return name.removeprefix("valid/")

    def config(self, values: Values, repeat: int = 0) -> TaskConfig:
        searched = {
            key: value
            for dimension in self.dimensions
            for key, value in dimension.settings(values[dimension.name]).items()
        }
        layers = ONE_CHECKPOINT, self.space.settings, self.overrides, self._equal_budget, searched
        try:
            config = configure(self.preset, *layers, {"seed": self.base.seed + repeat})
        except UserError as error:
            raise UserError(f"with {format_values(values)}: {error}") from error
        if self.versions:
            return resolve(type(config), with_versions(settings_of(config), self.versions))
        return config

    def job(self, config: TaskConfig) -> Job:
        name, settings = self.name or config.registered_name, settings_of(config)
        preset = self._preset_names.name(settings)
        return Job(self.preset.task, preset, settings, self.sources, name, bundle=self.bundle)

    @cached_property
    def _preset_names(self) -> PresetNames:
        return PresetNames(self.preset, self.versions)

    @cached_property
    def _equal_budget(self) -> dict[str, Any]:
        """Settings that turn steps into examples, where batch sizes differ or trials are pruned."""
        training, sizes_differ = self.base.training, self.varies_batch_size
        budget: dict[str, Any] = {}
        if sizes_differ or self.search.prune:
            budget["training.validate_every_examples"] = (
                training.validate_every_examples or training.validate_every * training.batch_size
            )
        if sizes_differ:
            bounds = training.examples, training.steps and training.steps * training.batch_size
            budget["training.examples"] = min(filter(None, bounds), default=None)
            budget["training.epochs"] = training.epochs
        return budget


def plan_sweep(
    space: str,
    preset: str | None,
    overrides: Mapping[str, Any],
    limits: Mapping[str, Any],
    sources: Sources,
    name: str | None = None,
    bundle: bool = False,
    storage: str | None = None,
) -> SweepPlan:
    """Load a space and its preset. `limits` override the space's trials, minutes or seeds."""
    loaded, overrides = load_space(space), flatten(overrides)
    searched = (key for dimension in loaded.dimensions for key in dimension.keys)
    keys = [*overrides, *flatten(loaded.settings), *searched]
    preset = preset or loaded.preset
    return SweepPlan(
        replace(loaded, search=loaded.search | dict(limits)),
        load_preset(preset) if preset else default_preset(keys),
        overrides,
        sources,
        name,
        bundle,
        storage and pin_storage(storage),
    )
