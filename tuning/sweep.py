"""A sweep as one MLflow run: starting it, and going on with it after a stop."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import mlflow
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from modeling.errors import UserError, require
from pipelines import tracking
from pipelines.cluster.connection import OWN, connect
from pipelines.cluster.resources import Share, choose_share, live_nodes
from pipelines.configuration import flatten
from pipelines.selection import Selected
from pipelines.trainer import inputs_of, require_unchanged
from pipelines.workers import OnCluster, ThisProcess, cluster_address
from pipelines.workspace import Workspace
from tuning.board import Board
from tuning.checks import check_plan
from tuning.data import SweepData
from tuning.mirror import Mirror
from tuning.plan import Plan
from tuning.runner import Runner
from tuning.schedule import Schedule
from tuning.storage import Storage
from tuning.winner import WINNER, conclude

RECORD = "sweep.json"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Placement:
    """Where trials run. A resumed sweep keeps what is not given anew, except for the address."""

    ray_address: str | None = None
    device: str | None = None
    gpus: float | None = None
    cpus: float | None = None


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
            kept = asdict(replace(placement, ray_address=None))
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
    run = tracking.find_run(client, run_id)
    require(run.data.tags.get("verb") == "tune", f"run {run_id} is no sweep's parent run")
    require(run.info.status != "FINISHED", f"sweep {run_id} has finished")
    try:
        record = mlflow.artifacts.load_dict(f"{run.info.artifact_uri}/{RECORD}")
    except (MlflowException, OSError) as error:
        raise UserError(
            f"cannot read {RECORD} of sweep {run_id} ({error}); resume where its artifacts can "
            "be reached, or start a new sweep"
        ) from error
    plan = Plan.from_json(record)
    given = {key: value for key, value in asdict(placement).items() if value is not None}
    placement = Placement(**record["placement"] | given)
    if launched := os.environ.pop("MLFLOW_RUN_ID", None):  # `mlflow run` has started one too.
        client.set_tag(launched, "resumes", run_id)
    with (
        Workspace(run_id).in_use(),
        tracking.open_run({}, again=run_id),
    ):
        Mirror(client, run_id, plan).settle()
        with _joined(plan, placement, check_plan(plan)) as (data, share):
            require_unchanged(data.first, record["inputs"], run_id)
            minutes = minutes or plan.search.minutes
            result = _carry_out(client, run_id, data, share, minutes, output)
    Workspace(run_id).remove()
    return result


@contextmanager
def _joined(
    plan: Plan, placement: Placement, configs: list[Any]
) -> Iterator[tuple[SweepData, Share]]:
    address, device = cluster_address(placement.ray_address) or OWN, placement.device or "auto"
    cluster = OnCluster(address, "cpu" if placement.gpus == 0 else device)
    with connect(address):
        nodes, trials = list(live_nodes().values()), plan.points * plan.seeds
        share = choose_share(nodes, trials, device, placement.gpus, placement.cpus)
        workers = ThisProcess(cluster.device) if address == OWN else cluster
        yield SweepData(plan, workers, configs), share


def _carry_out(
    client: MlflowClient,
    run_id: str,
    data: SweepData,
    share: Share,
    minutes: float | None,
    output: str | None,
) -> Selected:
    plan, mirror = data.plan, Mirror(client, run_id, data.plan)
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
