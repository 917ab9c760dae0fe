"""A sweep as one MLflow run: its trials, then the best of them tested once and registered."""

import json
import logging
import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import mlflow
import yaml
from mlflow import MlflowClient

from modeling.errors import UserError, require
from modeling.metrics.intervals import direction
from pipelines import tracking
from pipelines.cluster.connection import OWN, connect
from pipelines.cluster.resources import Share, choose_share, live_nodes, slots
from pipelines.configuration import flatten, settings_of
from pipelines.publish import publish, score_best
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
from tuning.summary import leaderboard, log_summary
from tuning.trials import Outcome, Point, points_of, ranked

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
    record = json.loads(mlflow.artifacts.load_text(f"{run.info.artifact_uri}/{RECORD}"))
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
    storage.check([name for name, node in live_nodes().items() if share.slots(node)])
    data.shared(data.first_config)
    schedule = Schedule(plan, data.first_rung, mirror.read())
    log.info("Up to %d trials, %d at a time.", plan.points * plan.seeds, slots(share))
    started = time.perf_counter()
    try:
        with (board := Board(schedule)).showing():
            Runner(schedule, data, mirror, storage, share, board).run(minutes)
    finally:
        mirror.settle()
    mlflow.log_metric("time/trials_seconds", time.perf_counter() - started)

    begun = [trial for trial in schedule.trials if trial.run_id]
    points = ranked(points_of(begun, plan.seeds, plan.metric), plan.metric)
    if not points or points[0].outcome != Outcome.FINISHED:
        raise UserError(_why_none(points, run_id))
    log_summary(plan, points, data.first_rung)
    return _publish_best(data, points, storage, run_id, output)


def _publish_best(
    data: SweepData, points: list[Point], storage: Storage, run_id: str, output: str | None
) -> Selected:
    plan, metric = data.plan, data.plan.metric
    trial = max(points[0].trials, key=lambda one: direction(metric) * one.metrics[metric])
    job = plan.job(plan.config(trial.values, trial.repeat))
    trainer = job.trainer(data.workers.device)
    data.workers.preprocess(trainer)
    job = replace(job, settings=settings_of(trainer.config))
    tracking.log_settings(job.task, job.settings)
    tracking.log_datasets(trainer.summary)
    path = Path(output or f"best-{plan.space.name}-{run_id[:8]}.yaml").expanduser().absolute()
    header = {"task": job.task, "description": f"Trial {trial.name} of sweep {run_id}"}
    path.write_text(yaml.safe_dump(header | job.settings, sort_keys=False), encoding="utf-8")

    with storage.fetched(str(trial.checkpoint)) as folder:
        best, scored = score_best(trainer, folder, run_id)
    scored.tags |= {"best_trial": trial.name, "best_run": str(trial.run_id)}
    scored.data.notes += _notes(plan, points, trial.name)
    counts = Counter(one.outcome for point in points for one in point.trials)
    ends = (Outcome.FINISHED, Outcome.PRUNED, Outcome.FAILED, Outcome.STOPPED)
    result = Selected(
        **vars(scored),
        rows=leaderboard(plan, points),
        rows_name="leaderboard",
        more_metrics={f"trials/{outcome}": counts[outcome] for outcome in ends},
        preset=str(path),
    )
    publish(job, best, result)
    return result


def _notes(plan: Plan, points: list[Point], best: str) -> list[str]:
    notes = [
        f"The registered model is that of trial {best}. It was picked on validation from "
        f"{len(points)} points, so its validation scores lean high."
    ]
    if plan.method == "grid" and len(points) < plan.grid_size:
        notes.append(f"The limits left out {plan.grid_size - len(points):,} of the grid's points.")
    if plan.seeds < plan.search.seeds:
        notes.append(f"The limit on trials left {plan.seeds} of the {plan.search.seeds} seeds.")
    if pinned := [one.name for one in plan.space.dimensions if one not in plan.dimensions]:
        notes.append(f"The command line set {', '.join(pinned)}, so that was not searched.")
    return notes


def _why_none(points: list[Point], run_id: str) -> str:
    trials = [trial for point in points for trial in point.trials]
    errors = Counter(trial.error for trial in trials if trial.error)
    if not errors or any(point.outcome == Outcome.STOPPED for point in points):
        return f"no point finished in time; go on with --resume {run_id} --minutes N"
    ((cause, count),) = errors.most_common(1)
    return f"no point finished; {count} of {len(trials)} trials failed because: {cause}"


def _check_output(output: str | None) -> None:
    path = Path(output or "best.yaml").expanduser().absolute()
    require(
        os.access(path.parent, os.W_OK) and not path.is_dir(),
        f"cannot write the best preset in {path.parent}; name a file as --output",
    )
