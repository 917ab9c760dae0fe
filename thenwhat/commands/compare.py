"""`thenwhat compare`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from modeling.errors import require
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
    import mlflow

    from pipelines import tracking
    from pipelines.runs.comparison import score_on_shared_items
    from pipelines.store.versions import pin_version

    given = [name for text in as_texts(models) for name in _several(text)]
    source, overrides = source_of(data) or "sample", plain_settings(settings)
    require(len(set(given)) == len(given) > 1, "--models takes two or more different models")
    tracking.connect()  # Before the slow part, which a bad store would waste.
    pinned = [pin_version(model) for model in given]
    comparison = score_on_shared_items(
        pinned, source, overrides, device or "auto", "test", score_seen
    )
    pairs = zip(given, pinned, strict=True)
    comparison.notes += [f"{alias} is {model}." for alias, model in pairs if alias != model]
    name = f"compare {', '.join(model.removeprefix('models:/') for model in pinned)}"
    tags = {"verb": "compare", "models": ", ".join(pinned), "mlflow.runName": name[:200]}
    with tracking.open_run(tags) as run_id:
        mlflow.log_params({f"config.{key}": value for key, value in overrides.items()})
        comparison.log(run_id)
        tracking.describe_run(comparison.notes, comparison.as_text())
    return Compared(
        run_id=run_id,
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
