"""Settings by nested or dotted keys, turned into frozen dataclasses and back."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from modeling.errors import UserError, require, suggestion

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Config = TypeVar("Config", bound="DataclassInstance")


def resolve(config_type: type[Config], *layers: Mapping[str, Any]) -> Config:
    """Build a dataclass from its defaults and each layer of nested or dotted settings in turn."""
    from jsonargparse import ArgumentError, ArgumentParser

    given = {key: value for layer in layers for key, value in flatten(layer).items()}
    require_known(given, flatten(settings_of(config_type())))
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


def require_known(keys: Iterable[str], known: Collection[str]) -> None:
    for key in keys:
        if key not in known:
            same_ending = [name for name in known if name.endswith(f".{key.split('.')[-1]}")]
            hint = suggestion(key, same_ending or known, cutoff=0 if same_ending else 0.5)
            raise UserError(f"there is no setting {key}.{hint}")


def require_same(
    config: "DataclassInstance",
    trained: "DataclassInstance",
    prefixes: tuple[str, ...],
    free: tuple[str, ...],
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


def settings_of(config: "DataclassInstance") -> dict[str, Any]:
    """Return a configuration as the plain, nested values that JSON and YAML hold."""
    settings: dict[str, Any] = json.loads(json.dumps(asdict(config)))
    return settings


def flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return settings by dotted key. One given both dotted and nested must agree with itself."""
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


def _declared_type(config_type: type, key: str) -> str:
    for part in key.split("."):
        config_type = get_type_hints(config_type)[part]
    return type_name(config_type)


def type_name(hint: Any) -> str:
    """Return a setting's type in the words of YAML."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return " or ".join(map(type_name, arguments))
    if origin is Literal:
        return " or ".join(arguments)
    if origin is tuple:
        return f"list[{type_name(arguments[0])}]"
    return "null" if hint is NoneType else str(hint.__name__)
