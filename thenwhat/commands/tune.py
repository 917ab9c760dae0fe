"""`thenwhat tune`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from modeling.errors import require
from thenwhat.command import Command, api_function
from thenwhat.commands.train import Trained
from thenwhat.flags import (
    Bundle,
    CpusPerTrial,
    Data,
    Device,
    Flag,
    GpusPerTrial,
    Location,
    OutputFile,
    Overwrite,
    PresetName,
    RayAddress,
    RegisteredName,
    Resume,
    ScoreSeen,
    Settings,
    Shortcuts,
    Storage,
    TestData,
    ValidData,
    as_text,
    plain_settings,
    refuse_with_resume,
    sources_of,
)
from thenwhat.packages import require_own_package


@dataclass(frozen=True, kw_only=True)
class Tuned(Trained):
    """A sweep's winner, with the points that were tried and the preset that repeats it."""

    leaderboard: Sequence[Mapping[str, Any]]
    preset: Path


@api_function
def tune(
    space: Annotated[
        Location | None, Flag("a search space from `thenwhat presets`, or a YAML file")
    ] = None,
    *,
    preset: Annotated[PresetName, Flag("the preset to vary (default: the space's)")] = None,
    data: Data = None,
    valid: ValidData = None,
    test: TestData = None,
    name: RegisteredName = None,
    settings: Annotated[Settings, Shortcuts(["seed", "recipe", "language", "parser"])] = None,
    seeds: Annotated[
        int | None, Flag("trainings of each point, which all count as trials", "N")
    ] = None,
    trials: Annotated[int | None, Flag("the most trainings to run", "N")] = None,
    minutes: Annotated[float | None, Flag("stop the sweep after so long")] = None,
    resume: Resume = None,
    bundle: Bundle = False,
    output: Annotated[
        OutputFile, Flag("where to write the best preset (default: best-SPACE-RUN.yaml)")
    ] = None,
    overwrite: Overwrite = False,
    device: Device = None,
    ray_address: RayAddress = None,
    gpus_per_trial: GpusPerTrial = None,
    cpus_per_trial: CpusPerTrial = None,
    storage: Storage = None,
    score_seen: ScoreSeen = False,
) -> Tuned:
    """Search a space of settings with Ray Tune, and register the best model."""
    require(
        bool(space or resume),
        "give --space, a YAML file or one of those that `thenwhat presets` lists",
    )
    require_own_package("tuning")
    from tuning.sweep import run
    from tuning.sweep.plan import plan_sweep
    from tuning.trials.driver import ClusterOptions
    from tuning.trials.parent import OutputTarget, ParentRun

    options = ClusterOptions(ray_address, device, gpus_per_trial, cpus_per_trial)
    parent = ParentRun("sweep", options, OutputTarget.of(as_text(output), overwrite))
    if resume:
        refuse_with_resume(
            settings,
            space=space,
            preset=preset,
            data=data,
            valid=valid,
            test=test,
            name=name,
            seeds=seeds,
            trials=trials,
            bundle=bundle,
            storage=storage,
            score_seen=score_seen,
        )
        result = run.resume(parent.resuming(resume), minutes)
    else:
        limits = {"trials": trials, "minutes": minutes, "seeds": seeds}
        plan = plan_sweep(
            str(as_text(space)),
            as_text(preset),
            plain_settings(settings),
            {key: limit for key, limit in limits.items() if limit is not None},
            sources_of(data, valid, test, score_seen),
            name,
            bundle,
            as_text(storage),
        )
        result = run.start(plan, parent)
    best = Path(str(result.preset))
    return Tuned.of(result, leaderboard=result.rows, records=result.rows, preset=best)


COMMAND = Command(tune)
