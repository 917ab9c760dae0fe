"""Base class of the scorers that fine-tune a transformer."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor

from modeling.cloze.score_cache import Texts
from modeling.cloze.text_scorer import TextScorer
from modeling.devices import mixed_precision
from modeling.hf.backbones import Transformer


class FineTunedScorer(TextScorer):
    """Text scorer whose `state_dict` holds only trainable weights. The rest are the backbone's."""

    def __init__(self, transformer: Transformer, precision: str) -> None:
        super().__init__()
        self.transformer, self.precision = transformer, precision

    def forward(self, contexts: Texts, endings: Texts) -> Tensor:
        with mixed_precision(self.transformer.device, self.precision):
            return self._forward(contexts, endings)

    def _forward(self, contexts: Texts, endings: Texts) -> Tensor:
        raise NotImplementedError

    def state_dict(self, *args: Any, **kwargs: Any) -> Any:
        return {name: p.detach() for name, p in self.named_parameters() if p.requires_grad}

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        if mismatched := sorted(state_dict.keys() ^ self.state_dict().keys()):
            raise RuntimeError(f"the state_dict does not fit the backbone, {mismatched[0]} for one")
        return super().load_state_dict(state_dict, strict=False)
