"""What the training loop needs to teach an encoder-decoder."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from modeling.seeds import seeded_rng
from modeling.seq2seq.network import EncoderDecoder
from modeling.text.batches import Batch, EpochBatches, PackedTokens, Pairs, Spans
from modeling.training.loop import Validation

SCORING_PAIRS = 128
COUNTED_PAIRS = 200_000


class NextObjective:
    """Perplexity chooses the checkpoint. `watch` adds figures of decoded output to the curves.

    Perplexity is by token, unless `valid_words` says how many words those tokens spell.
    """

    def __init__(
        self,
        network: EncoderDecoder,
        pairs: Pairs,
        valid: Pairs,
        batch_size: int,
        by_length: bool,
        seed: int,
        watch: Callable[[], dict[str, float]] = dict,
        valid_words: int | None = None,
    ) -> None:
        self.network, self.pairs, self.valid = network, pairs, valid
        self.batch_size, self.by_length, self.seed = batch_size, by_length, seed
        self.watch, self.valid_words = watch, valid_words or int(valid.target.lengths.sum())

    def batches(self, epoch: int) -> EpochBatches:
        rng = seeded_rng(self.seed, "order", epoch)
        return EpochBatches(self.pairs, self.batch_size, self.by_length, rng, self.network.device)

    def loss(self, batch: Batch) -> Tensor:
        return self.network.loss(batch)

    def validate(self) -> Validation:
        total = log_likelihoods(self.network, self.valid).sum()
        return by_perplexity(float(-total / self.valid_words), self.watch())


def by_perplexity(loss: float, watched: dict[str, float]) -> Validation:
    return Validation(-loss, {"perplexity": math.exp(loss) if loss < 700 else math.inf, **watched})


def log_likelihoods(network: EncoderDecoder, pairs: Pairs) -> np.ndarray:
    """Exact, for each pair."""
    network.eval()
    order = pairs.target.lengths.argsort()
    scores = np.zeros(len(pairs))
    for rows in np.split(order, range(SCORING_PAIRS, len(order), SCORING_PAIRS)):
        scores[rows] = network.log_likelihood(pairs[rows].batch(network.device)).cpu().numpy()
    return scores


def shared_log_likelihoods(
    network: EncoderDecoder, sources: Spans, targets: Sequence[Sequence[Sequence[int]]]
) -> list[np.ndarray]:
    """Of each source's several targets. A batch reads a source once for all of them."""
    network.eval()
    counts = np.array([len(several) for several in targets], dtype=np.int64)
    flat = Spans.of(target for several in targets for target in several)
    owners, scores = np.arange(len(counts)).repeat(counts), np.zeros(len(flat))
    for start in range(0, len(flat), SCORING_PAIRS):
        rows = slice(start, start + SCORING_PAIRS)
        read, places = np.unique(owners[rows], return_inverse=True)
        source, target = (
            PackedTokens.of(side, network.device) for side in (sources[read], flat[rows])
        )
        batch = Batch(source, target, torch.from_numpy(places).to(network.device))
        scores[rows] = network.log_likelihood(batch).cpu().numpy()
    return np.split(scores, counts.cumsum())[:-1]


def target_counts(pairs: Pairs, words: int) -> Tensor:
    """How often each token is a target, in an even sample of the pairs."""
    targets = pairs.target[:: 1 + len(pairs) // COUNTED_PAIRS]
    shifts = targets.starts - (targets.lengths.cumsum() - targets.lengths)
    places = np.arange(targets.lengths.sum()) + shifts.repeat(targets.lengths)
    return torch.from_numpy(np.bincount(targets.tokens[places], minlength=words))
