"""Runs in MLflow: the store, opening and closing a run, and what it records."""

from pipelines.tracking.launcher import resume_hint
from pipelines.tracking.links import run_url
from pipelines.tracking.logs import (
    curve_points,
    describe_run,
    log_datasets,
    log_progress,
    log_result,
    log_rows,
    log_settings,
)
from pipelines.tracking.runs import PARENT, children, find_run, open_run, set_outcome
from pipelines.tracking.store import connect

__all__ = [
    "PARENT",
    "children",
    "connect",
    "curve_points",
    "describe_run",
    "find_run",
    "log_datasets",
    "log_progress",
    "log_result",
    "log_rows",
    "log_settings",
    "open_run",
    "resume_hint",
    "run_url",
    "set_outcome",
]
