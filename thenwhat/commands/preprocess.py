"""`thenwhat preprocess`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from thenwhat.command import Command, CommandResult, without_telemetry
from thenwhat.display import result_text
from thenwhat.flags import (
    Data,
    Device,
    PresetName,
    RayAddress,
    ScoreSeen,
    Settings,
    Shortcuts,
    TestData,
    ValidData,
    as_text,
    plain_settings,
    sources_of,
)


@dataclass(frozen=True, kw_only=True)
class Preprocessed(CommandResult):
    """The number of items in each split, and the counts of what was read and left out."""

    items: Mapping[str, int]
    counts: Mapping[str, int]


@without_telemetry
def preprocess(
    preset: PresetName = None,
    *,
    data: Data = None,
    valid: ValidData = None,
    test: TestData = None,
    settings: Annotated[Settings, Shortcuts(["language", "parser"])] = None,
    device: Device = "auto",
    ray_address: RayAddress = None,
    score_seen: ScoreSeen = False,
) -> Preprocessed:
    """Check the data and fill the cache, without training."""
    from pipelines import preprocess as step

    sources, overrides = sources_of(data, valid, test, score_seen), plain_settings(settings)
    result = step.preprocess(as_text(preset), overrides, sources, device or "auto", ray_address)
    json, notes = result.as_json(), tuple(result.data.notes)
    return Preprocessed(
        items=json["items"], counts=json["counts"], notes=notes, text=result_text(result), json=json
    )


COMMAND = Command(preprocess)
