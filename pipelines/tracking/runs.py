"""Opening, closing and finding MLflow runs."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import mlflow
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from modeling.errors import UserError
from modeling.redaction import redact
from pipelines.disk import disk_fault
from pipelines.tracking.interrupts import stops_between_transactions
from pipelines.tracking.launcher import RUN_NAME, has_generated_name
from pipelines.tracking.links import run_url
from pipelines.tracking.local import database_file
from pipelines.tracking.outcome import MESSAGE, OUTCOME, Outcome, OutcomeName
from pipelines.tracking.store import best_effort, connect, explain, is_unreachable, request_limits

PARENT = "mlflow.parentRunId"
SYSTEM_METRICS_SECONDS = 5
RETRIES = 3  # With MLflow's back-off, about 15 seconds: enough for a server to restart.

log = logging.getLogger(__name__)

_declared: dict[str, Outcome] = {}  # By the id of an open run.


@contextmanager
def open_run(tags: Mapping[str, str | None], again: str | None = None) -> Iterator[str]:
    """Start a run, or join the one that `mlflow run` started, and end it with its true outcome.

    Inside another run, it is that run's child. `again` is the id of a run to reopen instead.
    """
    client = connect()
    with stops_between_transactions(), request_limits(RETRIES), _explained():
        run = _start(client, tags, again)
        run_id = run.info.run_id
        try:
            log.info("Run %s: %s", run.info.run_name, run_url(run))
            for key in run.data.tags.keys() & {OUTCOME, MESSAGE}:
                client.delete_tag(run_id, key)
            yield run_id
            _declared.get(run_id, Outcome("finished")).log(client, run_id)
        except BaseException as error:
            _abort(client, run_id, _declared.get(run_id) or _outcome_of(error))
            raise
        finally:
            _declared.pop(run_id, None)
        mlflow.end_run()


def set_outcome(name: OutcomeName, message: str) -> None:
    """Declare the outcome of the run that `open_run` has open, however its block then ends.

    The status is FINISHED if the block returns. If it raises, "refused" and "stopped" are KILLED.
    """
    run = mlflow.active_run()
    assert run
    _declared[run.info.run_id] = Outcome(name, message)


def close_abandoned(client: MlflowClient, run: Run) -> None:
    """Mark a stopped run and its unfinished children KILLED. A kill or outage left them open."""
    for member in (run, *children(client, run)):
        if member.info.status != "FINISHED":
            if OUTCOME not in member.data.tags:
                Outcome("stopped").log(client, member.info.run_id)
            client.set_terminated(member.info.run_id, "KILLED", member.info.end_time)


def find_run(client: MlflowClient, run_id: str) -> Run:
    """Return the run that --resume names."""
    try:
        return client.get_run(run_id)
    except MlflowException as error:
        raise UserError(
            f"cannot resume {run_id} ({error.message}); check the id and MLFLOW_TRACKING_URI"
        ) from None


def children(client: MlflowClient, parent: Run) -> list[Run]:
    found: list[Run] = []
    query, token = f"tags.`{PARENT}` = '{parent.info.run_id}'", None
    while True:
        page = client.search_runs([parent.info.experiment_id], query, page_token=token)
        found += page
        if not (token := page.token):
            return found


def _start(client: MlflowClient, tags: Mapping[str, str | None], again: str | None) -> Run:
    given = {key: redact(value) for key, value in tags.items() if value}
    mlflow.set_system_metrics_sampling_interval(SYSTEM_METRICS_SECONDS)
    try:
        joined = None if again else os.environ.get("MLFLOW_RUN_ID")
        if joined and not has_generated_name(client.get_run(joined)):
            given.pop(RUN_NAME, None)
        nested = mlflow.active_run() is not None
        return mlflow.start_run(again, nested=nested, tags=given, log_system_metrics=True)
    except MlflowException as error:
        if is_unreachable(error) or disk_fault(error, database_file()):
            raise
        raise UserError(
            f"cannot start a run ({error.message}); check MLFLOW_EXPERIMENT_NAME, "
            "MLFLOW_EXPERIMENT_ID and MLFLOW_RUN_ID"
        ) from None


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not isinstance(error, UserError) and (fault := explain(error)):
            raise fault from None  # MLflow's own error quotes the URI with its password.
        raise


def _outcome_of(error: BaseException) -> Outcome:
    if isinstance(error, KeyboardInterrupt):
        return Outcome("stopped", "stopped by Ctrl-C or a signal")
    fault = None if isinstance(error, UserError) else explain(error)
    return Outcome("failed", str(fault or error) or repr(error))


def _abort(client: MlflowClient, run_id: str, outcome: Outcome) -> None:
    try:
        with best_effort():
            outcome.log(client, run_id)
    finally:
        with best_effort():
            try:
                mlflow.end_run(outcome.status)
            except MlflowException:
                log.warning("The MLflow store fails, so %s stays RUNNING until resumed.", run_id)
