"""What a task provides for training, so that the steps need not know which task they run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import torch

from modeling.training import Progress
from pipelines.protocols import Predictor
from pipelines.results import DataSummary, Result
from pipelines.sources import Sources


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

    def preprocess(self) -> None:
        """Fill the cache."""

    def fit(self, folder: Path) -> Iterator[Progress]:
        """Train, with checkpoints in `folder`, going on from those that it holds."""

    def kept(self, folder: Path) -> Iterator[tuple[str, Predictor]]:
        """The kept checkpoints with their names, the best first."""

    def score(self, predictor: Any) -> Result: ...
