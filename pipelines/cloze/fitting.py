"""A Story Cloze training, once its data is tensors."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor

from modeling.checkpoints import Checkpoints
from modeling.cloze.examples import TrainingData
from modeling.cloze.objective import ClozeObjective, validate
from modeling.cloze.scorer import Scorer
from modeling.files import weights_on_host
from modeling.seeds import seed_torch
from modeling.training import Progress, train
from pipelines.cloze.config import ClozeConfig


@dataclass(frozen=True)
class PreparedCloze:
    vectors: np.ndarray  # Ray shares an array among a node's trials, but would copy a tensor.
    rest: TrainingData
    start: dict[str, Tensor] | None

    @classmethod
    def of(cls, data: TrainingData, start: Scorer | None) -> Self:
        rest = replace(data, vectors=torch.empty(0))
        return cls(data.vectors.numpy(), rest, weights_on_host(start) if start else None)

    def fit(self, config: ClozeConfig, device: torch.device, folder: Path) -> Iterator[Progress]:
        data = self._data()
        seed_torch(config.seed, "weights")
        scorer = Scorer(config.model, data.vectors.shape[1])
        if self.start:
            scorer.load_state_dict(self.start)
        else:
            scorer.standardise_for(data.vectors, data.stories)
        scorer.to(device)
        objective = ClozeObjective(
            scorer, data, config.negatives, config.training.batch_size, config.seed
        )
        yield from train(scorer, objective, config.training, config.seed, Checkpoints(folder))

    def assess(self, config: ClozeConfig, device: torch.device, folder: Path) -> dict[str, float]:
        checkpoints = Checkpoints(folder)
        best = Scorer.with_weights(config.model, checkpoints.weights(checkpoints.best_steps()[0]))
        return validate(best.to(device), self._data()).metrics

    def _data(self) -> TrainingData:
        # A shared array is read-only, and nothing writes to the vectors.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return replace(self.rest, vectors=torch.from_numpy(self.vectors))
