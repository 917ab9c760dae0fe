"""What the active run records: settings, data sets, results and tables."""

import json
import resource
import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import mlflow
from mlflow import MlflowClient
from mlflow.data.dataset_source_registry import get_dataset_source_from_json
from mlflow.data.meta_dataset import MetaDataset

from modeling.redaction import redact
from pipelines.configuration import flatten
from pipelines.data.sources import name_of
from pipelines.results import DataSummary, Result
from pipelines.tracking.outcome import DESCRIPTION, MAX_TAG_CHARACTERS, escape_markdown


def log_settings(task: str, settings: Mapping[str, Any], **repeated_with: object) -> None:
    """Log settings as parameters and as the preset config.yaml, with `repeated_with` added."""
    given = {key: value for key, value in repeated_with.items() if value}
    preset = _redacted({**given, **settings})
    # `mlflow run` has logged the parameters as typed, and a key cannot be logged twice.
    mlflow.log_params(flatten(preset, "config."))
    mlflow.log_dict({"task": task, **preset}, "config.yaml")


def _redacted(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _redacted(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_redacted, value))
    return redact(value) if isinstance(value, str) else value


def log_datasets(summary: DataSummary) -> None:
    for split, dataset in summary.datasets.items():
        source = get_dataset_source_from_json(json.dumps({"uri": dataset.source}), "local")
        name = f"{name_of(dataset.source)} ({split})"
        described = MetaDataset(source, name, dataset.digest)  # type: ignore[abstract]
        mlflow.log_input(described, context=split)
        if dataset.label:
            mlflow.set_tag(f"{split}/label", dataset.label)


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
    for split, scores in result.files.items():
        log_rows([score.as_json() for score in scores], f"{split}-files.json")
    for split, groups in result.groups.items():
        log_rows([score.as_json() for score in groups], f"{split}-groups.json")
    if result.data.left_out:
        mlflow.log_dict(result.data.left_out, "left-out.json")
    describe_run(result.data.notes, result.table())


def log_rows(rows: Sequence[Mapping[str, Any]], file: str) -> None:
    """Log a table for the UI, unless an earlier attempt has, since MLflow would append to it."""
    run = mlflow.active_run()
    assert run
    if rows and file not in [
        artifact.path for artifact in MlflowClient().list_artifacts(run.info.run_id)
    ]:
        mlflow.log_table({key: [row[key] for row in rows] for key in rows[0]}, file)


def describe_run(notes: Iterable[str], table: str = "") -> None:
    """Set the run's Markdown description, with the table as code and the notes escaped."""
    parts = [textwrap.indent(table, "    "), *map(escape_markdown, notes)]
    if description := "\n\n".join(filter(None, parts)):
        mlflow.set_tag(DESCRIPTION, description[:MAX_TAG_CHARACTERS])
