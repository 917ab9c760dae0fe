"""A caller's paths as the text that the command line would have given."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from modeling.errors import require

Location = str | os.PathLike[str]
Locations = Location | Sequence[Location]


def as_text(location: Location | None) -> str | None:
    require(
        isinstance(location, str | os.PathLike | None),
        f"expected a name or a path, not {location!r:.60}",
    )
    return None if location is None else os.fspath(location)


def as_texts(locations: Locations | None) -> list[str]:
    several: Sequence[Any] = locations if isinstance(locations, list | tuple) else [locations]
    return [text for text in map(as_text, several) if text]


def plain_settings(settings: Mapping[str, object] | None, prefix: str = "") -> dict[str, object]:
    """Settings by dotted key. One that is given both dotted and nested must agree with itself."""
    plain: dict[str, object] = {}
    for name, given in (settings or {}).items():
        if isinstance(given, Mapping):
            entries = plain_settings(given, f"{prefix}{name}.")
        else:
            leaf = os.fspath(given) if isinstance(given, os.PathLike) else given
            entries = {f"{prefix}{name}": leaf}
        for key, value in entries.items():
            require(
                key not in plain or plain[key] == value,
                f"settings give {key} as {plain.get(key)!r} and as {value!r}; leave one out",
            )
        plain |= entries
    return plain
