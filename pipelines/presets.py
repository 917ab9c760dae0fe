"""Presets: the YAML files in each task's `presets` folder, or the user's own."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from modeling.errors import UserError, require, suggestion

DEFAULT_PRESET = "cloze/nli-small"
BUNDLED_PRESETS = {
    f"{path.parents[1].name.replace('_', '-')}/{path.stem}": path
    for path in Path(__file__).parent.glob("tasks/*/presets/*.yaml")
}


@dataclass(frozen=True)
class Preset:
    """A preset file's content: a task, and the settings that differ from its defaults."""

    name: str
    task: str
    settings: dict[str, Any]
    description: str = ""
    recipes: dict[str, Any] = field(default_factory=dict)  # Settings for one recipe alone.
    init_from: str | None = None  # A run's config.yaml gives these two as its flags did.
    seeds: int = 1
    temperature: float = 1.0  # Calibrates a ready model. A training fits its own.
    listing: dict[str, str] = field(default_factory=dict)  # What `thenwhat presets` says of it.


def bundled_presets() -> list[Preset]:
    return [load_preset(name) for name in sorted(BUNDLED_PRESETS)]


def load_preset(name: str, may_continue: bool = False) -> Preset:
    """Read a bundled preset by its name, or a YAML file by its path.

    A caller that can start from a trained model says so, since any other would drop `init_from`.
    """
    path, settings = read_named(name, BUNDLED_PRESETS, "preset")
    require(
        isinstance(settings, dict) and "task" in settings,
        f"{path} must name its task, as in `task: cloze`, and then give settings by section",
    )
    task, description = str(settings.pop("task")), str(settings.pop("description", ""))
    recipes = settings.pop("recipes", {})
    require(
        isinstance(recipes, dict) and all(isinstance(recipe, dict) for recipe in recipes.values()),
        f"in {path}, `recipes` must give settings under each recipe's name",
    )
    init_from, seeds = settings.pop("init_from", None), settings.pop("seeds", 1)
    require(isinstance(init_from, str | None), f"in {path}, `init_from` must name one model")
    require(isinstance(seeds, int), f"in {path}, `seeds` must be a whole number")
    require(
        may_continue or not init_from,
        f"{path} continues {init_from}, which only `train` can; to start from new weights, "
        "remove its `init_from`",
    )
    temperature, listing = settings.pop("temperature", 1.0), settings.pop("listing", {})
    require(
        isinstance(temperature, int | float) and 0 < temperature < math.inf,
        f"in {path}, `temperature` must be a number above 0",
    )
    return Preset(
        name, task, settings, description, recipes, init_from, seeds, temperature, listing
    )


def read_named(name: str, bundled: Mapping[str, Path], kind: str) -> tuple[Path, Any]:
    """Return the path and the content of a bundled YAML file, or of the one at the path `name`."""
    path = bundled.get(name) or Path(name).expanduser()
    similar = [known for known in bundled if known.endswith(f"/{name}")] or bundled
    require(
        path.is_file(),
        f"'{name}' is neither a {kind} nor a file; `thenwhat presets` lists them."
        + suggestion(name, sorted(similar), 0.4),
    )
    try:
        return path, yaml.load(path.read_bytes(), _Loader)
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from error


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Refuse a repeated key, of which PyYAML would keep the last in silence."""
        seen = set()
        for key, _ in node.value:
            if (text := str(key.value)) in seen:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} gives {text} a second time")
            seen.add(text)
        return super().construct_mapping(node, deep)
