"""Presets and `--section.key value` overrides, turned into a task's frozen configuration."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from modeling.errors import UserError, require, suggestion
from pipelines.yaml_files import names_in, read_named

PRESETS = Path(__file__).parent / "presets"
DEFAULT_PRESET = "cloze/nli-small"

Config = TypeVar("Config")


@dataclass(frozen=True)
class Preset:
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
    return [load_preset(name) for name in names_in(PRESETS)]


def load_preset(name: str, may_continue: bool = False) -> Preset:
    """`name` is a bundled preset's, or the path of a YAML file.

    A caller that can start from a trained model says so, since any other would drop `init_from`.
    """
    path, settings = read_named(name, PRESETS, "preset")
    require(
        isinstance(settings, dict) and "task" in settings,
        f"{path} must name its task, as in `task: cloze`, and then give settings by section",
    )
    task, description = str(settings.pop("task")), str(settings.pop("description", ""))
    recipes = settings.pop("recipes", {})
    require(
        isinstance(recipes, dict) and all(isinstance(one, dict) for one in recipes.values()),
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


def resolve(config_type: type[Config], *layers: Mapping[str, Any]) -> Config:
    """The defaults, overridden by each layer in turn. Keys are nested or dotted."""
    from jsonargparse import ArgumentError, ArgumentParser

    known = flatten(settings_of(config_type()))
    given = {key: value for layer in layers for key, value in flatten(layer).items()}
    for key in given:
        if key not in known:
            same_ending = [name for name in known if name.endswith(f".{key.split('.')[-1]}")]
            hint = suggestion(key, same_ending or known, cutoff=0 if same_ending else 0.5)
            raise UserError(f"there is no setting {key}.{hint}")
    parser = ArgumentParser(exit_on_error=False)
    parser.add_class_arguments(config_type, "config")
    texts = {k: v if isinstance(v, str) else json.dumps(v, default=str) for k, v in given.items()}
    try:
        values = parser.parse_args([f"--config.{key}={text}" for key, text in texts.items()])
    except ArgumentError as error:
        # The library's own message spells out every type that it tried.
        key = next((key for key in texts if f'"config.{key}"' in str(error)), "")
        require(bool(key), f"a setting cannot be read: {error}")
        expected = _declared_type(config_type, key)
        raise UserError(f"{key} cannot be '{texts[key]}'; it takes {expected}") from error
    config: Config = parser.instantiate(values).config
    return config


def require_same(
    config: Any, trained: Any, prefixes: tuple[str, ...], free: tuple[str, ...]
) -> None:
    """Refuse settings that the model to start from could not take on."""
    wanted = flatten(settings_of(config))
    differences = [
        f"{key} {', '.join(map(str, value)) if isinstance(value, list) else value}"
        for key, value in flatten(settings_of(trained)).items()
        if key.startswith(prefixes) and key not in free and value != wanted[key]
    ]
    require(
        not differences,
        f"the model of --init-from has {' and '.join(differences)}, unlike this run; "
        "leave out --preset and those settings to take the model's own",
    )


def require_among(keys: Iterable[str], allowed: Sequence[str], refusal: str) -> None:
    """`allowed` holds keys and whole sections, and the message lists them after `refusal`."""
    sections = {one for one in allowed if "." not in one}
    listed = [f"{one}.*" if one in sections else one for one in allowed]
    listed = [one for one in listed if one.endswith("*") or one.split(".")[0] not in sections]
    for key in keys:
        require(
            key in allowed or key.split(".")[0] in sections, f"{key} {refusal} {', '.join(listed)}"
        )


def settings_of(config: Any) -> dict[str, Any]:
    """A configuration as the plain, nested values that JSON and YAML hold."""
    settings: dict[str, Any] = json.loads(json.dumps(asdict(config)))
    return settings


def flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Settings by dotted key. One that is given both dotted and nested must agree with itself."""
    flat: dict[str, Any] = {}
    for name, given in settings.items():
        is_section = isinstance(given, Mapping)
        entries = flatten(given, f"{prefix}{name}.") if is_section else {f"{prefix}{name}": given}
        for key, value in entries.items():
            require(
                key not in flat or flat[key] == value,
                f"settings give {key} as {flat.get(key)!r} and as {value!r}; leave one out",
            )
        flat |= entries
    return flat


def _declared_type(config_type: Any, key: str) -> str:
    for part in key.split("."):
        config_type = config_type.__dataclass_fields__[part].type
    name = config_type.__name__ if isinstance(config_type, type) else str(config_type)
    return name.replace("tuple", "list").replace(", ...", "").replace("None", "null")
