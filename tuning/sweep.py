"""A sweep as one MLflow run: starting it, and going on with it after a stop."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import mlflow
from mlflow import MlflowClient

from modeling.errors import UserError, require
from pipelines import outputs, tracking
from pipelines.cluster.resources import Share
from pipelines.configuration import flatten, settings_of
from pipelines.selection import Selected
from pipelines.trainer import inputs_of, require_unchanged
from pipelines.workspace import Workspace
from tuning.agenda import Agenda
from tuning.aliases import resolve_aliases
from tuning.board import Board
from tuning.checks import check_plan
from tuning.data import SweepData
from tuning.mirror import Mirror
from tuning.output import Output
from tuning.parent import open_parent, read_record
from tuning.placement import Placement
from tuning.plan import Plan
from tuning.runner import Runner
from tuning.schedule import Schedule
from tuning.storage import Storage
from tuning.trials import Outcome
from tuning.winner import WINNER, choose_winner, publish_winner

NOUN = "sweep"


def start(
    plan: Plan, placement: Placement, output: str | None = None, overwrite: bool = False
) -> Selected:
    target = Output.of(output, overwrite)
    _preset_path(plan, target)
    configs = check_plan(plan)
    client = tracking.connect()
    if versions := resolve_aliases(map(settings_of, configs)):
        plan = replace(plan, versions=versions)
        configs = check_plan(plan)
    with _joined(plan, placement, configs) as (data, share):
        tags = {
            "mlflow.runName": f"tune {plan.space.name}",
            "verb": "tune",
            "task": plan.preset.task,
            "preset": plan.preset.name,
            "space": plan.space.name,
            "regime": data.first.regime,
        }
        record = plan.as_json() | {
            "placement": placement.as_json(),
            "inputs": inputs_of(data.first),
            "output": asdict(target),
        }
        with open_parent(client, NOUN, record, tags) as run_id:
            facts = asdict(plan.search) | {"search": plan.method, "metric": plan.metric}
            mlflow.log_params(flatten(facts, "sweep."))
            return _carry_out(client, run_id, data, share, plan.search.minutes, target)


def resume(
    run_id: str,
    placement: Placement,
    minutes: float | None = None,
    output: str | None = None,
    overwrite: bool = False,
) -> Selected:
    """Go on in the same run. Trials that ended stay as they are, and the time limit starts anew."""
    require(minutes is None or minutes > 0, "minutes must be above 0")
    client = tracking.connect(must_exist=True)
    record = read_record(client, run_id, "tune", NOUN)
    plan, placement = Plan.from_json(record), placement.over(record["placement"])
    target = Output.of(output, overwrite).over(record["output"])
    _preset_path(plan, target, run_id)
    with _joined(plan, placement, check_plan(plan)) as (data, share):
        require_unchanged(inputs_of(data.first), record["inputs"], run_id)
        with open_parent(client, NOUN, record | {"output": asdict(target)}, {}, run_id):
            return _carry_out(client, run_id, data, share, minutes or plan.search.minutes, target)


@contextmanager
def _joined(
    plan: Plan, placement: Placement, configs: list[Any]
) -> Iterator[tuple[SweepData, Share]]:
    with placement.joined() as workers:
        yield SweepData(plan, workers, configs), placement.share(plan.trials)


def _carry_out(
    client: MlflowClient,
    run_id: str,
    data: SweepData,
    share: Share,
    minutes: float | None,
    output: Output,
) -> Selected:
    plan, mirror = data.plan, Mirror(client, run_id)
    storage = Storage(plan.storage or str(Workspace(run_id).folder), f"sweep-{run_id}")
    trials = mirror.read()
    # Once a winner is named it may have been tested, so no later trial may overtake it.
    if named := mirror.parent.data.tags.get(WINNER):
        winner = next((trial for trial in trials if trial.name == named), None)
        if not winner:
            raise UserError(f"the run of the best trial, {named}, is deleted; restore it in MLflow")
    else:
        schedule = Schedule(plan, data.first_rung, trials)
        Runner(schedule, data, mirror, storage, share, Board(schedule)).run(minutes)
        trials = [trial for trial in schedule.trials if trial.run_id]
        winner = choose_winner(plan, trials, run_id)
        mlflow.set_tag(WINNER, winner.name)
    # The other finished trials count by their recorded scores, and need no checkpoint.
    if winner.outcome != Outcome.FINISHED or not storage.check_checkpoint(winner):
        winner.outcome = Outcome.STOPPED
        agenda = Agenda(plan, [winner])
        Runner(agenda, data, mirror, storage, share, Board(agenda)).run(None)
        require(
            not winner.error,
            f"the best trial, {winner.name}, could not be trained again, because: {winner.error}. "
            f"{tracking.resume_hint(run_id)} tries once more",
        )
    return publish_winner(winner, trials, data, storage, run_id, _preset_path(plan, output, run_id))


def _preset_path(plan: Plan, output: Output, run_id: str = "RUN") -> Path:
    """Where the winner's preset goes, or a refusal if that would lose a file."""
    path = output.path or f"best-{plan.space.name}-{run_id[:8]}.yaml"
    inputs = plan.sources.train, plan.sources.valid, plan.sources.test, plan.preset.name
    return outputs.check_file(path, outputs.BEST_PRESET, inputs, output.overwrite)
