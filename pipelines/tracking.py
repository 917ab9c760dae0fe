"""Runs in MLflow: opening and closing them, and what they record."""

import hashlib
import json
import os
import re
import resource
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.request import url2pathname

import mlflow
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.data.dataset_source_registry import get_dataset_source_from_json
from mlflow.data.meta_dataset import MetaDataset
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from modeling.errors import UserError, require
from modeling.training import Progress
from pipelines.cache import cache_root
from pipelines.configuration import flatten
from pipelines.results import DataSummary, Result
from pipelines.selection import Selected
from pipelines.sources import name_of

PARENT = "mlflow.parentRunId"
MARKUP = re.compile(r"[\\<\[*]")
MAX_TAG_CHARACTERS = 8000
SQLITE = "sqlite:///"
RETRIES = "MLFLOW_HTTP_REQUEST_MAX_RETRIES"
SYSTEM_METRICS_SECONDS = 5


def connect(must_exist: bool = False) -> MlflowClient:
    """A client of a store that is ready. `must_exist` keeps a look-up from making an empty one."""
    uri = mlflow.get_tracking_uri()
    if must_exist and uri.startswith(SQLITE):
        require(
            Path(url2pathname(uri.removeprefix(SQLITE).partition("?")[0])).exists(),
            f"there is no MLflow store at {uri}; run this in the folder where you trained, "
            "or set MLFLOW_TRACKING_URI",
        )
    locks = cache_root() / "locks"
    locks.mkdir(parents=True, exist_ok=True)
    # Processes that create one database at once race in its migrations.
    with FileLock(locks / hashlib.sha256(uri.encode()).hexdigest()[:16]), _few_retries():
        try:
            client = MlflowClient()
            client.search_experiments(max_results=1)
        except Exception as error:  # Database drivers share no error type.
            raise UserError(
                f"cannot use the MLflow store ({error}); check MLFLOW_TRACKING_URI"
            ) from error
    return client


@contextmanager
def _few_retries() -> Iterator[None]:
    """MLflow would otherwise try a mistyped server for minutes."""
    is_ours = RETRIES not in os.environ
    os.environ.setdefault(RETRIES, "2")
    try:
        yield
    finally:
        if is_ours:
            del os.environ[RETRIES]


@contextmanager
def open_run(tags: Mapping[str, str | None], again: str | None = None) -> Iterator[str]:
    """Start a run, or join the one that `mlflow run` started, and end it with its true status.

    Inside another run, it is that run's child. `again` is the id of a run to reopen instead.
    """
    connect()
    mlflow.set_system_metrics_sampling_interval(SYSTEM_METRICS_SECONDS)
    try:
        run = mlflow.start_run(
            again,
            nested=mlflow.active_run() is not None,
            tags={key: value for key, value in tags.items() if value},
            log_system_metrics=True,
        )
    except MlflowException as error:
        raise UserError(
            f"cannot start a run ({error.message}); check MLFLOW_EXPERIMENT_NAME, "
            "MLFLOW_EXPERIMENT_ID and MLFLOW_RUN_ID"
        ) from error
    status = "FAILED"
    try:
        try:
            yield run.info.run_id
            status = "FINISHED"
        except KeyboardInterrupt:
            status = "KILLED"
            raise
        finally:
            mlflow.end_run(status)
    except MlflowException as error:
        raise OSError(f"the MLflow store failed ({error.message})") from error


def find_run(client: MlflowClient, run_id: str) -> Run:
    """The one that `--resume` names."""
    try:
        return client.get_run(run_id)
    except MlflowException as error:
        raise UserError(
            f"cannot resume {run_id} ({error.message}); check the id and MLFLOW_TRACKING_URI"
        ) from error


def children(client: MlflowClient, parent: Run) -> list[Run]:
    found: list[Run] = []
    query, token = f"tags.`{PARENT}` = '{parent.info.run_id}'", None
    while True:
        page = client.search_runs([parent.info.experiment_id], query, page_token=token)
        found += page
        if not (token := page.token):
            return found


def log_settings(task: str, settings: Mapping[str, Any]) -> None:
    # `mlflow run` has logged the parameters as typed, and a key cannot be logged twice.
    mlflow.log_params(flatten(settings, "config."))
    mlflow.log_dict({"task": task, **settings}, "config.yaml")


def log_datasets(summary: DataSummary) -> None:
    for split, dataset in summary.datasets.items():
        source = get_dataset_source_from_json(json.dumps({"uri": dataset.source}), "local")
        name = f"{name_of(dataset.source)} ({split})"
        described = MetaDataset(source, name, dataset.digest)  # type: ignore[abstract]
        mlflow.log_input(described, context=split)
        if dataset.label:
            mlflow.set_tag(f"{split}/label", dataset.label)


def log_progress(progress: Progress) -> None:
    mlflow.log_metrics(curve_points(progress), step=progress.step)


def curve_points(progress: Progress) -> dict[str, float]:
    network = f"{progress.network}/" if progress.network else ""
    measured = progress.metrics | {"examples": progress.examples}
    metrics = {f"train/{network}{name}": value for name, value in measured.items()}
    if progress.validation:
        # Apart from the final scores, which are the chosen checkpoint's and not the last one's.
        curves = progress.validation.metrics.items()
        metrics |= {f"valid/curve/{network}{name}": value for name, value in curves}
    return metrics


def log_result(result: Result) -> None:
    items = {f"{split}/items": dataset.items for split, dataset in result.data.datasets.items()}
    counts = {f"data/{name}": count for name, count in result.data.counts.items()}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    mlflow.log_metrics(
        {**result.metrics, **items, **counts, "system/peak_memory_megabytes": megabytes}
    )
    mlflow.set_tags(result.tags)
    for split, rows in result.samples.items():
        log_rows(rows, f"{split}-samples.json")
    describe_run(result.data.notes, result.table() if isinstance(result, Selected) else "")


def log_rows(rows: Sequence[Mapping[str, Any]], file: str) -> None:
    """As a table that the UI opens. MLflow would append to the one of an earlier attempt."""
    run = mlflow.active_run()
    assert run
    if rows and file not in [one.path for one in MlflowClient().list_artifacts(run.info.run_id)]:
        mlflow.log_table({key: [row[key] for row in rows] for key in rows[0]}, file)


def describe_run(notes: Iterable[str], table: str = "") -> None:
    """The UI reads a description as Markdown, so the table is code and the notes are escaped."""
    parts = [textwrap.indent(table, "    "), *(MARKUP.sub(r"\\\g<0>", note) for note in notes)]
    if description := "\n\n".join(filter(None, parts)):
        mlflow.set_tag("mlflow.note.content", description[:MAX_TAG_CHARACTERS])
