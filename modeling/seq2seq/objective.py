"""The training objective of an encoder-decoder, and the likelihoods of its targets."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from modeling.seeds import seeded_rng
from modeling.seq2seq.network import EncoderDecoder
from modeling.text.batches import Batch, EpochBatches, PackedTokens, Pairs, Spans
from modeling.training.loop import Validation

SCORING_PAIRS = 128
COUNTED_PAIRS = 200_000


@dataclass(frozen=True)
class NextObjective:
    """Objective that validates by perplexity. `extra_metrics` adds to the learning curves.

    Perplexity is by token, unless `valid_words` says how many words those tokens spell.
    """

    network: EncoderDecoder
    pairs: Pairs
    valid: Pairs
    batch_size: int
    by_length: bool
    seed: int
    extra_metrics: Callable[[], dict[str, float]] = dict
    valid_words: int | None = None

    def batches(self, epoch: int) -> EpochBatches:
        rng = seeded_rng(self.seed, "order", epoch)
        return EpochBatches(self.pairs, self.batch_size, self.by_length, rng, self.network.device)

    def loss(self, batch: Batch) -> Tensor:
        return self.network.loss(batch)

    def validate(self) -> Validation:
        total = log_likelihoods(self.network, self.valid).sum()
        words = self.valid_words or self.valid.target.lengths.sum()
        return perplexity_validation(float(-total / words), self.extra_metrics())


def perplexity_validation(loss: float, metrics: dict[str, float]) -> Validation:
    """Score by the negated loss. The loop takes an infinite perplexity for divergence."""
    return Validation(-loss, {"perplexity": math.exp(loss) if loss < 700 else math.inf, **metrics})


def log_likelihoods(network: EncoderDecoder, pairs: Pairs) -> np.ndarray:
    """Return the exact log-likelihood of each pair's target."""
    network.eval()
    order = pairs.target.lengths.argsort()
    scores = np.zeros(len(pairs))
    for rows in np.split(order, range(SCORING_PAIRS, len(order), SCORING_PAIRS)):
        scores[rows] = network.log_likelihood(pairs[rows].batch(network.device)).cpu().numpy()
    return scores


def shared_log_likelihoods(
    network: EncoderDecoder, sources: Spans, targets: Sequence[Sequence[Sequence[int]]]
) -> list[np.ndarray]:
    """Score several targets for each source, which a batch encodes only once."""
    network.eval()
    counts = np.array([len(group) for group in targets], dtype=np.int64)
    flat = Spans.of(target for group in targets for target in group)
    source_rows, scores = np.arange(len(counts)).repeat(counts), np.zeros(len(flat))
    for start in range(0, len(flat), SCORING_PAIRS):
        rows = slice(start, start + SCORING_PAIRS)
        needed, rows_in_batch = np.unique(source_rows[rows], return_inverse=True)
        source, target = (PackedTokens.of(s, network.device) for s in (sources[needed], flat[rows]))
        batch = Batch(source, target, torch.from_numpy(rows_in_batch).to(network.device))
        scores[rows] = network.log_likelihood(batch).cpu().numpy()
    return np.split(scores, counts.cumsum())[:-1]


def target_counts(pairs: Pairs, words: int) -> Tensor:
    """Count how often each token is a target, in an even sample of the pairs."""
    targets = pairs.target[:: 1 + len(pairs) // COUNTED_PAIRS]
    shifts = targets.starts - (targets.lengths.cumsum() - targets.lengths)
    indices = np.arange(targets.lengths.sum()) + shifts.repeat(targets.lengths)
    return torch.from_numpy(np.bincount(targets.tokens[indices], minlength=words))
