"""A search space: what to vary, how to search it, and for how long."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from modeling.errors import UserError, require, require_choice, suggestion
from pipelines.cluster.timer import CHECKPOINT_SECONDS
from pipelines.presets import read_named
from tuning.sweep.dimensions import Dimension, read_dimensions

SPACES = {path.stem: path for path in Path(__file__).parent.glob("spaces/*.yaml")}
METHODS = ("grid", "random", "optuna")
MAX_TRIALS = 10_000
SECTIONS = ("description", "preset", "settings", "parameters")


@dataclass(frozen=True)
class SearchConfig:
    search: str | None = None
    trials: int | None = None
    minutes: float | None = None
    seeds: int = 1
    metric: str | None = None
    prune: bool = False
    prune_after: int | None = None
    checkpoint_seconds: float = CHECKPOINT_SECONDS

    def __post_init__(self) -> None:
        if self.search is not None:
            require_choice("search", self.search, METHODS)
        for key in ("trials", "minutes", "seeds", "prune_after"):
            value = getattr(self, key)
            require(value is None or 0 < value < math.inf, f"{key} must be above 0")
        require(max(self.trials or 0, self.seeds) <= MAX_TRIALS, f"trials stop at {MAX_TRIALS:,}")
        require(self.checkpoint_seconds >= 0, "checkpoint_seconds must not be negative")
        require(self.prune or not self.prune_after, "prune_after needs `prune: true`")


@dataclass(frozen=True)
class Space:
    """A search space as its file gives it, so that a sweep can store it."""

    name: str
    parameters: dict[str, Any]
    description: str = ""
    preset: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # For every trial.
    search: dict[str, Any] = field(default_factory=dict)  # What `SearchConfig` holds.

    @cached_property
    def dimensions(self) -> list[Dimension]:
        dimensions = read_dimensions(self.parameters)
        owners: dict[str, Dimension] = {}
        for dimension in dimensions:
            require("seed" not in dimension.keys, "to vary the seed, set `seeds` to a number")
            for key in dimension.keys:
                first = owners.setdefault(key, dimension)
                require(first is dimension, f"{first.name} and {dimension.name} both set {key}")
        return dimensions


def bundled_spaces() -> list[Space]:
    return [load_space(name) for name in sorted(SPACES)]


def load_space(name: str) -> Space:
    """Load a bundled space by its name, or a YAML file by its path."""
    path, content = read_named(name, SPACES, "search space")
    try:
        space = _parse_space(path, content)
        _ = space.dimensions
    except UserError as error:
        raise UserError(f"in {path}, {error}") from error
    return space


def _parse_space(path: Path, content: Any) -> Space:
    require(isinstance(content, Mapping), "give `parameters`, and under it the settings to vary")
    content = json.loads(json.dumps(content, default=str))
    known = [*SECTIONS, *(option.name for option in fields(SearchConfig))]
    for key in content:
        hint = suggestion(key, known) or " Settings belong under `settings` or `parameters`."
        require(key in known, f"a space has no key {key}.{hint}")
    parameters, settings = content.pop("parameters", None), content.pop("settings", None) or {}
    require(isinstance(parameters, dict) and bool(parameters), "`parameters` must list what varies")
    require(isinstance(settings, dict), "`settings` must give settings by their keys")
    preset = content.pop("preset", None)
    if preset and (beside := path.parent / str(preset)).is_file():
        preset = beside
    description = str(content.pop("description", ""))
    return Space(path.stem, parameters, description, preset and str(preset), settings, content)
