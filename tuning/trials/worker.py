"""A trial on its worker. It has neither the driver's files nor its MLflow store."""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import ray
from ray import tune

from modeling.training.loop import Progress
from pipelines.cluster.errors import describe_error, is_disk_full
from pipelines.cluster.fitting import describe_worker
from pipelines.cluster.resources import WorkerResources
from pipelines.cluster.timer import IntervalTimer
from pipelines.protocols import TaskConfig, TrainingData

REPORT_SECONDS = 5.0


@dataclass(frozen=True)
class TrialSpec:
    config: TaskConfig
    prepared: "ray.ObjectRef[TrainingData]"  # Ray brings it to a node once.
    resources: WorkerResources
    checkpoint_seconds: float
    start: tune.Checkpoint | None  # What an earlier driver's trial left.

    def __deepcopy__(self, memo: object) -> Self:
        """Return self, since Tune copies its config and a copied reference forgets its owner."""
        return self


@dataclass(frozen=True)
class TrialReport:
    tags: dict[str, str] = field(default_factory=dict)
    progress: list[Progress] = field(default_factory=list)
    metrics: dict[str, float] | None = None  # In the last report, unless there is an error.
    seconds: float = 0.0  # Of its own work, without waiting for the driver or the storage.
    error: str | None = None


def run_trial(tune_config: dict[str, Any]) -> None:
    spec: TrialSpec = tune_config["spec"]
    with tempfile.TemporaryDirectory() as scratch:
        if start := tune.get_checkpoint() or spec.start:
            start.to_directory(scratch)
        for report, saves in _reports(spec, Path(scratch)):
            checkpoint = tune.Checkpoint.from_directory(scratch) if saves else None
            tune.report({"report": report}, checkpoint=checkpoint)


def _reports(spec: TrialSpec, folder: Path) -> Iterator[tuple[TrialReport, bool]]:
    """Train, and yield each report with whether to store a checkpoint beside it."""
    config, device = spec.config, spec.resources.apply()
    tags, prepared = describe_worker(device), ray.get(spec.prepared)
    report_timer, save_timer = IntervalTimer(REPORT_SECONDS), IntervalTimer(spec.checkpoint_seconds)
    pending: list[Progress] = []
    started = time.perf_counter()
    try:
        for progress in prepared.fit(config, device, folder):
            pending.append(progress)
            if progress.done < 1 and (progress.validation or report_timer.due()):
                paused = time.perf_counter()
                yield TrialReport(tags, pending), bool(progress.validation) and save_timer.due()
                started += time.perf_counter() - paused
                pending = []
        metrics = prepared.validation_scores(config, device, folder)
    except Exception as error:
        if is_disk_full(error):
            raise
        # Tune would take it for a lost worker, and run the same training into it again.
        yield TrialReport(tags, pending, error=describe_error(error)), False
        return
    yield TrialReport(tags, pending, metrics, time.perf_counter() - started), True
