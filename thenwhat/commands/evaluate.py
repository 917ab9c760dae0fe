"""`thenwhat evaluate`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from thenwhat.command import Command, CommandResult, without_telemetry
from thenwhat.display import result_text
from thenwhat.flags import (
    Data,
    Device,
    ModelName,
    ScoreSeen,
    Settings,
    Shortcuts,
    as_text,
    plain_settings,
    source_of,
)


@dataclass(frozen=True, kw_only=True)
class Evaluated(CommandResult):
    """A model's scores, as MLflow names them."""

    run_id: str
    regime: str | None
    metrics: Mapping[str, float]


@without_telemetry
def evaluate(
    model: ModelName,
    *,
    data: Data = None,
    settings: Annotated[Settings, Shortcuts(["parser"])] = None,
    device: Device = "auto",
    score_seen: ScoreSeen = False,
) -> Evaluated:
    """Score a model on data."""
    from pipelines import evaluate as step

    source, overrides = source_of(data) or "sample", plain_settings(settings)
    result = step.evaluate(str(as_text(model)), source, overrides, device or "auto", score_seen)
    return Evaluated(
        run_id=str(result.run_id),
        regime=result.regime and str(result.regime),
        metrics=result.metrics,
        notes=tuple(result.data.notes),
        text=result_text(result),
        json=result.as_json(),
    )


COMMAND = Command(evaluate)
