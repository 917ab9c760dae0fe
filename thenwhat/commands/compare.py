"""`thenwhat compare`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from thenwhat.command import Command, CommandResult, without_telemetry
from thenwhat.display import with_notes
from thenwhat.flags import (
    Data,
    Device,
    Flag,
    Location,
    ScoreSeen,
    Settings,
    Shortcuts,
    as_texts,
    plain_settings,
    source_of,
)


@dataclass(frozen=True, kw_only=True)
class Compared(CommandResult):
    """Each model's scores, and for each pair and metric the difference with its p-value."""

    run_id: str
    metrics: Mapping[str, Mapping[str, float]]
    differences: Sequence[Mapping[str, Any]]


@without_telemetry
def compare(
    models: Annotated[
        Sequence[Location],
        Flag(
            "two or more ready presets, URIs or folders, with spaces or commas between",
            "MODEL",
            repeats=True,
            takes_several=True,
        ),
    ],
    *,
    data: Data = None,
    settings: Annotated[Settings, Shortcuts(["parser"])] = None,
    device: Device = "auto",
    score_seen: ScoreSeen = False,
) -> Compared:
    """Score models on the same items, and test each difference."""
    from pipelines import compare as step

    names = [name for text in as_texts(models) for name in _several(text)]
    source, overrides = source_of(data) or "sample", plain_settings(settings)
    comparison = step.compare(names, source, overrides, device or "auto", score_seen)
    return Compared(
        run_id=str(comparison.run_id),
        metrics={scored.model: scored.result.metrics for scored in comparison.results},
        differences=[pair.as_json() for pair in comparison.pairs],
        notes=tuple(comparison.notes),
        text=with_notes(comparison.as_text(), comparison.notes),
        json=comparison.as_json(),
    )


def _several(text: str) -> list[str]:
    """`mlflow run` passes one text. Names may hold spaces, so one counts only before a URI."""
    if Path(text).expanduser().exists():
        return [text]
    return [part.strip() for part in re.split(r",|\s(?=\w+:/)", text) if part.strip()]


COMMAND = Command(compare)
