"""A skip-thought training, once its data is numbers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from modeling.checkpoints import Checkpoints
from modeling.seeds import seed_torch
from modeling.seq2seq.batches import Pairs
from modeling.seq2seq.objective import target_counts
from modeling.skip_thought.network import SkipThought
from modeling.skip_thought.objective import SkipThoughtObjective, validate
from modeling.training import Progress, train
from pipelines.skip_thought.config import SkipThoughtConfig


@dataclass(frozen=True)
class PreparedSkipThought:
    words: int
    pairs: Pairs
    valid: Pairs
    start: Mapping[str, Tensor] | None

    def fit(
        self, config: SkipThoughtConfig, device: torch.device, folder: Path
    ) -> Iterator[Progress]:
        seed_torch(config.seed, "weights")
        network = SkipThought(config.model, self.words)
        if self.start:
            network.load_state_dict(self.start)
        else:
            network.start_from(target_counts(self.pairs, self.words))
        objective = SkipThoughtObjective(
            network.to(device), self.pairs, self.valid, config.training.batch_size, config.seed
        )
        yield from train(network, objective, config.training, config.seed, Checkpoints(folder))

    def assess(
        self, config: SkipThoughtConfig, device: torch.device, folder: Path
    ) -> dict[str, float]:
        _, best = next(kept_networks(config, self.words, device, folder))
        return validate(best, self.valid).metrics


def kept_networks(
    config: SkipThoughtConfig, words: int, device: torch.device, folder: Path
) -> Iterator[tuple[str, SkipThought]]:
    """The kept checkpoints with their names, the best first."""
    checkpoints = Checkpoints(folder)
    for step in checkpoints.best_steps():
        network = SkipThought(config.model, words)
        network.load_state_dict(checkpoints.weights(step))
        yield f"step-{step}", network.to(device)
