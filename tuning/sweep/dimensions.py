"""The dimensions of a search space, as a YAML file gives them."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from modeling.errors import UserError, require, suggestion
from pipelines.configuration import flatten

LISTS = ("choice", "grid")
RANGES = ("uniform", "log-uniform", "integer")
COLUMNS = ("point", "std", "outcome", "runs")  # The leaderboard's own.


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


def read_dimensions(parameters: Mapping[str, Any], prefix: str = "") -> list[Dimension]:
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
            dimensions += read_dimensions(entry, f"{name}.")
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
