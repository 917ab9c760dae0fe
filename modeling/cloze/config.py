"""The kinds of scorer, and their settings."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from modeling.cloze.attention import ATTENTIONS
from modeling.cloze.recurrent import CELLS
from modeling.errors import require, require_choice


class Kind(NamedTuple):
    stands_on: str  # vectors, n-grams, encoder, entailment, language-model or next-model
    learns_by: str | None  # gradient or regression
    loss: str = "softmax"


KINDS = {
    **dict.fromkeys([*CELLS, "attention", "tcnn"], Kind("vectors", "gradient", "binary")),
    "ranker": Kind("vectors", "gradient"),
    "cosine": Kind("vectors", None),
    "linear": Kind("vectors", "regression"),
    "ending-only": Kind("n-grams", "regression"),
    "cross-encoder": Kind("encoder", "gradient"),
    "entailment": Kind("entailment", "gradient"),
    "language-model": Kind("language-model", None),
    "tuned-language-model": Kind("language-model", "gradient"),
    "next-model": Kind("next-model", None),
}


@dataclass(frozen=True)
class ScorerConfig:
    kind: str = "gru"
    hidden_size: int = 1000
    bidirectional: bool = False
    attention: str | None = None
    input_dropout: float = 0.0
    dropout: float = 0.0
    widths: tuple[int, ...] = (3, 4, 5)
    filters: int = 512
    dense_size: int = 300
    loss: str | None = None  # The kind's own, unless given.
    penalty: float = 1.0  # On the squared weights of a regression.
    read_once: bool = True  # Whether a cross-encoder reads a context once for all its endings.
    fine_tune: bool = True  # An entailment model also works as it is.

    def __post_init__(self) -> None:
        require_choice("model.kind", self.kind, KINDS)
        if self.attention is not None or self.kind == "attention":
            require_choice("model.attention", self.attention, ATTENTIONS)
        require(
            self.kind in (*CELLS, "attention") or not self.attention,
            f"a {self.kind} takes no model.attention",
        )
        require(
            self.kind in CELLS or not self.bidirectional,
            f"model.bidirectional needs a recurrent model.kind: {', '.join(CELLS)}",
        )
        require(
            self.kind == "entailment" or self.fine_tune,
            f"a {self.kind} model takes no model.fine_tune, which is for entailment models",
        )
        if self.loss is not None:
            require_choice("model.loss", self.loss, ("binary", "softmax", "sigmoid"))
        for key in ("hidden_size", "filters", "dense_size", "penalty"):
            require(0 < getattr(self, key) < math.inf, f"model.{key} must be above 0")
        for key in ("input_dropout", "dropout"):
            require(0 <= getattr(self, key) < 1, f"model.{key} must be at least 0 and below 1")
        require(min(self.widths, default=0) > 0, "model.widths must list numbers above 0")

    @property
    def traits(self) -> Kind:
        own = KINDS[self.kind]
        learns_by = own.learns_by if self.fine_tune else None
        return own._replace(learns_by=learns_by, loss=self.loss or own.loss)
