"""A reproduction as one MLflow run: starting it, and going on with it after a stop."""

import logging
import os
from pathlib import Path

import mlflow
from mlflow import MlflowClient

from modeling.errors import require
from pipelines import tracking
from pipelines.trainer import Trainer, inputs_of, require_unchanged
from pipelines.workers import Workers
from pipelines.workspace import Workspace
from tuning.placement import Placement
from tuning.reopening import read_record, reopened
from tuning.reproduce.conclusion import Conclusion, conclude
from tuning.reproduce.filling import Filling
from tuning.reproduce.plan import Reproduction

NOUN = "reproduction"

log = logging.getLogger(__name__)


def start(plan: Reproduction, placement: Placement, output: str | None = None) -> Conclusion:
    _check_output(output)
    client = tracking.connect()
    with placement.joined() as workers:
        inputs = {name: inputs_of(one) for name, one in _read_data(plan, workers).items()}
        tags = {
            "mlflow.runName": f"reproduce {plan.name}",
            "verb": "reproduce",
            "task": plan.tables[0].task,
            "table": plan.name,
            "budget": plan.budget,
        }
        with tracking.open_run(tags) as run_id, Workspace(run_id).in_use():
            record = plan.as_json() | {"placement": placement.as_json(), "inputs": inputs}
            mlflow.log_dict(record, f"{NOUN}.json")
            mlflow.log_params({f"config.{key}": value for key, value in plan.settings.items()})
            conclusion = _carry_out(plan, client, run_id, workers, placement, output)
    Workspace(run_id).remove()
    return conclusion


def resume(run_id: str, placement: Placement, output: str | None = None) -> Conclusion:
    """Go on in the same run, from the rows that are scored and the networks that are trained."""
    _check_output(output)
    client = tracking.connect(must_exist=True)
    record = read_record(client, run_id, "reproduce", NOUN)
    plan, placement = Reproduction.from_json(record), placement.over(record["placement"])
    with reopened(client, run_id), placement.joined() as workers:
        for name, inputs in record["inputs"].items():
            require_unchanged(plan.job(name).trainer(workers.device), inputs, run_id)
        conclusion = _carry_out(plan, client, run_id, workers, placement, output)
    Workspace(run_id).remove()
    return conclusion


def _carry_out(
    plan: Reproduction,
    client: MlflowClient,
    run_id: str,
    workers: Workers,
    placement: Placement,
    output: str | None,
) -> Conclusion:
    log.info("Run %s. If it is stopped, go on with --resume %s", run_id, run_id)
    filling = Filling(plan, client, run_id, workers, placement)
    filling.fill()
    return conclude(plan, filling.scored, filling.failures, run_id, output)


def _read_data(plan: Reproduction, workers: Workers) -> dict[str, Trainer]:
    """A model for each distinct setting of the data, so that a mistake shows before any training.

    Those whose encoder is yet to be trained must wait for it.
    """
    jobs = [plan.job(name) for name, model in plan.models.items() if not model.encoders]
    distinct = {job.config.data_settings: job for job in jobs}
    trainers = {job.name: job.trainer(workers.device) for job in distinct.values()}
    splits = {split for trainer in trainers.values() for split in trainer.summary.datasets}
    for table in plan.tables:
        require(
            any(column.split in splits for column in table.columns),
            f"the {table.name} table shows test scores; give --test too, or leave out --valid",
        )
    return trainers


def _check_output(output: str | None) -> None:
    path = Path(output or ".").expanduser().absolute()
    nearest = next(one for one in (path, *path.parents) if os.path.lexists(one))
    require(
        nearest.is_dir() and os.access(nearest, os.W_OK),
        f"cannot write the tables in {path}; name a folder as --output",
    )
