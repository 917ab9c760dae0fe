"""What a task provides for training, so that the steps need not know which task they run."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

import torch

from modeling.errors import require
from modeling.training import Progress
from pipelines.chores import Delegate
from pipelines.protocols import Predictor
from pipelines.results import DataSummary, Result
from pipelines.sources import Sources


class Prepared(Protocol):
    """Training and validation data with no file behind it, so that it can go to another machine.

    It serves every configuration that has the same `data_settings`.
    """

    def fit(self, config: Any, device: torch.device, folder: Path) -> Iterator[Progress]:
        """Train, with checkpoints in `folder`, going on from those that it holds."""

    def assess(self, config: Any, device: torch.device, folder: Path) -> dict[str, float]:
        """The best checkpoint's scores on validation, `selection_metrics` among them."""


class Trainer(Protocol):
    """A configuration with its data. Constructing one reads and checks the data."""

    def __init__(
        self, config: Any, sources: Sources, device: torch.device, start: Any | None
    ) -> None: ...

    @property
    def config(self) -> Any:
        """As given, but with each pretrained model named exactly."""

    @property
    def summary(self) -> DataSummary: ...

    @property
    def regime(self) -> str | None: ...

    @property
    def revisions(self) -> dict[str, str]:
        """The exact revision of each pretrained model that the result depends on."""

    def check_bundle(self) -> None:
        """Refuse now what would keep the trained model from being bundled."""

    def preprocess(self, delegate: Delegate | None = None) -> None:
        """Fill the cache."""

    def prepare(self) -> Prepared:
        """From the filled cache. The test data is no part of it."""

    def kept(self, folder: Path) -> Iterator[tuple[str, Predictor]]:
        """The kept checkpoints with their names, the best first."""

    def score(self, predictor: Any) -> Result: ...


def inputs_of(trainer: Trainer) -> dict[str, str]:
    """The digests and revisions that a resumed run must find unchanged."""
    return digests_of(trainer.summary) | trainer.revisions


def digests_of(summary: DataSummary) -> dict[str, str]:
    return {f"{split} data": data.digest for split, data in summary.datasets.items()}


def require_unchanged(now: Mapping[str, str], before: Mapping[str, str], run_id: str) -> None:
    changed = [key for key, value in now.items() if before.get(key) != value]
    require(
        not changed,
        f"the {' and the '.join(changed)} changed since run {run_id} began; "
        "undo the change, or start a new run",
    )
