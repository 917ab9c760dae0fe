"""The flags that say on which cluster trials run, and with which resources."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

from pipelines.cluster.connection import OWN, connect
from pipelines.cluster.resources import WorkerResources, choose_resources, live_nodes
from pipelines.runs.workers import LocalWorkers, RayWorkers, Workers, cluster_address


@dataclass(frozen=True)
class ClusterOptions:
    """The flags --ray-address, --device, --gpus-per-trial and --cpus-per-trial."""

    ray_address: str | None = None
    device: str | None = None
    gpus: float | None = None
    cpus: float | None = None

    def as_json(self) -> dict[str, Any]:
        """Return what a run stores. A resumed run does not reuse the address."""
        return asdict(replace(self, ray_address=None))

    def with_defaults(self, stored: Mapping[str, Any]) -> "ClusterOptions":
        given = {key: value for key, value in asdict(self).items() if value is not None}
        return ClusterOptions(**{**stored, **given})

    def resources(self, trials: int) -> WorkerResources:
        """Return each trial's resources on the connected cluster."""
        nodes = list(live_nodes().values())
        return choose_resources(nodes, trials, self.device or "auto", self.gpus, self.cpus)

    @contextmanager
    def joined(self) -> Iterator[Workers]:
        address = cluster_address(self.ray_address) or OWN
        cluster = RayWorkers(address, "cpu" if self.gpus == 0 else self.device or "auto")
        with connect(address):
            self.resources(1)  # Refuse before any work.
            yield LocalWorkers(cluster.device) if address == OWN else cluster
