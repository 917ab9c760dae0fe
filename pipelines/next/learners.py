"""What differs between the families of systems, in training them and in loading them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import torch

from pipelines.next.config import NextConfig
from pipelines.next.encoding import Encoded
from pipelines.next.fitting import LstmLearner
from pipelines.next.language_fitting import LanguageLearner
from pipelines.next.model import NextModel
from pipelines.next.parts import Part
from pipelines.next.systems import Item
from pipelines.parsing import Parser

if TYPE_CHECKING:  # That module imports the predictor, which imports this one.
    from pipelines.trainer import Prepared


class Learner(Protocol):
    config: NextConfig  # With its pretrained model named exactly.
    revisions: dict[str, str]

    def __init__(self, config: NextConfig, start: NextModel | None) -> None: ...

    @staticmethod
    def load(
        folder: Path, header: Mapping[str, Any], config: NextConfig, device: torch.device
    ) -> NextModel: ...

    def encode(self, part: Part, kind: str, parser: Parser) -> Encoded: ...

    def untrained(self, encoded: Mapping[str, Encoded]) -> NextModel: ...

    def prepare(
        self, part: Part, encoded: Mapping[str, Encoded], valid: list[Item]
    ) -> "Prepared": ...

    def kept(
        self, encoded: Mapping[str, Encoded], device: torch.device, folder: Path
    ) -> Iterator[tuple[str, NextModel]]:
        """The kept checkpoints with their names, the best first."""


LEARNERS: dict[str, type[Learner]] = {"lstm": LstmLearner, "language-model": LanguageLearner}
