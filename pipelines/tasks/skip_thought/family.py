"""The task's one model family: a GRU encoder with two decoders."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file
from torch import Tensor

from modeling.files import save_json, save_tensors
from modeling.seeds import seed_torch
from modeling.seq2seq.objective import target_counts
from modeling.skip_thought.network import SkipThought
from modeling.skip_thought.objective import SkipThoughtObjective, validate
from modeling.text.batches import Pairs
from modeling.text.vocabulary import Vocabulary
from modeling.training.checkpoints import Checkpoints
from modeling.training.loop import Progress, train
from pipelines.embedding.sentence_encoder import vocabulary_from_json, vocabulary_to_json
from pipelines.protocols import ModelFamily, StoredModel
from pipelines.store.model_folder import VOCABULARY, WEIGHTS
from pipelines.tasks.skip_thought.config import SkipThoughtConfig


@dataclass(frozen=True)
class SkipThoughtModel(ModelFamily["SkipThoughtTrainingData", SkipThoughtConfig]):
    vocabulary: Vocabulary
    network: SkipThought

    @staticmethod
    def fit(
        data: "SkipThoughtTrainingData",
        config: SkipThoughtConfig,
        device: torch.device,
        folder: Path,
    ) -> Iterator[Progress]:
        seed_torch(config.seed, "weights")
        network = SkipThought(config.model, len(data.vocabulary))
        if data.initial_weights:
            network.load_state_dict(data.initial_weights)
        else:
            network.start_from(target_counts(data.pairs, len(data.vocabulary)))
        objective = SkipThoughtObjective(
            network.to(device), data.pairs, data.valid, config.training.batch_size, config.seed
        )
        yield from train(network, objective, config.training, config.seed, Checkpoints(folder))

    def save(self, folder: Path, self_contained: bool, bundle: bool) -> dict[str, Any]:
        save_json(folder / VOCABULARY, vocabulary_to_json(self.vocabulary))
        save_tensors(folder / WEIGHTS, self.network.state_dict())
        return {}

    @classmethod
    def load(cls, config: SkipThoughtConfig, stored: StoredModel) -> Self:
        vocabulary = vocabulary_from_json(json.loads((stored.folder / VOCABULARY).read_bytes()))
        weights = load_file(stored.folder / WEIGHTS)
        return cls.with_weights(config, vocabulary, weights, stored.device)

    @classmethod
    def with_weights(
        cls,
        config: SkipThoughtConfig,
        vocabulary: Vocabulary,
        weights: Mapping[str, Tensor],
        device: torch.device,
    ) -> Self:
        network = SkipThought(config.model, len(vocabulary))
        network.load_state_dict(weights)
        return cls(vocabulary, network.to(device))


@dataclass(frozen=True)
class SkipThoughtTrainingData:
    vocabulary: Vocabulary
    pairs: Pairs
    valid: Pairs
    initial_weights: Mapping[str, Tensor] | None

    def fit(
        self, config: SkipThoughtConfig, device: torch.device, folder: Path
    ) -> Iterator[Progress]:
        return SkipThoughtModel.fit(self, config, device, folder)

    def validation_scores(
        self, config: SkipThoughtConfig, device: torch.device, folder: Path
    ) -> dict[str, float]:
        checkpoints = Checkpoints(folder)
        weights = checkpoints.weights(checkpoints.best_steps()[0])
        best = SkipThoughtModel.with_weights(config, self.vocabulary, weights, device)
        return validate(best.network, self.valid).metrics
