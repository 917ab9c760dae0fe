"""The family of entailment (NLI) models, as they are or fine-tuned."""

from dataclasses import replace
from functools import cached_property

from modeling.cloze.entailment import EntailmentScorer, label_columns
from modeling.cloze.fine_tuned import FineTunedScorer
from modeling.cloze.objective import AnyScorer
from modeling.devices import uses_bfloat16
from modeling.hf.backbones import Transformer
from modeling.kernels import has_int8_kernels
from pipelines.tasks.cloze.config import ClozeConfig
from pipelines.tasks.cloze.families.base import Weights
from pipelines.tasks.cloze.families.pretrained import TransformerFamily


class EntailmentFamily(TransformerFamily):
    works_untrained = True

    @cached_property
    def transformer(self) -> Transformer:
        return self.source.load_classifier()

    @staticmethod
    def with_head(transformer: Transformer, config: ClozeConfig) -> FineTunedScorer:
        return EntailmentScorer(transformer, config.training.precision)

    def pin(self, config: ClozeConfig) -> ClozeConfig:
        """Also refuse an unsuitable backbone, before the data is read."""
        label_columns(self.transformer.model.config.id2label)
        if config.model.fine_tune:
            self.transformer.layers_above(config.backbone.frozen_layers)
        backbone = replace(config.backbone, int8=self._uses_int8(config))
        return super().pin(replace(config, backbone=backbone))

    def scorer(self, config: ClozeConfig, weights: Weights) -> AnyScorer:
        scorer = super().scorer(config, weights) if config.model.fine_tune else self._untrained
        assert isinstance(scorer, EntailmentScorer)
        if self._uses_int8(config):
            scorer.enable_int8()
        return scorer

    def _uses_int8(self, config: ClozeConfig) -> bool:
        """Resolve `auto`. Only DeBERTa is known to keep its answers, and bfloat16 goes first."""
        if config.backbone.int8 != "auto":
            return config.backbone.int8
        device, precision = self.source.device, config.training.precision
        return (
            has_int8_kernels(device)
            and self.transformer.model.config.model_type == "deberta-v2"
            and precision != "float32"
            and not uses_bfloat16(device, precision)
        )

    @cached_property
    def _untrained(self) -> FineTunedScorer:
        scorer = self.with_head(self.transformer, self.config)
        if self.use_cache:
            scorer.enable_cache()
        return scorer
