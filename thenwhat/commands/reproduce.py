"""`thenwhat reproduce`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from modeling.errors import require
from thenwhat.command import Command, CommandResult, api_function
from thenwhat.display import with_notes
from thenwhat.flags import (
    CpusPerTrial,
    Data,
    Device,
    Flag,
    GpusPerTrial,
    OutputFile,
    Overwrite,
    RayAddress,
    Resume,
    ScoreSeen,
    Settings,
    Shortcuts,
    Storage,
    TestData,
    ValidData,
    as_text,
    as_texts,
    plain_settings,
    refuse_with_resume,
    source_of,
    sources_of,
)
from thenwhat.packages import require_own_package


@dataclass(frozen=True, kw_only=True)
class Reproduced(CommandResult):
    """The folder with the tables, their figures as MLflow names them, and each claim's verdict."""

    run_id: str
    output: Path
    metrics: Mapping[str, float]
    verdicts: Mapping[str, str]


@api_function
def reproduce(
    table: Annotated[
        str | Sequence[str] | None,
        Flag("cloze, text, events or context; or several of the last three", repeats=True),
    ] = None,
    *,
    budget: Annotated[
        str | None, Flag("smoke, cpu or paper (default: smoke on the sample, and else cpu)")
    ] = None,
    data: Data = None,
    valid: Annotated[
        ValidData,
        Flag("the cloze table needs labelled items; the others hold out from --data", repeats=True),
    ] = None,
    test: TestData = None,
    encoder_data: Annotated[
        Data,
        Flag("text for the cloze table's skip-thought encoders (default: --data)", repeats=True),
    ] = None,
    settings: Annotated[Settings, Shortcuts(["seed", "language", "parser"])] = None,
    seeds: Annotated[
        int | None,
        Flag("trainings of each row (default: 3 for cloze beyond smoke, and else 1)", "N"),
    ] = None,
    resume: Resume = None,
    output: Annotated[
        OutputFile, Flag("the folder for the tables (default: reproduce-TABLE-RUN)")
    ] = None,
    overwrite: Overwrite = False,
    device: Device = None,
    ray_address: RayAddress = None,
    gpus_per_trial: GpusPerTrial = None,
    cpus_per_trial: CpusPerTrial = None,
    storage: Storage = None,
    score_seen: ScoreSeen = False,
) -> Reproduced:
    """Train and score every row of a paper's table, and judge the paper's claims."""
    require(bool(table or resume), "give --table: cloze, text, events or context")
    require_own_package("tuning")
    from tuning.reproduce import run
    from tuning.reproduce.plan import plan_reproduction
    from tuning.trials.driver import ClusterOptions
    from tuning.trials.parent import OutputTarget, ParentRun

    options = ClusterOptions(ray_address, device, gpus_per_trial, cpus_per_trial)
    parent = ParentRun("reproduction", options, OutputTarget.of(as_text(output), overwrite))
    if resume:
        refuse_with_resume(
            settings,
            table=table,
            budget=budget,
            data=data,
            valid=valid,
            test=test,
            encoder_data=encoder_data,
            seeds=seeds,
            storage=storage,
            score_seen=score_seen,
        )
        result = run.resume(parent.resuming(resume))
    else:
        plan = plan_reproduction(
            ",".join(as_texts(table)),
            budget,
            plain_settings(settings),
            sources_of(data, valid, test, score_seen),
            source_of(encoder_data),
            seeds,
            as_text(storage),
        )
        result = run.start(plan, parent)
    return Reproduced(
        run_id=result.run_id,
        output=result.output,
        metrics=result.metrics,
        verdicts=result.verdicts,
        notes=tuple(result.notes),
        text=with_notes(result.as_text(), result.notes),
        json=(json := result.as_json()),
        records=json["figures"],
    )


COMMAND = Command(reproduce)
