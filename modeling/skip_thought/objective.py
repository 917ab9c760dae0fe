"""The training objective of a skip-thought model."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from modeling.seeds import seeded_rng
from modeling.seq2seq.objective import SCORING_PAIRS, perplexity_validation
from modeling.skip_thought.network import SkipThought
from modeling.text.batches import Batch, EpochBatches, Pairs
from modeling.training.loop import Validation


@dataclass(frozen=True)
class SkipThoughtObjective:
    """Objective over pairs whose source is a sentence and whose target is the next."""

    network: SkipThought
    pairs: Pairs
    valid: Pairs
    batch_size: int
    seed: int

    def batches(self, epoch: int) -> EpochBatches:
        order = seeded_rng(self.seed, "order", epoch)
        return EpochBatches(self.pairs, self.batch_size, True, order, self.network.device)

    def loss(self, batch: Batch) -> Tensor:
        return self.network.loss(batch)

    def validate(self) -> Validation:
        return validate(self.network, self.valid)


def validate(network: SkipThought, pairs: Pairs) -> Validation:
    loss = -log_likelihoods(network, pairs).sum() / token_counts(pairs).sum()
    return perplexity_validation(float(loss), {})


def log_likelihoods(network: SkipThought, pairs: Pairs) -> np.ndarray:
    """Return [pairs, 2]: the log-likelihood of the earlier sentence, and of the later one."""
    network.eval()
    starts = range(0, len(pairs), SCORING_PAIRS)
    batches = (pairs[start : start + SCORING_PAIRS].batch(network.device) for start in starts)
    return torch.cat([network.log_likelihood(batch) for batch in batches]).double().cpu().numpy()


def token_counts(pairs: Pairs) -> np.ndarray:
    """Return the number of tokens behind each entry of `log_likelihoods`."""
    return np.stack([pairs.source.lengths, pairs.target.lengths], 1)
