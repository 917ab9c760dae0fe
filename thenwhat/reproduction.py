"""`thenwhat.reproduce`, and its result."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from modeling.errors import require
from thenwhat.environment import turn_telemetry_off
from thenwhat.locations import Location, Locations, as_text, as_texts, plain_settings


@dataclass(frozen=True, kw_only=True)
class Reproduced:
    """`metrics` are named as in MLflow, and `verdicts` by table and claim."""

    run_id: str
    output: Path
    metrics: Mapping[str, float]
    verdicts: Mapping[str, str]
    notes: tuple[str, ...]


def reproduce(
    table: str | None = None,
    *,
    budget: str | None = None,
    data: Locations | None = None,
    valid: Locations | None = None,
    test: Locations | None = None,
    encoder_data: Locations | None = None,
    settings: Mapping[str, object] | None = None,
    seeds: int | None = None,
    resume: str | None = None,
    output: Location | None = None,
    overwrite: bool = False,
    device: str | None = None,
    ray_address: str | None = None,
    gpus_per_trial: float | None = None,
    cpus_per_trial: float | None = None,
    storage: Location | None = None,
    score_seen: bool = False,
) -> Reproduced:
    """Train and score a paper's table and judge its claims, as `thenwhat reproduce` does.

    Each argument is the flag of that name. `settings` hold for every row, as in `{"seed": 1}`.
    """
    turn_telemetry_off()
    from pipelines.sources import Sources
    from tuning.placement import Placement
    from tuning.reproduce import run
    from tuning.reproduce.plan import plan_reproduction

    placement = Placement(ray_address, device, gpus_per_trial, cpus_per_trial)
    if resume:
        decided = table, budget, data, valid, test, encoder_data, settings, seeds, storage
        require(
            not any((*decided, score_seen)),
            "resume takes the table, data and settings from the stopped run",
        )
        conclusion = run.resume(resume, placement, as_text(output), overwrite)
    else:
        require(isinstance(table, str), "name a table: cloze, text, events or context")
        plan = plan_reproduction(
            str(table),
            budget,
            plain_settings(settings),
            Sources.of(as_texts(data), as_texts(valid), as_texts(test), score_seen),
            as_texts(encoder_data),
            seeds,
            as_text(storage),
        )
        conclusion = run.start(plan, placement, as_text(output), overwrite)
    return Reproduced(
        run_id=conclusion.run_id,
        output=conclusion.output,
        metrics=conclusion.metrics,
        verdicts=conclusion.verdicts,
        notes=tuple(conclusion.notes),
    )
