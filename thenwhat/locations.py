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


def plain_settings(settings: Mapping[str, object] | None) -> dict[str, object]:
    from pipelines.configuration import flatten

    flat = flatten(settings or {}).items()
    return {key: os.fspath(one) if isinstance(one, os.PathLike) else one for key, one in flat}
