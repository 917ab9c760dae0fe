"""A reproduction as one MLflow run: starting it, and going on with it after a stop."""

import logging
import os
from pathlib import Path

import mlflow
from mlflow import MlflowClient

from modeling.errors import require
from pipelines import tracking
from pipelines.cloze.trainer import splits_for
from pipelines.trainer import digests_of, inputs_of, require_unchanged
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
    require(
        "cloze" not in plan.sources or bool(plan.sources["cloze"].valid),
        "the cloze table needs labelled cloze items; give them as --valid",
    )
    _check_output(output)
    client = tracking.connect()
    with placement.joined() as workers:
        inputs = _read_data(plan, workers)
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
            require_unchanged(_inputs(plan, name, workers), inputs, run_id)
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


def _read_data(plan: Reproduction, workers: Workers) -> dict[str, dict[str, str]]:
    """For each distinct setting of the data, so that a mistake shows before any training."""
    distinct = {plan.job(name).config.data_settings: name for name in plan.models}
    inputs = {name: _inputs(plan, name, workers) for name in distinct.values()}
    given = {key for found in inputs.values() for key in found}
    for table in plan.tables:
        require(
            any(f"{column.split} data" in given for column in table.columns),
            f"the {table.name} table shows test scores; give --test too, or leave out --valid",
        )
    return inputs


def _inputs(plan: Reproduction, name: str, workers: Workers) -> dict[str, str]:
    job = plan.job(name)
    if plan.models[name].encoders:  # They are yet to be trained, and a trainer would need them.
        return digests_of(splits_for(job.config, job.sources).summary)
    return inputs_of(job.trainer(workers.device))


def _check_output(output: str | None) -> None:
    path = Path(output or ".").expanduser().absolute()
    nearest = next(one for one in (path, *path.parents) if os.path.lexists(one))
    require(
        nearest.is_dir() and os.access(nearest, os.W_OK),
        f"cannot write the tables in {path}; name a folder as --output",
    )
