"""The base class of cloze model families, and the training data that they fit."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from modeling.cloze.examples import ClozeTensors, Examples
from modeling.cloze.negatives import NegativeSampler
from modeling.cloze.ngrams import NgramScorer
from modeling.cloze.objective import (
    AnyScorer,
    ClozeObjective,
    TextObjective,
    validate,
    validation_of,
)
from modeling.cloze.regression import solve
from modeling.cloze.text_scorer import pad_logits
from modeling.cloze.vector_scorer import VectorScorer
from modeling.hf.backbones import Transformer
from modeling.seeds import seed_torch
from modeling.training.checkpoints import Checkpoints, TrainState
from modeling.training.loop import Progress, train
from pipelines.data.overlap import SeenData
from pipelines.protocols import ModelFamily, StoredModel
from pipelines.results import Regime
from pipelines.shards import Executor
from pipelines.tasks.cloze.config import ClozeConfig

Weights = Mapping[str, Tensor]


class ClozeFamily(ModelFamily["ClozeTrainingData", ClozeConfig]):
    """Base class of model families. The defaults suit one with no pretrained part.

    An instance holds the pretrained parts, and builds a scorer on them from trained weights.
    """

    is_slow: ClassVar[bool] = False  # Its diagnostics then take a sample of the items.
    works_untrained: ClassVar[bool] = False  # Its first weights then count as a checkpoint.

    @classmethod
    def find(cls, config: ClozeConfig, device: torch.device, use_cache: bool = True) -> Self:
        """Look up the pretrained parts that the configuration names."""
        return cls()

    @classmethod
    def load(cls, config: ClozeConfig, stored: StoredModel) -> Self:
        return cls()

    def save(self, folder: Path, self_contained: bool, bundle: bool) -> dict[str, Any]:
        return {}

    @classmethod
    def fit(
        cls, data: "ClozeTrainingData", config: ClozeConfig, device: torch.device, folder: Path
    ) -> Iterator[Progress]:
        tensors, checkpoints, traits = data.tensors, Checkpoints(folder), config.model.traits
        seed_torch(config.seed, "weights")
        scorer = cls.trainable_scorer(data, config, device)
        if traits.solver == "regression":
            assert isinstance(scorer, VectorScorer | NgramScorer)
            examples = NegativeSampler(tensors, config.negatives, config.seed).for_epoch(0)
            solve(scorer, tensors.table, examples, config.model.penalty)
            checkpoints.save(
                TrainState(step=1, best=[(validate(scorer, tensors).score, 1)]), scorer
            )
            return
        objective = (TextObjective if tensors.sentences else ClozeObjective)(
            scorer, tensors, config.negatives, config.training.batch_size, config.seed, traits.loss
        )
        yield from train(
            scorer, objective, config.training, config.seed, checkpoints, cls.works_untrained
        )

    @classmethod
    def trainable_scorer(
        cls, data: "ClozeTrainingData", config: ClozeConfig, device: torch.device
    ) -> AnyScorer:
        """Build a scorer from the training data alone, as a worker must."""
        raise NotImplementedError

    def scorer(self, config: ClozeConfig, weights: Weights) -> AnyScorer:
        """Build a scorer for inference. One that learns nothing gets no weights."""
        raise NotImplementedError

    def as_scored(self, config: ClozeConfig) -> ClozeConfig:
        """Return the settings to store, so that no other machine rounds more than this one."""
        return config

    @property
    def regime(self) -> Regime:
        return Regime.ZERO_SHOT

    @property
    def seen(self) -> SeenData:
        """The texts that thenwhat trained the pretrained parts on."""
        return SeenData()

    @property
    def cache_key(self) -> object:
        """What its scores depend on, beyond the model's own files and settings."""
        return self.revisions

    def backbone_to_train(self) -> Transformer | None:
        """Return the transformer that trainings start from, on the CPU."""
        return None

    def fill_cache(self, sentences: Sequence[str], executor: Executor | None = None) -> int:
        """Embed the sentences that the cache lacks, and return how many vectors were new."""
        return 0

    def table(self, sentences: Sequence[str]) -> Any:
        """Return the scorer's input for each sentence: a vector, or the text itself."""
        return sentences

    def training_table(self, sentences: Sequence[str]) -> Any:
        """Return the `table` of a training's sentences, which may be very many."""
        return self.table(sentences)


@dataclass(frozen=True)
class ClozeTrainingData:
    family: type[ClozeFamily]
    # Mapped from disk. Ray shares a plain array among a node's trials, but would copy a tensor.
    vectors: np.ndarray
    without_vectors: ClozeTensors
    weights: Weights | None  # That the scorer begins with, in place of fresh ones.
    backbone: Transformer | None

    @property
    def tensors(self) -> ClozeTensors:
        # A shared array is read-only, and nothing writes to the vectors.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return replace(self.without_vectors, vectors=torch.from_numpy(self.vectors))

    def fit(self, config: ClozeConfig, device: torch.device, folder: Path) -> Iterator[Progress]:
        return self.family.fit(self, config, device, folder)

    def validation_scores(
        self, config: ClozeConfig, device: torch.device, folder: Path
    ) -> dict[str, float]:
        checkpoints = Checkpoints(folder)
        weights = checkpoints.weights(checkpoints.best_steps()[0])
        best = self.family.trainable_scorer(replace(self, weights=weights), config, device)
        return validate(best, self.tensors).metrics


@dataclass(frozen=True)
class PrecomputedScores:
    """The training data of a model that learns nothing: its output on the validation items."""

    values: Tensor  # Its logits, or the terms of its likelihoods, which a trial weighs.
    valid: Examples
    answers: Tensor

    def fit(self, config: ClozeConfig, device: torch.device, folder: Path) -> Iterator[Progress]:
        yield from ()

    def validation_scores(
        self, config: ClozeConfig, device: torch.device, folder: Path
    ) -> dict[str, float]:
        logits = self.values
        if config.model.traits.input_type in ("language-model", "next-model"):
            logits = pad_logits(config.likelihood.logits(*self.values), self.valid)
        return validation_of(logits, self.valid, self.answers).metrics
