"""What the settings that earlier releases stored need in order to run today."""

from typing import Any

# The first versions in which a true `decoding.unknown` was asked for, and is not just the default.
FOLDER_WITHOUT_UNKNOWN, JOB_WITHOUT_UNKNOWN = 3, 2


def bar_unknown(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings with `decoding.unknown` false, if their task decodes at all."""
    if "decoding" not in settings:
        return settings
    return settings | {"decoding": settings["decoding"] | {"unknown": False}}
