"""One training on a worker, whose progress and checkpoints come back to this machine."""

import logging
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ray
import torch
from ray.exceptions import RayError, RayTaskError

from modeling.devices import device_name
from modeling.training import Progress
from pipelines.cluster.errors import worker_errors
from pipelines.cluster.folders import Files, read_folder, write_folder
from pipelines.cluster.resources import Share
from pipelines.trainer import Prepared

RECOVERIES = 2  # From a worker's death, which is not the training's fault.
CHECKPOINT_SECONDS = 60.0  # The least time between checkpoints that leave a worker.

log = logging.getLogger(__name__)


class Pace:
    """Says when so many seconds have passed since it was made, or since it last said so."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.last = seconds, time.monotonic()

    def is_due(self) -> bool:
        if due := time.monotonic() - self.last >= self.seconds:
            self.last = time.monotonic()
        return due


def describe_worker(device: torch.device) -> dict[str, str]:
    """Tags for the run."""
    return {
        "device": device_name(device),
        "threads": str(torch.get_num_threads()),
        "node": ray.get_runtime_context().get_node_id(),
        "process": str(os.getpid()),
    }


class RemoteFit:
    """It starts at once, so several can run while one is followed."""

    def __init__(
        self, prepared: "ray.ObjectRef[Prepared]", config: Any, share: Share, folder: Path
    ) -> None:
        self.arguments, self.share, self.folder = (prepared, config, share), share, folder
        self.tags: dict[str, str] = {}
        self.messages = self._start()

    def __iter__(self) -> Iterator[Progress]:
        reached = (0, 0)  # After a recovery, the steps since the checkpoint come again.
        with worker_errors():
            for deaths in range(RECOVERIES + 1):
                try:
                    for progress in self._receive():
                        if (place := (progress.earlier_networks, progress.step)) > reached:
                            reached = place
                            yield progress
                    return
                except RayError as error:
                    if isinstance(error, RayTaskError) or deaths == RECOVERIES:
                        raise
                    log.warning("The worker died. Going on from the last checkpoint.")
                    self.messages = self._start()

    def _start(self) -> Any:
        task = _fit.options(num_cpus=self.share.cpus, num_gpus=self.share.gpus)
        return task.remote(*self.arguments, read_folder(self.folder), CHECKPOINT_SECONDS)

    def _receive(self) -> Iterator[Progress]:
        for message in self.messages:
            tags, progress, files = ray.get(message)
            self.tags.update(tags)
            if files:
                write_folder(self.folder, files)
            if progress:
                yield progress


@ray.remote(max_retries=0)
def _fit(
    prepared: Prepared, config: Any, share: Share, files: Files, seconds: float
) -> Iterator[tuple[dict[str, str], Progress | None, Files]]:
    device, pace = share.take(), Pace(seconds)
    tags = describe_worker(device)
    with tempfile.TemporaryDirectory() as scratch:
        write_folder(folder := Path(scratch), files)
        for progress in prepared.fit(config, device, folder):
            sends = progress.validation and progress.done < 1 and pace.is_due()
            yield tags, progress, read_folder(folder) if sends else {}
        yield tags, None, read_folder(folder)
