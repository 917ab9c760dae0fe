"""What a scorer stands on: sentence vectors, n-grams, a backbone or a next-sentence model."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from modeling.backbones import Backbone, Transformer
from modeling.cloze.cross_encoder import CrossEncoder
from modeling.cloze.entailment import EntailmentScorer, label_columns
from modeling.cloze.likelihood import (
    Likelihoods,
    LikelihoodScorer,
    TunedLikelihoodScorer,
    ending_log_likelihoods,
)
from modeling.cloze.memory import Remembered, Texts
from modeling.cloze.objective import AnyScorer
from modeling.cloze.scorer import Scorer
from modeling.cloze.style import StyleScorer
from modeling.cloze.texts import flat
from modeling.cloze.tuned import TunedScorer
from modeling.devices import mixed_precision
from modeling.pretrained import Pretrained
from pipelines.chores import Delegate, embedding
from pipelines.cloze.config import ClozeConfig
from pipelines.cloze.next_source import NextSource
from pipelines.embedding import Embedder
from pipelines.overlap import Seen
from pipelines.results import Regime

Weights = Mapping[str, Tensor]
BACKBONE = "backbone"


class Basis:
    """Its own answers are those of a scorer that reads text with nothing pretrained."""

    is_slow: ClassVar[bool] = False

    @classmethod
    def find(cls, config: ClozeConfig, device: torch.device, use_cache: bool = True) -> Self:
        return cls()

    @classmethod
    def load(
        cls,
        config: ClozeConfig,
        folder: Path,
        header: Mapping[str, Any],
        device: torch.device,
        use_cache: bool,
    ) -> Self:
        return cls()

    def save(self, folder: Path, self_contained: bool, bundle: bool) -> dict[str, Any]:
        """Returns what the model's header must hold."""
        return {}

    def exact(self, config: ClozeConfig) -> ClozeConfig:
        return config

    @property
    def revisions(self) -> dict[str, str]:
        return {}

    @property
    def requirements(self) -> list[str]:
        return []

    @property
    def regime(self) -> Regime:
        return Regime.ZERO_SHOT

    @property
    def seen(self) -> Seen:
        """What the parts that were trained here have learnt from."""
        return Seen()

    def store(self, sentences: Sequence[str], delegate: Delegate | None = None) -> int:
        """Fill the cache, and return how many vectors were new."""
        return 0

    def table(self, sentences: Sequence[str]) -> Any:
        """What the scorer reads."""
        return sentences

    def scorer(self, config: ClozeConfig, weights: Weights) -> AnyScorer:
        raise NotImplementedError


class Ngrams(Basis):
    @property
    def requirements(self) -> list[str]:
        return ["scikit-learn"]

    def scorer(self, config: ClozeConfig, weights: Weights) -> AnyScorer:
        scorer = StyleScorer()
        scorer.load_state_dict(weights)
        return scorer


class Vectors(Basis):
    def __init__(self, embedder: Embedder, device: torch.device) -> None:
        self.embedder, self.device = embedder, device

    @classmethod
    def find(cls, config: ClozeConfig, device: torch.device, use_cache: bool = True) -> Self:
        return cls(Embedder.find(config.encoder, device, use_cache), device)

    @classmethod
    def load(
        cls,
        config: ClozeConfig,
        folder: Path,
        header: Mapping[str, Any],
        device: torch.device,
        use_cache: bool,
    ) -> Self:
        embedder = Embedder.load(folder, header["encoders"], device, use_cache)
        return cls(embedder.with_int8(config.encoder.int8), device)

    def save(self, folder: Path, self_contained: bool, bundle: bool) -> dict[str, Any]:
        return {"encoders": self.embedder.save(folder, self_contained, bundle)}

    def exact(self, config: ClozeConfig) -> ClozeConfig:
        return replace(config, encoder=replace(config.encoder, name=self.embedder.exact_names))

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
    def seen(self) -> Seen:
        return self.embedder.seen

    def store(self, sentences: Sequence[str], delegate: Delegate | None = None) -> int:
        elsewhere = 0
        if delegate:
            elsewhere = sum(delegate(embedding(one, sentences)) for one in self.embedder.encoders)
        return elsewhere + self.embedder.store(sentences)

    def table(self, sentences: Sequence[str]) -> Tensor:
        return self.embedder.vectors(sentences)

    def scorer(self, config: ClozeConfig, weights: Weights) -> AnyScorer:
        # Without weights it is the cosine, which takes vectors of any width as they are.
        plain = {"mean": torch.zeros(1), "deviation": torch.ones(1)}
        return Scorer.with_weights(config.model, weights or plain).to(self.device)


class _OneModel(Basis):
    """The model of `backbone.name`."""

    is_slow = True
    source_type: ClassVar[type[Pretrained]]

    def __init__(self, config: ClozeConfig, source: Any, use_cache: bool = True) -> None:
        self.config, self.source, self.use_cache = config, source, use_cache

    @classmethod
    def find(cls, config: ClozeConfig, device: torch.device, use_cache: bool = True) -> Self:
        return cls(config, cls.source_type.find(str(config.backbone.name), device), use_cache)

    @classmethod
    def load(
        cls,
        config: ClozeConfig,
        folder: Path,
        header: Mapping[str, Any],
        device: torch.device,
        use_cache: bool,
    ) -> Self:
        return cls(config, cls.source_type.of_entry(header[BACKBONE], folder, device), use_cache)

    def save(self, folder: Path, self_contained: bool, bundle: bool) -> dict[str, Any]:
        entry = {"name": self.source.name, "revision": self.source.revision}
        if self.source.needs_packing(self_contained, bundle):
            self._pack(folder / BACKBONE, bundle)
            entry["folder"] = BACKBONE
        return {BACKBONE: entry}

    def exact(self, config: ClozeConfig) -> ClozeConfig:
        return replace(config, backbone=replace(config.backbone, name=self.source.exact_name))

    @property
    def revisions(self) -> dict[str, str]:
        return {BACKBONE: self.source.identity}

    def scorer(self, config: ClozeConfig, weights: Weights) -> AnyScorer:
        return LikelihoodScorer(self._likelihoods, config.likelihood)

    @cached_property
    def _likelihoods(self) -> Likelihoods:
        return Remembered(self._ask) if self.use_cache else self._ask

    def _ask(self, contexts: Texts, endings: Texts) -> list[tuple[float, int]]:
        raise NotImplementedError

    def _pack(self, folder: Path, bundle: bool) -> None:
        raise NotImplementedError


class OnBackbone(_OneModel):
    source_type = Backbone
    source: Backbone

    @property
    def requirements(self) -> list[str]:
        return ["transformers"]

    @cached_property
    def transformer(self) -> Transformer:
        """As it was pretrained."""
        causal = self.config.model.traits.stands_on == "language-model"
        return self.source.load(causal, self.config.backbone.layers)

    def exact(self, config: ClozeConfig) -> ClozeConfig:
        """`model.read_once` records how a cross-encoder really reads."""
        if config.model.traits.stands_on == "encoder" and not self.transformer.can_share_context:
            config = replace(config, model=replace(config.model, read_once=False))
        return super().exact(config)

    def scorer(self, config: ClozeConfig, weights: Weights) -> AnyScorer:
        if not config.model.traits.learns_by:
            return super().scorer(config, weights)
        scorer = tuned_scorer(config, self.transformer, self.source.device, weights)
        if self.use_cache:
            scorer.remember()
        return scorer

    def _ask(self, contexts: Texts, endings: Texts) -> list[tuple[float, int]]:
        transformer = self.transformer
        with mixed_precision(transformer.device, self.config.training.precision):
            return flat(ending_log_likelihoods(transformer, contexts, endings))

    def _pack(self, folder: Path, bundle: bool) -> None:
        if self.source.copy:
            shutil.copytree(self.source.copy, folder, dirs_exist_ok=True)
        else:
            self.transformer.save(folder)


class OnEntailmentModel(OnBackbone):
    @cached_property
    def transformer(self) -> Transformer:
        return self.source.load_classifier()

    def exact(self, config: ClozeConfig) -> ClozeConfig:
        """Refuses a backbone that will not do, before the data is read."""
        label_columns(self.transformer.model.config.id2label)
        if config.model.fine_tune:
            self.transformer.layers_above(config.backbone.frozen_layers)
        return super().exact(config)

    def scorer(self, config: ClozeConfig, weights: Weights) -> AnyScorer:
        return super().scorer(config, weights) if config.model.traits.learns_by else self._untuned

    @cached_property
    def _untuned(self) -> EntailmentScorer:
        scorer = EntailmentScorer(self.transformer, self.config.training.precision)
        if self.use_cache:
            scorer.remember()
        return scorer


class OnNextModel(_OneModel):
    source_type = NextSource
    source: NextSource

    @classmethod
    def find(cls, config: ClozeConfig, device: torch.device, use_cache: bool = True) -> Self:
        found = super().find(config, device, use_cache)
        found.source.predictor.check_has_likelihood()
        return found

    @property
    def requirements(self) -> list[str]:
        return self.source.predictor.requirements

    @property
    def regime(self) -> Regime:
        return self.source.predictor.learnt_from

    @property
    def seen(self) -> Seen:
        return Seen(self.source.predictor.seen.trained_on)

    def _ask(self, contexts: Texts, endings: Texts) -> list[tuple[float, int]]:
        return flat(self.source.predictor.log_likelihoods(contexts, endings))

    def _pack(self, folder: Path, bundle: bool) -> None:
        self.source.save(folder, bundle)


BASES: dict[str, type[Basis]] = {
    "vectors": Vectors,
    "n-grams": Ngrams,
    "encoder": OnBackbone,
    "entailment": OnEntailmentModel,
    "language-model": OnBackbone,
    "next-model": OnNextModel,
}


def basis_for(config: ClozeConfig) -> type[Basis]:
    return BASES[config.model.traits.stands_on]


def tuned_scorer(
    config: ClozeConfig, pretrained: Transformer, device: torch.device, weights: Weights | None
) -> TunedScorer:
    """On a copy of `pretrained`, which other trials and checkpoints start from too."""
    transformer = pretrained.copy_for_training(config.backbone.frozen_layers, config.model.dropout)
    precision = config.training.precision
    scorer: TunedScorer
    if config.model.traits.stands_on == "encoder":
        scorer = CrossEncoder(transformer, config.model.read_once, precision)
    elif config.model.traits.stands_on == "entailment":
        scorer = EntailmentScorer(transformer, precision)
    else:
        scorer = TunedLikelihoodScorer(transformer, config.likelihood, precision)
    scorer.to(device).eval()
    if weights is not None:
        scorer.load_state_dict(weights)
    return scorer
