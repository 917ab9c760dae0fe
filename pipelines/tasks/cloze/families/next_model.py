"""The family that scores an ending by its likelihood under a next-sentence model."""

from pathlib import Path
from typing import Self

import torch

from modeling.cloze.score_cache import Texts
from modeling.cloze.text_scorer import concatenate
from pipelines.data.overlap import SeenData
from pipelines.results import Regime
from pipelines.store.model_folder import save_model
from pipelines.tasks.cloze.config import ClozeConfig
from pipelines.tasks.cloze.families.pretrained import PretrainedFamily
from pipelines.tasks.cloze.next_sentence_model import NextSentenceModel


class NextModelFamily(PretrainedFamily[NextSentenceModel]):
    source_type = NextSentenceModel

    @classmethod
    def find(cls, config: ClozeConfig, device: torch.device, use_cache: bool = True) -> Self:
        family = super().find(config, device, use_cache)
        family.source.predictor.check_has_likelihood()
        return family

    def pack(self, folder: Path, bundle: bool) -> None:
        save_model(self.source.predictor, folder, bundle=bundle)

    @property
    def requirements(self) -> list[str]:
        return self.source.predictor.requirements

    @property
    def regime(self) -> Regime:
        return self.source.predictor.training_regime

    @property
    def seen(self) -> SeenData:
        return SeenData(self.source.predictor.seen.trained_on)

    @property
    def cache_key(self) -> object:
        return self.revisions, self.source.predictor.context_parser

    def log_likelihoods(self, contexts: Texts, endings: Texts) -> list[tuple[float, int]]:
        return concatenate(self.source.predictor.log_likelihoods(contexts, endings))
