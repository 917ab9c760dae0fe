"""Base classes of the families that are built on the one model that `backbone.name` names."""

import shutil
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import torch

from modeling.cloze.fine_tuned import FineTunedScorer
from modeling.cloze.likelihood import Likelihoods, LikelihoodScorer
from modeling.cloze.objective import AnyScorer
from modeling.cloze.score_cache import ScoreCache, Texts
from modeling.devices import uses_bfloat16
from modeling.hf.backbones import Backbone, Transformer
from modeling.hf.pretrained import Pretrained
from pipelines.protocols import StoredModel
from pipelines.tasks.cloze.config import ClozeConfig
from pipelines.tasks.cloze.families.base import ClozeFamily, ClozeTrainingData, Weights

BACKBONE = "backbone"

SourceT = TypeVar("SourceT", bound=Pretrained)


class PretrainedFamily(ClozeFamily, Generic[SourceT]):
    """Base class that records the backbone's revision, and saves a copy where one is needed."""

    is_slow = True
    source_type: type[SourceT]

    def __init__(self, config: ClozeConfig, source: SourceT, use_cache: bool = True) -> None:
        self.config, self.source, self.use_cache = config, source, use_cache

    @classmethod
    def find(cls, config: ClozeConfig, device: torch.device, use_cache: bool = True) -> Self:
        return cls(config, cls.source_type.find(str(config.backbone.name), device), use_cache)

    @classmethod
    def load(cls, config: ClozeConfig, stored: StoredModel) -> Self:
        source = cls.source_type.of_entry(stored.header[BACKBONE], stored.folder, stored.device)
        return cls(config, source, stored.use_cache)

    def save(self, folder: Path, self_contained: bool, bundle: bool) -> dict[str, Any]:
        entry = {"name": self.source.name, "revision": self.source.revision}
        if self.source.needs_packing(self_contained, bundle):
            self.pack(folder / BACKBONE, bundle)
            entry["folder"] = BACKBONE
        return {BACKBONE: entry}

    def pack(self, folder: Path, bundle: bool) -> None:
        """Copy the pretrained model's files into `folder`."""
        raise NotImplementedError

    def scorer(self, config: ClozeConfig, weights: Weights) -> AnyScorer:
        """Build the scorer that needs no training, from the model's `log_likelihoods`."""
        return LikelihoodScorer(self._cached_likelihoods, config.likelihood)

    def log_likelihoods(self, contexts: Texts, endings: Texts) -> list[tuple[float, int]]:
        """Return each ending's log-probability and number of tokens, item after item."""
        raise NotImplementedError

    @cached_property
    def _cached_likelihoods(self) -> Likelihoods:
        return ScoreCache(self.log_likelihoods) if self.use_cache else self.log_likelihoods

    def pin(self, config: ClozeConfig) -> ClozeConfig:
        return replace(config, backbone=replace(config.backbone, name=self.source.pinned_name))

    @property
    def revisions(self) -> dict[str, str]:
        return {BACKBONE: self.source.identity}


class TransformerFamily(PretrainedFamily[Backbone]):
    """Base class of fine-tuned Hugging Face models. A subclass loads one and gives it a head."""

    source_type = Backbone

    @cached_property
    def transformer(self) -> Transformer:
        """The backbone with its pretrained weights, which no training changes."""
        raise NotImplementedError

    @staticmethod
    def with_head(transformer: Transformer, config: ClozeConfig) -> FineTunedScorer:
        raise NotImplementedError

    @property
    def requirements(self) -> list[str]:
        return ["transformers"]

    def as_scored(self, config: ClozeConfig) -> ClozeConfig:
        if uses_bfloat16(self.source.device, config.training.precision):
            return config
        return replace(config, training=replace(config.training, precision="float32"))

    def backbone_to_train(self) -> Transformer:
        return self.transformer.cpu()

    @classmethod
    def trainable_scorer(
        cls, data: ClozeTrainingData, config: ClozeConfig, device: torch.device
    ) -> AnyScorer:
        assert data.backbone
        return cls._fine_tuned(data.backbone, config, device, data.weights)

    def scorer(self, config: ClozeConfig, weights: Weights) -> AnyScorer:
        if not config.model.traits.solver:
            return super().scorer(config, weights)
        scorer = self._fine_tuned(self.transformer, config, self.source.device, weights)
        if self.use_cache:
            scorer.enable_cache()
        return scorer

    def pack(self, folder: Path, bundle: bool) -> None:
        if self.source.copy:
            shutil.copytree(self.source.copy, folder, dirs_exist_ok=True)
        else:
            self.transformer.save(folder)

    @classmethod
    def _fine_tuned(
        cls,
        pretrained: Transformer,
        config: ClozeConfig,
        device: torch.device,
        weights: Weights | None,
    ) -> FineTunedScorer:
        copy = pretrained.copy_for_training(config.backbone.frozen_layers, config.model.dropout)
        scorer = cls.with_head(copy, config).to(device).eval()
        if weights is not None:
            scorer.load_state_dict(weights)
        return scorer
