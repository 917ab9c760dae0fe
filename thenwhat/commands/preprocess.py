"""`thenwhat preprocess`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from pipelines.results import Result
from thenwhat.command import Command, CommandResult, api_function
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


@api_function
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
    from pipelines.disk import require_writable_cache
    from pipelines.runs.initial_model import load_initial_model
    from pipelines.runs.job import plan_job
    from pipelines.runs.workers import choose_workers

    overrides = plain_settings(settings)
    require_writable_cache()
    workers = choose_workers(device or "auto", ray_address)
    with load_initial_model(as_text(preset), None, workers.device) as start, workers.joined():
        sources = sources_of(data, valid, test, score_seen, continued=bool(start.given))
        job = plan_job(as_text(preset), overrides, sources, None, start.name, start.model)
        trainer = job.trainer(workers.device, start.model)
        workers.preprocess(trainer)
    trainer.summary.notes += trainer.config.unused_notes()
    result = Result(trainer.summary)
    json, notes = result.as_json(), tuple(result.data.notes)
    sizes = {f"{split}_items": count for split, count in json["items"].items()} | json["counts"]
    return Preprocessed(
        items=json["items"],
        counts=json["counts"],
        notes=notes,
        text=result_text(result),
        json=json,
        records=[{"name": name, "count": count} for name, count in sizes.items()],
    )


COMMAND = Command(preprocess)
