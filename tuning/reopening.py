"""Going on in a stopped parent run, from the record that it logged at its start."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import mlflow
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from modeling.errors import UserError, require
from pipelines import tracking
from pipelines.workspace import Workspace
from tuning.mirror import Mirror


def read_record(client: MlflowClient, run_id: str, verb: str, noun: str) -> dict[str, Any]:
    """`verb` started the run, which is a `noun`, and keeps its record in NOUN.json."""
    run = tracking.find_run(client, run_id)
    require(run.data.tags.get("verb") == verb, f"run {run_id} is no {noun}'s parent run")
    require(run.info.status != "FINISHED", f"{noun} {run_id} has finished")
    try:
        return mlflow.artifacts.load_dict(f"{run.info.artifact_uri}/{noun}.json")
    except (MlflowException, OSError) as error:
        raise UserError(
            f"cannot read {noun}.json of {noun} {run_id} ({error}); resume where its artifacts can "
            f"be reached, or start a new {noun}"
        ) from error


@contextmanager
def reopened(client: MlflowClient, run_id: str) -> Iterator[None]:
    if launched := os.environ.pop("MLFLOW_RUN_ID", None):  # `mlflow run` has started one too.
        client.set_tag(launched, "resumes", run_id)
    with Workspace(run_id).in_use(), tracking.open_run({}, again=run_id):
        Mirror(client, run_id).settle()
        yield
