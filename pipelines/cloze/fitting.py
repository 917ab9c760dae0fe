"""A Story Cloze training, once its data is tensors."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor

from modeling.backbones import Transformer
from modeling.checkpoints import Checkpoints, Position
from modeling.cloze.examples import Examples, TrainingData
from modeling.cloze.negatives import WrongEndings
from modeling.cloze.objective import (
    AnyScorer,
    ClozeObjective,
    TextObjective,
    validate,
    validation_of,
)
from modeling.cloze.regression import solve
from modeling.cloze.scorer import Scorer
from modeling.cloze.style import StyleScorer
from modeling.cloze.texts import spread
from modeling.files import weights_on_host
from modeling.seeds import seed_torch
from modeling.training import Progress, train
from pipelines.cloze.bases import Weights, tuned_scorer
from pipelines.cloze.config import ClozeConfig


@dataclass(frozen=True)
class PreparedCloze:
    vectors: np.ndarray  # Ray shares an array among a node's trials, but would copy a tensor.
    rest: TrainingData
    start: dict[str, Tensor] | None
    pretrained: Transformer | None = None

    @classmethod
    def of(
        cls, data: TrainingData, start: AnyScorer | None, pretrained: Transformer | None = None
    ) -> Self:
        rest = replace(data, vectors=torch.empty(0))
        weights = weights_on_host(start) if start else None
        return cls(data.vectors.numpy(), rest, weights, pretrained)

    def fit(self, config: ClozeConfig, device: torch.device, folder: Path) -> Iterator[Progress]:
        data, checkpoints = self._data(), Checkpoints(folder)
        seed_torch(config.seed, "weights")
        scorer = self._scorer(config, device, self.start)
        if isinstance(scorer, Scorer) and not self.start:
            scorer.standardise_for(data.vectors, data.stories)
        if config.model.traits.learns_by == "regression":
            assert isinstance(scorer, Scorer | StyleScorer)
            examples = WrongEndings(data, config.negatives, config.seed).for_epoch(0)
            solve(scorer, data.table, examples, config.model.penalty)
            checkpoints.save(Position(step=1, best=[(validate(scorer, data).score, 1)]), scorer)
            return
        objective = (TextObjective if data.sentences else ClozeObjective)(
            scorer,
            data,
            config.negatives,
            config.training.batch_size,
            config.seed,
            config.model.traits.loss,
        )
        works_untrained = config.model.traits.stands_on in ("entailment", "language-model")
        yield from train(
            scorer, objective, config.training, config.seed, checkpoints, works_untrained
        )

    def assess(self, config: ClozeConfig, device: torch.device, folder: Path) -> dict[str, float]:
        checkpoints = Checkpoints(folder)
        best = self._scorer(config, device, checkpoints.weights(checkpoints.best_steps()[0]))
        return validate(best, self._data()).metrics

    def _scorer(
        self, config: ClozeConfig, device: torch.device, weights: Weights | None
    ) -> AnyScorer:
        if self.pretrained:
            return tuned_scorer(config, self.pretrained, device, weights)
        scorer: AnyScorer = StyleScorer()
        if not self.rest.sentences:
            scorer = Scorer(config.model, self.vectors.shape[1]).to(device)
        if weights:
            scorer.load_state_dict(weights)
        return scorer

    def _data(self) -> TrainingData:
        # A shared array is read-only, and nothing writes to the vectors.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return replace(self.rest, vectors=torch.from_numpy(self.vectors))


@dataclass(frozen=True)
class Untrained:
    """A scorer that learns nothing has read the validation items already, for every trial."""

    values: Tensor  # Its logits, or the terms of its likelihoods, which a trial weighs.
    valid: Examples
    answers: Tensor

    def fit(self, config: ClozeConfig, device: torch.device, folder: Path) -> Iterator[Progress]:
        yield from ()

    def assess(self, config: ClozeConfig, device: torch.device, folder: Path) -> dict[str, float]:
        logits = self.values
        if config.model.traits.stands_on in ("language-model", "next-model"):
            logits = spread(config.likelihood.logits(*self.values), self.valid)
        return validation_of(logits, self.valid, self.answers).metrics
