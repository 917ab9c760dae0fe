"""What a task provides, so that the steps need not know which task they run."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self

import torch

from modeling.checkpoints import Checkpoints
from modeling.metrics.intervals import Estimate
from modeling.training import Progress
from pipelines.results import DataSummary, Result
from pipelines.sources import Sources

if TYPE_CHECKING:
    from mlflow.models import ModelSignature

Row = dict[str, Any]


class Predictor(Protocol):
    """A trained model. It stands behind `evaluate`, `predict` and the served model alike."""

    @property
    def task(self) -> str: ...

    @property
    def config(self) -> Any: ...

    @property
    def regime(self) -> str: ...

    @classmethod
    def load(
        cls, folder: Path, header: Mapping[str, Any], device: torch.device, use_cache: bool
    ) -> Self: ...

    def save(self, folder: Path, self_contained: bool) -> dict[str, Any]:
        """Write the model's files, and return what its `config.json` must hold besides.

        A self-contained folder depends on no other folder of this machine.
        """

    def evaluate(self, source: str) -> Result: ...

    def predict_file(self, source: str) -> Iterator[Row]: ...

    def predict(self, requests: Iterable[Mapping[str, Any]]) -> Iterator[Row]: ...

    def serving_interface(self) -> tuple["ModelSignature", list[Row]]:
        """The served model's signature, and example requests."""


class Trainer(Protocol):
    """A configuration with its data. Constructing one reads and checks the data, and is quick."""

    def __init__(
        self, config: Any, sources: Sources, device: torch.device, start: Any | None
    ) -> None: ...

    @property
    def config(self) -> Any:
        """As given, but with each pretrained model named exactly."""

    @property
    def summary(self) -> DataSummary: ...

    @property
    def regime(self) -> str: ...

    @property
    def revisions(self) -> dict[str, str]:
        """The exact revision of each pretrained model that the result depends on."""

    def preprocess(self) -> None:
        """Fill the cache."""

    def fit(self, checkpoints: Checkpoints) -> Iterator[Progress]: ...

    def predictor(self, weights: Mapping[str, torch.Tensor]) -> Predictor: ...

    def score(self, predictor: Any) -> dict[str, dict[str, Estimate]]:
        """By split, then by metric."""
