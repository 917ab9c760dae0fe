"""Learning curves, sent from a thread so that training never waits for the store."""

import logging
import threading
import time
from collections.abc import Mapping
from typing import Self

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

    def __enter__(self) -> Self:
        threading.Thread(target=self._send, daemon=True).start()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        """Wait until the run has every point, unless the block has failed."""
        try:
            if not error_type:
                self._flush()
        finally:
            with self._changed:
                self._changed.wait_for(lambda: not self._pending or self._error, RETRY_SECONDS)
                self._is_closed = True
                self._changed.notify_all()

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

    def _flush(self) -> None:
        with self._changed:
            deadline = time.monotonic() + WARNING_SECONDS  # A last try, however long it was away.
            while self._pending and not self._error:
                if self._waited > PATIENCE_SECONDS and time.monotonic() > deadline:
                    raise unreachable(f"no answer for {self._waited:.0f} seconds")
                self._changed.wait(RETRY_SECONDS)
            if self._error:
                raise self._error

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


def curve_points(progress: Progress) -> dict[str, float]:
    network = f"{progress.network}/" if progress.network else ""
    measured = progress.metrics | {"examples": progress.examples}
    metrics = {f"train/{network}{name}": value for name, value in measured.items()}
    if progress.validation:
        # Apart from the final scores, which are the chosen checkpoint's and not the last one's.
        curves = progress.validation.metrics.items()
        metrics |= {f"valid/curve/{network}{name}": value for name, value in curves}
    return metrics
