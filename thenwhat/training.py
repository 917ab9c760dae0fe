"""`thenwhat.train`, and its result."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from modeling.errors import require
from thenwhat.environment import turn_telemetry_off

Location = str | os.PathLike[str]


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
    data: Location | None = None,
    valid: Location | None = None,
    test: Location | None = None,
    name: str | None = None,
    settings: Mapping[str, object] | None = None,
    init_from: Location | None = None,
    bundle: bool = False,
    seeds: int = 1,
    device: str = "auto",
    ray_address: str | None = None,
) -> Trained:
    """Train a model in an MLflow run, score it and register it, as `thenwhat train` does.

    Each argument is the flag of that name. `settings` override the preset's, as in
    `{"seed": 1, "training.epochs": 3}`. If an MLflow run is active, the new one is its child.
    """
    turn_telemetry_off()
    from pipelines import train as step
    from pipelines.configuration import flatten
    from pipelines.sources import Sources

    result = step.train(
        _text(preset),
        {key: _plain(value) for key, value in flatten(settings or {}).items()},
        Sources.of(_text(data), _text(valid), _text(test)),
        name,
        _text(init_from),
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


def _plain(setting: object) -> object:
    return os.fspath(setting) if isinstance(setting, os.PathLike) else setting


def _text(location: Location | None) -> str | None:
    require(
        isinstance(location, str | os.PathLike | None),
        f"expected a name or a path, not {location!r:.60}; for several files, use a glob",
    )
    return None if location is None else os.fspath(location)
