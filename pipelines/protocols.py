"""What a task provides, so that the steps need not know which task they run."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self

import torch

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
    def regime(self) -> str | None: ...

    @property
    def example(self) -> Row:
        """A request that `predict` takes."""

    @property
    def requirements(self) -> list[str]:
        """What serving it needs beyond what every model does."""

    @property
    def is_ready(self) -> bool:
        """Whether it can predict with no model beyond those that training used."""

    @classmethod
    def load(
        cls, folder: Path, header: Mapping[str, Any], device: torch.device, use_cache: bool
    ) -> Self: ...

    def save(self, folder: Path, self_contained: bool) -> dict[str, Any]:
        """Write the model's files, and return what its `config.json` must hold besides.

        If `self_contained`, encoders that came from a folder are copied in.
        """

    def evaluate(self, source: str) -> Result: ...

    def predict_file(self, source: str) -> Iterator[Row]: ...

    def predict(self, requests: Iterable[Mapping[str, Any]]) -> Iterator[Row]: ...

    def signature(self) -> "ModelSignature": ...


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
