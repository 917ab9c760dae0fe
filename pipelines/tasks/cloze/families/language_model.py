"""The family of causal language models, which score an ending by its likelihood."""

from functools import cached_property

from modeling.cloze.fine_tuned import FineTunedScorer
from modeling.cloze.likelihood import FineTunedLikelihoodScorer, ending_log_likelihoods
from modeling.cloze.score_cache import Texts
from modeling.cloze.text_scorer import concatenate
from modeling.devices import mixed_precision
from modeling.hf.backbones import Transformer
from pipelines.tasks.cloze.config import ClozeConfig
from pipelines.tasks.cloze.families.pretrained import TransformerFamily


class LanguageModelFamily(TransformerFamily):
    works_untrained = True

    @cached_property
    def transformer(self) -> Transformer:
        return self.source.load(causal=True, layers=self.config.backbone.layers)

    @staticmethod
    def with_head(transformer: Transformer, config: ClozeConfig) -> FineTunedScorer:
        return FineTunedLikelihoodScorer(transformer, config.likelihood, config.training.precision)

    def log_likelihoods(self, contexts: Texts, endings: Texts) -> list[tuple[float, int]]:
        transformer = self.transformer
        with mixed_precision(transformer.device, self.config.training.precision):
            return concatenate(ending_log_likelihoods(transformer, contexts, endings))
