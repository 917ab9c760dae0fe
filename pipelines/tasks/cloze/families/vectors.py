"""The family that scores frozen sentence vectors: the report's models, and others."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from modeling.cloze.objective import AnyScorer
from modeling.cloze.vector_scorer import VectorScorer
from modeling.encoders.pretrained import EncoderConfig
from pipelines.data.overlap import SeenData
from pipelines.embedding.embedder import Embedder, embedding_job
from pipelines.protocols import StoredModel
from pipelines.results import Regime
from pipelines.shards import Executor
from pipelines.tasks.cloze.config import ClozeConfig
from pipelines.tasks.cloze.families.base import ClozeFamily, ClozeTrainingData, Weights


class VectorFamily(ClozeFamily):
    def __init__(self, embedder: Embedder, device: torch.device) -> None:
        self.embedder, self.device = embedder, device

    @classmethod
    def find(cls, config: ClozeConfig, device: torch.device, use_cache: bool = True) -> Self:
        return cls(Embedder.find(config.encoder, device, use_cache), device)

    @classmethod
    def load(cls, config: ClozeConfig, stored: StoredModel) -> Self:
        folder, header, device, use_cache = stored
        embedder = Embedder.load(folder, header["encoders"], device, use_cache)
        return cls(embedder.with_int8(config.encoder.uses_int8(device)), device)

    def save(self, folder: Path, self_contained: bool, bundle: bool) -> dict[str, Any]:
        return {"encoders": self.embedder.save(folder, self_contained, bundle)}

    @classmethod
    def trainable_scorer(
        cls, data: ClozeTrainingData, config: ClozeConfig, device: torch.device
    ) -> AnyScorer:
        scorer = VectorScorer(config.model, data.vectors.shape[1]).to(device)
        if data.weights:
            scorer.load_state_dict(data.weights)
        else:
            scorer.standardise_for(data.tensors.vectors, data.tensors.stories)
        return scorer

    def scorer(self, config: ClozeConfig, weights: Weights) -> AnyScorer:
        # Without weights it is the cosine, which takes vectors of any width as they are.
        identity = {"mean": torch.zeros(1), "deviation": torch.ones(1)}
        return VectorScorer.with_weights(config.model, weights or identity).to(self.device)

    def pin(self, config: ClozeConfig) -> ClozeConfig:
        int8 = self.embedder.int8 if config.encoder.int8 == "auto" else config.encoder.int8
        return replace(config, encoder=EncoderConfig(self.embedder.pinned_names, int8))

    @property
    def revisions(self) -> dict[str, str]:
        return {"encoder": self.embedder.identity}

    @property
    def requirements(self) -> list[str]:
        return self.embedder.requirements

    @property
    def regime(self) -> Regime:
        return self.embedder.regime

    @property
    def seen(self) -> SeenData:
        return self.embedder.seen

    def fill_cache(self, sentences: Sequence[str], executor: Executor | None = None) -> int:
        jobs = (embedding_job(encoder, sentences) for encoder in self.embedder.encoders)
        on_workers = sum(map(executor, jobs)) if executor else 0
        return on_workers + self.embedder.fill_cache(sentences)

    def table(self, sentences: Sequence[str]) -> Tensor:
        return self.embedder.vectors(sentences)

    def training_table(self, sentences: Sequence[str]) -> Tensor:
        return self.embedder.vectors_on_disk(sentences)
