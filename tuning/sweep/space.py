"""A search space: what to vary, how to search it, and for how long."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from modeling.errors import UserError, require, require_choice, suggestion
from pipelines.cluster.timer import CHECKPOINT_SECONDS
from pipelines.configuration import flatten
from pipelines.presets import read_named

SPACES = {path.stem: path for path in Path(__file__).parent.glob("spaces/*.yaml")}
METHODS = ("grid", "random", "optuna")
MAX_TRIALS = 10_000
SECTIONS = ("description", "preset", "settings", "parameters")
LISTS = ("choice", "grid")
RANGES = ("uniform", "log-uniform", "integer")
COLUMNS = ("point", "std", "outcome", "runs")  # The leaderboard's own.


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
class Dimension:
    """Either options to pick from, or a range. An option may name several settings at once."""

    name: str
    kind: str
    options: tuple[Any, ...]  # A range has its two bounds here.
    named: Mapping[str, Mapping[str, Any]] | None = None

    @property
    def is_range(self) -> bool:
        return self.kind in RANGES

    @property
    def keys(self) -> set[str]:
        return {key for option in self.options for key in self.settings(option)}

    def settings(self, value: Any) -> dict[str, Any]:
        return flatten(self.named[value]) if self.named else {self.name: value}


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
        dimensions = _parse_dimensions(self.parameters)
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


def _parse_dimensions(parameters: Mapping[str, Any], prefix: str = "") -> list[Dimension]:
    """Parse a space's `parameters`, whose keys are dotted or nested as a preset's are."""
    dimensions = []
    for key, entry in parameters.items():
        name, kinds = f"{prefix}{key}", [*LISTS, *RANGES]
        advice = f"give one of {', '.join(kinds)}, as in `{name}: {{choice: [1, 2]}}`"
        require(isinstance(entry, Mapping) and bool(entry), f"{name} has no kind; {advice}")
        keys = {str(word).lower().replace("_", "-"): word for word in entry}
        if len(entry) == 1 and (kind := next(iter(keys))) in kinds:
            dimensions.append(_dimension(name, kind, entry[keys[kind]]))
        elif all(isinstance(v, Mapping) for v in entry.values()) and set(keys).isdisjoint(kinds):
            dimensions += _parse_dimensions(entry, f"{name}.")
        else:
            hint = "" if len(entry) > 1 else suggestion(kind, kinds)
            raise UserError(f"{name} is searched by {' and '.join(keys)}; {advice}.{hint}")
    return dimensions


def _dimension(name: str, kind: str, given: Any) -> Dimension:
    require(
        re.fullmatch(r"\w[\w -]{0,60}(\.\w+)*", name) is not None and name not in COLUMNS,
        f"'{name}' cannot name a dimension; use plain words other than {', '.join(COLUMNS)}",
    )
    if kind in RANGES:
        return Dimension(name, kind, _range_bounds(name, kind, given))
    if isinstance(given, Mapping) and given:
        require(
            all(isinstance(settings, Mapping) for settings in given.values()),
            f"each named option of {name} must give settings, as in `small: {{model.dropout: 0}}`",
        )
        named = {str(label): settings for label, settings in given.items()}
        return Dimension(name, kind, tuple(named), named)
    require(isinstance(given, list) and bool(given), f"the {kind} of {name} must list its values")
    require(
        not any(isinstance(option, Mapping) for option in given),
        f"the options of {name} set several settings, so name each, as in "
        f"`{kind}: {{small: {{model.hidden_size: 100}}}}`",
    )
    texts = {json.dumps(option) for option in given}
    require(len(texts) == len(given), f"the {kind} of {name} lists a value twice")
    return Dimension(name, kind, tuple(given))


def _range_bounds(name: str, kind: str, given: Any) -> tuple[float, float]:
    try:
        # YAML reads 1e-4, which has no point, as text.
        low, high = map(float, given if isinstance(given, list) else ())
    except (TypeError, ValueError):
        raise UserError(f"the {kind} range of {name} must be two numbers, [low, high]") from None
    require(-math.inf < low < high < math.inf, f"the range of {name} must go from low to high")
    require(kind != "log-uniform" or low > 0, f"the log-uniform range of {name} must be above 0")
    if kind != "integer":
        return low, high
    require(low % 1 == high % 1 == 0, f"the integer range of {name} must have whole ends")
    return int(low), int(high)
