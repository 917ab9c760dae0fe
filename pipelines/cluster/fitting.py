"""Trainings on workers, whose progress and checkpoints come back to this machine."""

import logging
import os
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ray
import torch
from ray.exceptions import RayError, RayTaskError

from modeling.devices import device_name
from modeling.training.loop import Progress
from pipelines.cluster.errors import worker_errors
from pipelines.cluster.folders import Files, read_folder, write_folder
from pipelines.cluster.resources import NodeWatchdog, WorkerResources
from pipelines.cluster.timer import CHECKPOINT_SECONDS, IntervalTimer
from pipelines.protocols import TaskConfig, TrainingData

RECOVERIES = 2  # From a worker's death, which is not the training's fault.

log = logging.getLogger(__name__)


def describe_worker(device: torch.device) -> dict[str, str]:
    """Tags for the run."""
    return {
        "device": device_name(device),
        "threads": str(torch.get_num_threads()),
        "node": ray.get_runtime_context().get_node_id(),
        "process": str(os.getpid()),
    }


class RemoteFit:
    """It starts at once. While any of `together` is followed, all of them store checkpoints."""

    def __init__(
        self,
        prepared: "ray.ObjectRef[TrainingData]",
        config: TaskConfig,
        resources: WorkerResources,
        folder: Path,
        together: list["RemoteFit"],
    ) -> None:
        self.arguments, self.resources, self.folder = (
            (prepared, config, resources),
            resources,
            folder,
        )
        self.together = together
        self.tags: dict[str, str] = {}
        self.seconds = 0.0
        self._arrived: deque[Progress] = deque()
        self._reached = (0, -1)  # After a recovery, the steps since the checkpoint come again.
        self._deaths = 0
        self._messages = self._start()

    def __iter__(self) -> Iterator[Progress]:
        watchdog = NodeWatchdog(self.resources)
        while self._messages or self._arrived:
            if self._arrived:
                yield self._arrived.popleft()
                continue
            running = {fit._messages: fit for fit in self.together if fit._messages}
            ray.wait(list(running), timeout=1)
            with worker_errors():
                for messages in ray.wait(list(running), num_returns=len(running), timeout=0)[0]:
                    running[messages]._receive()
            watchdog.check()

    def _start(self) -> Any:
        task = _fit.options(num_cpus=self.resources.cpus, num_gpus=self.resources.gpus)
        return task.remote(*self.arguments, read_folder(self.folder), CHECKPOINT_SECONDS)

    def _receive(self) -> None:
        try:
            self.tags, self.seconds, progress, files = ray.get(next(self._messages))
        except RayError as error:
            self._deaths += 1
            if isinstance(error, RayTaskError) or self._deaths > RECOVERIES:
                raise
            log.warning("The worker died. Going on from the last checkpoint.")
            self._messages = self._start()
            return
        if files:
            write_folder(self.folder, files)
        if not progress:
            self._messages = None
        elif (place := (progress.earlier_networks, progress.step)) > self._reached:
            self._reached = place
            self._arrived.append(progress)


@ray.remote(max_retries=0)
def _fit(
    prepared: TrainingData,
    config: TaskConfig,
    resources: WorkerResources,
    files: Files,
    seconds: float,
) -> Iterator[tuple[dict[str, str], float, Progress | None, Files]]:
    """The last message has no progress."""
    device, timer, started = resources.take(), IntervalTimer(seconds), time.perf_counter()
    tags = describe_worker(device)
    with tempfile.TemporaryDirectory() as scratch:
        write_folder(folder := Path(scratch), files)
        for progress in prepared.fit(config, device, folder):
            sends = progress.validation and progress.done < 1 and timer.due()
            yield (
                tags,
                time.perf_counter() - started,
                progress,
                read_folder(folder) if sends else {},
            )
        yield tags, time.perf_counter() - started, None, read_folder(folder)
