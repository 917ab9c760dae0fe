"""What the training loop needs to teach an encoder-decoder."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from modeling.seeds import generator
from modeling.seq2seq.batches import Batch, Epoch, Pairs
from modeling.seq2seq.network import EncoderDecoder
from modeling.training import Validation

SCORING_PAIRS = 128
COUNTED_PAIRS = 200_000


class NextObjective:
    """Perplexity chooses the checkpoint. `watch` adds figures of decoded output to the curves."""

    def __init__(
        self,
        network: EncoderDecoder,
        pairs: Pairs,
        valid: Pairs,
        batch_size: int,
        by_length: bool,
        seed: int,
        watch: Callable[[], dict[str, float]] = dict,
    ) -> None:
        self.network, self.pairs, self.valid = network, pairs, valid
        self.batch_size, self.by_length, self.seed = batch_size, by_length, seed
        self.watch = watch

    def batches(self, epoch: int) -> Epoch:
        rng = generator(self.seed, "order", epoch)
        return Epoch(self.pairs, self.batch_size, self.by_length, rng, self.network.device)

    def loss(self, batch: Batch) -> Tensor:
        return self.network.loss(batch)

    def validate(self) -> Validation:
        loss = float(
            -log_likelihoods(self.network, self.valid).sum() / self.valid.target.lengths.sum()
        )
        perplexity = math.exp(loss) if loss < 700 else math.inf
        return Validation(-loss, {"perplexity": perplexity, **self.watch()})


def log_likelihoods(network: EncoderDecoder, pairs: Pairs) -> np.ndarray:
    """Exact, for each pair."""
    network.eval()
    order = pairs.target.lengths.argsort()
    scores = np.zeros(len(pairs))
    for rows in np.split(order, range(SCORING_PAIRS, len(order), SCORING_PAIRS)):
        scores[rows] = network.log_likelihood(pairs[rows].batch(network.device)).cpu().numpy()
    return scores


def target_counts(pairs: Pairs, words: int) -> Tensor:
    """How often each token is a target, in an even sample of the pairs."""
    targets = pairs.target[:: 1 + len(pairs) // COUNTED_PAIRS]
    shifts = targets.starts - (targets.lengths.cumsum() - targets.lengths)
    places = np.arange(targets.lengths.sum()) + shifts.repeat(targets.lengths)
    return torch.from_numpy(np.bincount(targets.tokens[places], minlength=words))
