"""All that decides a sweep: enough to start it, or to go on with it from any machine."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from modeling.errors import UserError, require
from pipelines.configuration import (
    Preset,
    flatten,
    load_preset,
    resolve,
    settings_of,
)
from pipelines.job import Job, configure, default_preset
from pipelines.sources import Sources
from tuning.aliases import with_versions
from tuning.dimensions import Dimension
from tuning.naming import PresetNames
from tuning.space import MAX_TRIALS, SearchConfig, Space, Values, load_space
from tuning.storage import pin_storage
from tuning.trials import label

FORMAT_VERSION = 2
LEAN = {"training.keep_checkpoints": 1}  # Less for each trial to store.
SAMPLED_POINTS = 20  # Of a random or Optuna search that sets no limit.


@dataclass(frozen=True)
class Plan:
    space: Space
    preset: Preset
    overrides: dict[str, Any]
    sources: Sources
    name: str | None = None
    bundle: bool = False
    storage: str | None = None
    versions: dict[str, str] = field(default_factory=dict)  # Behind each alias, at the start.

    def as_json(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, "plan": asdict(self)}

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        require(
            content["format_version"] <= FORMAT_VERSION,
            "that sweep comes from a newer thenwhat; upgrade to resume it",
        )
        plan, parts = content["plan"], {"space": Space, "preset": Preset}
        built = {key: part(**plan[key]) for key, part in parts.items()}
        loaded = cls(**plan | built | {"sources": Sources.from_json(plan["sources"])})
        is_old_writer = content["format_version"] == 1 and loaded.preset.task == "next"
        return loaded._with_version_1_defaults() if is_old_writer else loaded

    def _with_version_1_defaults(self) -> Self:
        """Its earlier trials could write <unk>, and those of events were ranked leniently."""
        settings = {"decoding.unknown": True} | flatten(self.preset.settings)
        lenient = {"metric": "event_accuracy"} if self.metric == "strict_event_accuracy" else {}
        space = replace(self.space, search=lenient | self.space.search)
        return replace(self, preset=replace(self.preset, settings=settings), space=space)

    @cached_property
    def search(self) -> SearchConfig:
        return resolve(SearchConfig, self.space.search)

    @cached_property
    def dimensions(self) -> list[Dimension]:
        """A setting that the command line gives is not searched."""
        return [one for one in self.space.dimensions if one.name not in self.overrides]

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
    def crossed(self) -> list[Dimension]:
        """The dimensions whose every combination is tried."""
        return [one for one in self.dimensions if one.kind == "grid" or self.method == "grid"]

    @property
    def grid_size(self) -> int:
        return math.prod(len(dimension.options) for dimension in self.crossed)

    @property
    def seeds(self) -> int:
        return min(self.search.seeds, self.search.trials or MAX_TRIALS)

    @property
    def points(self) -> int:
        """How many to try. The limit on trials leaves none with only some of its seeds."""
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
    def base(self) -> Any:
        """The configuration before any dimension is applied."""
        return configure(self.preset, self.space.settings, self.overrides)

    @property
    def metric(self) -> str:
        name = self.search.metric or self.base.selection_metrics[0]
        return name.removeprefix("valid/")

    def config(self, values: Values, repeat: int = 0) -> Any:
        searched = {
            key: value
            for dimension in self.dimensions
            for key, value in dimension.settings(values[dimension.name]).items()
        }
        layers = LEAN, self.space.settings, self.overrides, self._equal_budget, searched
        try:
            config = configure(self.preset, *layers, {"seed": self.base.seed + repeat})
        except UserError as error:
            raise UserError(f"with {label(values)}: {error}") from error
        if self.versions:
            return resolve(type(config), with_versions(settings_of(config), self.versions))
        return config

    def job(self, config: Any) -> Job:
        name, settings = self.name or config.registered_name, settings_of(config)
        preset = self._preset_names.name(settings)
        return Job(self.preset.task, preset, settings, self.sources, name, bundle=self.bundle)

    @cached_property
    def _preset_names(self) -> PresetNames:
        return PresetNames(self.preset, self.versions)

    @cached_property
    def _equal_budget(self) -> dict[str, Any]:
        """Steps count as examples at the preset's batch size, wherever steps would be unfair."""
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
) -> Plan:
    """`limits` override the space's trials, minutes or seeds."""
    found, overrides = load_space(space), flatten(overrides)
    keys = [
        *overrides,
        *flatten(found.settings),
        *(k for one in found.dimensions for k in one.keys),
    ]
    preset = preset or found.preset
    return Plan(
        replace(found, search=found.search | dict(limits)),
        load_preset(preset) if preset else default_preset(keys),
        overrides,
        sources,
        name,
        bundle,
        storage and pin_storage(storage),
    )
