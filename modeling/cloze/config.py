"""The kinds of scorer, and their settings."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from modeling.cloze.attention import ATTENTIONS
from modeling.cloze.recurrent import CELLS
from modeling.errors import require, require_choice


class KindTraits(NamedTuple):
    input_type: str  # vectors, n-grams, encoder, entailment, language-model or next-model
    solver: str | None  # gradient or regression
    loss: str = "softmax"


KINDS = {
    **dict.fromkeys([*CELLS, "attention", "tcnn"], KindTraits("vectors", "gradient", "binary")),
    "ranker": KindTraits("vectors", "gradient"),
    "cosine": KindTraits("vectors", None),
    "linear": KindTraits("vectors", "regression"),
    "ending-only": KindTraits("n-grams", "regression"),
    "cross-encoder": KindTraits("encoder", "gradient"),
    "entailment": KindTraits("entailment", "gradient"),
    "language-model": KindTraits("language-model", None),
    "tuned-language-model": KindTraits("language-model", "gradient"),
    "next-model": KindTraits("next-model", None),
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
    loss: str | None = None  # By default, that of the kind.
    penalty: float = 1.0  # On the squared weights of a regression.
    read_once: bool = True  # Whether a cross-encoder encodes a context once for all endings.
    fine_tune: bool = True  # An entailment model also works as it is.

    def __post_init__(self) -> None:
        require_choice("model.kind", self.kind, KINDS)
        if self.attention is not None or self.kind == "attention":
            require_choice("model.attention", self.attention, ATTENTIONS)
        if self.loss is not None:
            require_choice("model.loss", self.loss, ("binary", "softmax", "sigmoid"))
        for key in ("hidden_size", "filters", "dense_size", "penalty"):
            require(0 < getattr(self, key) < math.inf, f"model.{key} must be above 0")
        for key in ("input_dropout", "dropout"):
            require(0 <= getattr(self, key) < 1, f"model.{key} must be at least 0 and below 1")
        require(min(self.widths, default=0) > 0, "model.widths must list numbers above 0")

    @property
    def traits(self) -> KindTraits:
        traits = KINDS[self.kind]
        solver = traits.solver if self.fine_tune or self.kind != "entailment" else None
        return traits._replace(solver=solver, loss=self.loss or traits.loss)
