"""What the scorers that fine-tune a transformer have in common."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor

from modeling.cloze.score_cache import Texts
from modeling.cloze.text_scorer import TextScorer
from modeling.devices import mixed_precision
from modeling.hf.backbones import Transformer


class FineTunedScorer(TextScorer):
    """Its state is the weights that learn. The others are the backbone's, and are not stored."""

    def __init__(self, transformer: Transformer, precision: str) -> None:
        super().__init__()
        self.transformer, self.precision = transformer, precision

    def forward(self, contexts: Texts, endings: Texts) -> Tensor:
        with mixed_precision(self.transformer.device, self.precision):
            return self.read(contexts, endings)

    def read(self, contexts: Texts, endings: Texts) -> Tensor:
        raise NotImplementedError

    def state_dict(self, *args: Any, **kwargs: Any) -> Any:
        return {name: one.detach() for name, one in self.named_parameters() if one.requires_grad}

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        if odd := sorted(state_dict.keys() ^ self.state_dict().keys()):
            raise RuntimeError(f"the state_dict does not fit the backbone, {odd[0]} for one")
        return super().load_state_dict(state_dict, strict=False)
