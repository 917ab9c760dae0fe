"""What earlier releases stored needs in order to run today."""

from collections.abc import Mapping
from typing import Any

from pipelines.overlap import Seen
from pipelines.results import Regime

# The first versions in which a true `decoding.unknown` was asked for, and is not just the default.
FOLDER_WITHOUT_UNKNOWN, JOB_WITHOUT_UNKNOWN = 3, 2
FOLDER_WITH_SKETCHES = 3


def regime_of_writer(header: Mapping[str, Any], seen: Seen) -> Regime:
    """Where no overlap with its training text can be found, that may have held any story."""
    stored = Regime(header.get("learnt_from", Regime.STORIES_ONLY))
    is_unchecked = header["format_version"] < FOLDER_WITH_SKETCHES and len(seen.trained_on)
    return Regime.joint(stored, Regime.STORIES_ONLY) if is_unchecked else stored


def bar_unknown(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings with `decoding.unknown` false, if their task decodes at all."""
    if "decoding" not in settings:
        return settings
    return settings | {"decoding": settings["decoding"] | {"unknown": False}}
