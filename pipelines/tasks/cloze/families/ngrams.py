"""The family that scores an ending by its n-grams alone."""

import torch

from modeling.cloze.ngrams import NgramScorer
from modeling.cloze.objective import AnyScorer
from pipelines.tasks.cloze.config import ClozeConfig
from pipelines.tasks.cloze.families.base import ClozeFamily, ClozeTrainingData, Weights


class NgramFamily(ClozeFamily):
    @property
    def requirements(self) -> list[str]:
        return ["scikit-learn"]

    @classmethod
    def trainable_scorer(
        cls, data: ClozeTrainingData, config: ClozeConfig, device: torch.device
    ) -> AnyScorer:
        return cls().scorer(config, data.weights) if data.weights else NgramScorer()

    def scorer(self, config: ClozeConfig, weights: Weights) -> AnyScorer:
        scorer = NgramScorer()
        scorer.load_state_dict(weights)
        return scorer
