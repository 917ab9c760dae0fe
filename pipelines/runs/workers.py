"""Where preprocessing and training run: in this process, or on a Ray cluster."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

import torch

from modeling.devices import choose_device, device_name
from modeling.training.loop import Progress
from pipelines.protocols import TaskConfig, Trainer, TrainingData


class FitHandle(Protocol):
    """A running training. Iterating it yields its progress."""

    tags: dict[str, str]  # Where it ran.
    seconds: float

    def __iter__(self) -> Iterator[Progress]: ...


@dataclass
class LocalFit:
    progress: Iterable[Progress]
    tags: dict[str, str]
    seconds: float = 0.0

    def __iter__(self) -> Iterator[Progress]:
        started = time.perf_counter()
        yield from self.progress
        self.seconds = time.perf_counter() - started


@dataclass(frozen=True)
class LocalWorkers:
    device: torch.device

    @contextmanager
    def joined(self) -> Iterator[None]:
        yield

    def preprocess(self, trainer: Trainer) -> None:
        trainer.preprocess()

    def fit(
        self, prepared: TrainingData, trainings: Sequence[tuple[TaskConfig, Path]]
    ) -> Sequence[FitHandle]:
        """Return a handle for each configuration, which has its own folder of checkpoints."""
        tags = {"device": device_name(self.device), "threads": str(torch.get_num_threads())}
        return [LocalFit(prepared.fit(config, self.device, at), tags) for config, at in trainings]


@dataclass(frozen=True)
class RayWorkers:
    address: str
    asked: str  # The workers' device.

    @property
    def device(self) -> torch.device:
        """The driver's device, which scores the trained model."""
        return choose_device("cpu" if self.asked == "cpu" else "auto")

    @contextmanager
    def joined(self) -> Iterator[None]:
        from pipelines.cluster.connection import connect
        from pipelines.cluster.resources import choose_resources, live_nodes

        with connect(self.address):
            choose_resources(list(live_nodes().values()), 1, self.asked)  # Refuse before any work.
            yield

    def preprocess(self, trainer: Trainer) -> None:
        from pipelines.cluster.preprocessing import run_shard_job

        trainer.preprocess(partial(run_shard_job, device=self.asked))

    def fit(
        self, prepared: TrainingData, trainings: Sequence[tuple[TaskConfig, Path]]
    ) -> Sequence[FitHandle]:
        import ray

        from pipelines.cluster.fitting import RemoteFit
        from pipelines.cluster.resources import choose_resources, live_nodes

        resources = choose_resources(list(live_nodes().values()), len(trainings), self.asked)
        shared = ray.put(prepared)
        fits: list[RemoteFit] = []
        fits += [RemoteFit(shared, config, resources, folder, fits) for config, folder in trainings]
        return fits


Workers = LocalWorkers | RayWorkers


def cluster_address(given: str | None) -> str | None:
    return given or os.environ.get("RAY_ADDRESS") or None


def choose_workers(device: str, ray_address: str | None) -> Workers:
    address = cluster_address(ray_address)
    return RayWorkers(address, device) if address else LocalWorkers(choose_device(device))
