"""Runs in MLflow: the store, opening and closing a run, and what it records."""

from pipelines.tracking.curves import CurveUploader, curve_points
from pipelines.tracking.launcher import resume_hint
from pipelines.tracking.links import run_url
from pipelines.tracking.logs import (
    describe_run,
    log_datasets,
    log_result,
    log_rows,
    log_settings,
)
from pipelines.tracking.runs import (
    PARENT,
    children,
    close_abandoned,
    find_run,
    open_run,
    set_outcome,
)
from pipelines.tracking.store import best_effort, connect

__all__ = [
    "PARENT",
    "CurveUploader",
    "best_effort",
    "children",
    "close_abandoned",
    "connect",
    "curve_points",
    "describe_run",
    "find_run",
    "log_datasets",
    "log_result",
    "log_rows",
    "log_settings",
    "open_run",
    "resume_hint",
    "run_url",
    "set_outcome",
]
