"""Learning curves, sent from a thread so that training never waits for the store."""

import logging
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import mlflow
from mlflow import MlflowClient
from mlflow.entities import Metric

from modeling.training.loop import Progress
from pipelines.tracking.store import is_unreachable, unreachable

BATCH_POINTS = 1000  # The most that MLflow takes at once.
RETRY_SECONDS = 1.0
WARNING_SECONDS = 10.0
PATIENCE_SECONDS = 30.0  # At the end of a training.

log = logging.getLogger(__name__)


class CurveUploader:
    """Sends points in order, and holds them while the server is away. MLflow's queue drops them."""

    def __init__(self, run_id: str) -> None:
        self.run_id, self._client = run_id, MlflowClient()
        self._pending: list[Metric] = []
        self._changed = threading.Condition()
        self._waiting_since = time.monotonic()
        self._error: Exception | None = None
        self._has_warned = self._is_closed = False
        threading.Thread(target=self._send, daemon=True).start()

    def add(self, points: Mapping[str, float], step: int, timestamp: int) -> None:
        with self._changed:
            if self._error:
                raise self._error
            if not self._pending:
                self._waiting_since = time.monotonic()
            self._pending += [Metric(*point, timestamp, step) for point in points.items()]
            self._changed.notify_all()
        if self._waited > WARNING_SECONDS and not self._has_warned:
            self._has_warned = True
            fault = unreachable(f"no answer for {self._waited:.0f} seconds")
            log.warning("Warning: %s. Training and its checkpoints go on.", fault)

    def flush(self) -> None:
        with self._changed:
            deadline = time.monotonic() + WARNING_SECONDS  # A last try, however long it was away.
            while self._pending and not self._error:
                if self._waited > PATIENCE_SECONDS and time.monotonic() > deadline:
                    raise unreachable(f"no answer for {self._waited:.0f} seconds")
                self._changed.wait(RETRY_SECONDS)
            if self._error:
                raise self._error

    def close(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._pending or self._error, RETRY_SECONDS)
            self._is_closed = True
            self._changed.notify_all()

    @property
    def _waited(self) -> float:
        return time.monotonic() - self._waiting_since

    def _send(self) -> None:
        while not self._error:
            with self._changed:
                self._changed.wait_for(lambda: self._pending or self._is_closed)
                if self._is_closed:
                    return
                batch = self._pending[:BATCH_POINTS]
            try:
                self._client.log_batch(self.run_id, batch, synchronous=True)
            except Exception as error:  # For the training's thread to raise.
                self._error = None if is_unreachable(error) else error
                time.sleep(RETRY_SECONDS)
                continue
            if self._has_warned:
                log.info("The MLflow server answers again.")
            with self._changed:
                del self._pending[: len(batch)]
                self._waiting_since, self._has_warned = time.monotonic(), False
                self._changed.notify_all()


_uploaders: dict[str, CurveUploader] = {}  # By run.


@contextmanager
def uploading_curves() -> Iterator[CurveUploader]:
    """Upload what `log_progress` gets within the block, which ends once the run has it all."""
    run_id = _active_id()
    uploader = _uploaders[run_id] = CurveUploader(run_id)
    try:
        yield uploader
        uploader.flush()
    finally:
        _uploaders.pop(run_id).close()


def log_progress(progress: Progress) -> None:
    _uploaders[_active_id()].add(curve_points(progress), progress.step, int(1000 * time.time()))


def curve_points(progress: Progress) -> dict[str, float]:
    network = f"{progress.network}/" if progress.network else ""
    measured = progress.metrics | {"examples": progress.examples}
    metrics = {f"train/{network}{name}": value for name, value in measured.items()}
    if progress.validation:
        # Apart from the final scores, which are the chosen checkpoint's and not the last one's.
        curves = progress.validation.metrics.items()
        metrics |= {f"valid/curve/{network}{name}": value for name, value in curves}
    return metrics


def _active_id() -> str:
    run = mlflow.active_run()
    assert run
    return str(run.info.run_id)
