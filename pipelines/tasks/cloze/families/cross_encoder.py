"""The family of pretrained encoders that read the story and an ending together."""

from dataclasses import replace
from functools import cached_property

from modeling.cloze.cross_encoder import CrossEncoder
from modeling.cloze.fine_tuned import FineTunedScorer
from modeling.hf.backbones import Transformer
from pipelines.tasks.cloze.config import ClozeConfig
from pipelines.tasks.cloze.families.pretrained import TransformerFamily


class CrossEncoderFamily(TransformerFamily):
    @cached_property
    def transformer(self) -> Transformer:
        return self.source.load(causal=False, layers=self.config.backbone.layers)

    @staticmethod
    def with_head(transformer: Transformer, config: ClozeConfig) -> FineTunedScorer:
        return CrossEncoder(transformer, config.model.read_once, config.training.precision)

    def pin(self, config: ClozeConfig) -> ClozeConfig:
        """Also record in `model.read_once` whether the backbone can really share a context."""
        if not self.transformer.can_share_context:
            config = replace(config, model=replace(config.model, read_once=False))
        return super().pin(config)
