"""A sweep as one MLflow run: starting it, and going on with it after a stop."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import mlflow
from mlflow import MlflowClient

from modeling.errors import require
from pipelines import tracking
from pipelines.cluster.resources import Share
from pipelines.configuration import flatten
from pipelines.selection import Selected
from pipelines.trainer import inputs_of, require_unchanged
from pipelines.workspace import Workspace
from tuning.board import Board
from tuning.checks import check_plan
from tuning.data import SweepData
from tuning.mirror import Mirror
from tuning.placement import Placement
from tuning.plan import Plan
from tuning.reopening import read_record, reopened
from tuning.runner import Runner
from tuning.schedule import Schedule
from tuning.storage import Storage
from tuning.winner import WINNER, conclude

RECORD = "sweep.json"

log = logging.getLogger(__name__)


def start(plan: Plan, placement: Placement, output: str | None = None) -> Selected:
    _check_output(output)
    configs = check_plan(plan)
    client = tracking.connect()
    with _joined(plan, placement, configs) as (data, share):
        tags = {
            "mlflow.runName": f"tune {plan.space.name}",
            "verb": "tune",
            "task": plan.preset.task,
            "preset": plan.preset.name,
            "space": plan.space.name,
            "regime": data.first.regime,
        }
        with tracking.open_run(tags) as run_id, Workspace(run_id).in_use():
            kept = placement.as_json()
            record = plan.as_json() | {"placement": kept, "inputs": inputs_of(data.first)}
            mlflow.log_dict(record, RECORD)
            facts = asdict(plan.search) | {"search": plan.method, "metric": plan.metric}
            mlflow.log_params(flatten(facts, "sweep."))
            result = _carry_out(client, run_id, data, share, plan.search.minutes, output)
    Workspace(run_id).remove()
    return result


def resume(
    run_id: str, placement: Placement, minutes: float | None = None, output: str | None = None
) -> Selected:
    """Go on in the same run. Trials that ended stay as they are, and the time limit starts anew."""
    _check_output(output)
    require(minutes is None or minutes > 0, "minutes must be above 0")
    client = tracking.connect(must_exist=True)
    record = read_record(client, run_id, "tune", "sweep")
    plan, placement = Plan.from_json(record), placement.over(record["placement"])
    with reopened(client, run_id), _joined(plan, placement, check_plan(plan)) as (data, share):
        require_unchanged(inputs_of(data.first), record["inputs"], run_id)
        result = _carry_out(client, run_id, data, share, minutes or plan.search.minutes, output)
    Workspace(run_id).remove()
    return result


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
    output: str | None,
) -> Selected:
    plan, mirror = data.plan, Mirror(client, run_id)
    log.info("Sweep %s. If it is stopped, go on with --resume %s", run_id, run_id)
    storage = Storage(plan.storage or str(Workspace(run_id).folder), f"sweep-{run_id}")
    trials = mirror.read()
    # Once a winner is named it may have been tested, so no later trial may overtake it.
    if WINNER not in mirror.parent.data.tags:
        schedule = Schedule(plan, data.first_rung, trials)
        Runner(schedule, data, mirror, storage, share, Board(schedule)).run(minutes)
        trials = schedule.trials
    return conclude([trial for trial in trials if trial.run_id], data, storage, run_id, output)


def _check_output(output: str | None) -> None:
    path = Path(output or "best.yaml").expanduser().absolute()
    require(
        os.access(path.parent, os.W_OK) and not path.is_dir(),
        f"cannot write the best preset in {path.parent}; name a file as --output",
    )
