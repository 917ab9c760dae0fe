"""What a trained model provides, so that the steps need not know its task."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self

import torch

from pipelines.overlap import Seen
from pipelines.results import Result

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
    def seen(self) -> Seen:
        """What it and its parts were trained and chosen on."""

    @property
    def example(self) -> Row:
        """A request that `predict` takes."""

    @property
    def requirements(self) -> list[str]:
        """What serving it needs beyond what every model does."""

    @property
    def is_ready(self) -> bool:
        """Whether it can predict with no model beyond those that training used."""

    @property
    def gives(self) -> str:
        """The field that holds its answer: choice, text, events or vectors."""

    @property
    def most_tokens(self) -> int:
        """How many tokens answering one request can take to decode."""

    @classmethod
    def load(
        cls, folder: Path, header: Mapping[str, Any], device: torch.device, use_cache: bool
    ) -> Self: ...

    def save(self, folder: Path, self_contained: bool, bundle: bool = False) -> dict[str, Any]:
        """Write the model's files, and return what its `config.json` must hold besides.

        If `self_contained`, an encoder or parser that cannot be downloaded is copied in, and with
        `bundle` any is.
        """

    def evaluate(
        self, source: str, split: str = "test", score_seen: bool = False, seen: Seen | None = None
    ) -> Result:
        """Score the items of `source` that are not in `seen`, which is by default its own."""

    def predict_file(self, source: str) -> Iterator[Row]: ...

    def predict(self, requests: Iterable[Mapping[str, Any]]) -> Iterator[Row]: ...

    def for_request(self, params: Mapping[str, Any]) -> "Predictor":
        """The same model, loaded once, as it answers a served request with these `params`."""

    def signature(self) -> "ModelSignature": ...
