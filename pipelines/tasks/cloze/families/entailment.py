"""The family of entailment (NLI) models, as they are or fine-tuned."""

from functools import cached_property

from modeling.cloze.entailment import EntailmentScorer, label_columns
from modeling.cloze.fine_tuned import FineTunedScorer
from modeling.cloze.objective import AnyScorer
from modeling.hf.backbones import Transformer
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
        return super().pin(config)

    def scorer(self, config: ClozeConfig, weights: Weights) -> AnyScorer:
        return super().scorer(config, weights) if config.model.fine_tune else self._untrained

    @cached_property
    def _untrained(self) -> FineTunedScorer:
        scorer = self.with_head(self.transformer, self.config)
        if self.use_cache:
            scorer.enable_cache()
        return scorer
