"""Links into MLflow's UI: the tracking server's own, or the one that `mlflow ui` serves."""

import os

import mlflow
from mlflow.entities import Run

from modeling.redaction import redact


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def ui_address(port: int | None = None) -> str:
    uri = mlflow.get_tracking_uri()
    if is_server(uri):
        return redact(uri).partition("?")[0].rstrip("/")
    return f"http://127.0.0.1:{port or os.environ.get('MLFLOW_PORT') or 5000}"


def run_url(run: Run) -> str:
    return f"{ui_address()}/#/experiments/{run.info.experiment_id}/runs/{run.info.run_id}"


def runs_table_url(experiment_id: str, port: int | None = None) -> str:
    """Return the link to an experiment's runs. Its query keeps the UI off its pages for traces."""
    return f"{ui_address(port)}/#/experiments/{experiment_id}/runs?workflowType=machine_learning"
