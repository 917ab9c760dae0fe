"""`thenwhat.train`, and its result."""

from collections.abc import Mapping
from dataclasses import dataclass

from thenwhat.environment import turn_telemetry_off
from thenwhat.locations import Location, Locations, as_text, as_texts, plain_settings


@dataclass(frozen=True, kw_only=True)
class Trained:
    """`metrics` are named as in MLflow. `notes` say what to know before trusting them."""

    model_uri: str
    run_id: str
    regime: str | None
    metrics: Mapping[str, float]
    notes: tuple[str, ...]


def train(
    preset: Location | None = None,
    *,
    data: Locations | None = None,
    valid: Locations | None = None,
    test: Locations | None = None,
    name: str | None = None,
    settings: Mapping[str, object] | None = None,
    init_from: Location | None = None,
    bundle: bool = False,
    seeds: int | None = None,
    device: str = "auto",
    ray_address: str | None = None,
    score_seen: bool = False,
) -> Trained:
    """Train a model in an MLflow run, score it and register it, as `thenwhat train` does.

    Each argument is the flag of that name. `settings` override the preset's, as in
    `{"seed": 1, "training.epochs": 3}`. If an MLflow run is active, the new one is its child.
    """
    turn_telemetry_off()
    from pipelines import train as step
    from pipelines.job import start_of
    from pipelines.sources import Sources

    continued = bool(start_of(as_text(preset), as_text(init_from)))
    result = step.train(
        as_text(preset),
        plain_settings(settings),
        Sources.of(as_texts(data), as_texts(valid), as_texts(test), score_seen, continued),
        name,
        as_text(init_from),
        device,
        bundle=bundle,
        seeds=seeds,
        ray_address=ray_address,
    )
    assert result.model_uri and result.run_id
    return Trained(
        model_uri=result.model_uri,
        run_id=result.run_id,
        regime=result.regime and str(result.regime),
        metrics=result.metrics,
        notes=tuple(result.data.notes),
    )
