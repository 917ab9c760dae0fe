"""The parent run of a sweep or a reproduction: opening it, and reopening it after a stop."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import mlflow
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from modeling.errors import UserError, require
from pipelines import tracking
from pipelines.tracking.store import request_limits
from pipelines.workspace import Workspace
from tuning.mirror import Mirror

log = logging.getLogger(__name__)


def read_record(client: MlflowClient, run_id: str, verb: str, noun: str) -> dict[str, Any]:
    """`verb` started the run, which is a `noun`, and keeps its record in NOUN.json."""
    run = tracking.find_run(client, run_id)
    require(run.data.tags.get("verb") == verb, f"run {run_id} is no {noun}'s parent run")
    require(run.info.status != "FINISHED", f"{noun} {run_id} has finished")
    with Workspace(run_id).in_use():  # Refuse a live run before the slow start.
        pass
    try:
        record = mlflow.artifacts.load_dict(f"{run.info.artifact_uri}/{noun}.json")
    except (MlflowException, OSError) as error:
        raise UserError(
            f"cannot read {noun}.json of {noun} {run_id} ({error}); resume where its artifacts can "
            f"be reached, or start a new {noun}"
        ) from error
    return {"output": {}} | record  # Version 1 kept none.


@contextmanager
def open_parent(
    client: MlflowClient,
    noun: str,
    record: dict[str, Any],
    tags: Mapping[str, str | None],
    again: str | None = None,
) -> Iterator[str]:
    """Open a run that holds `record`, or reopen `again`. No child stays open after it."""
    if again and (launched := os.environ.pop("MLFLOW_RUN_ID", None)):  # `mlflow run` started it.
        client.set_tag(launched, "resumes", again)
    with ExitStack() as stack:
        if again:  # First, so that the loser of two resumes does not close the winner's run.
            stack.enter_context(Workspace(again).in_use())
        run_id = stack.enter_context(tracking.open_run(tags, again))
        if not again:
            stack.enter_context(Workspace(run_id).in_use())
        mlflow.log_dict(record, f"{noun}.json")
        log.info("If the %s is stopped, go on with %s", noun, tracking.resume_hint(run_id))
        mirror = Mirror(client, run_id)
        if again:
            mirror.settle()
        try:
            yield run_id
        except BaseException:
            # The store may be what failed, and a stop must not wait for it. A resume settles too.
            with suppress(MlflowException), request_limits(0, 3):
                mirror.settle()
            raise
    Workspace(run_id).remove()
