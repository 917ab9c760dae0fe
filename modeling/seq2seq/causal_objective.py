"""What the training loop needs to fine-tune a causal language model on running text."""

from collections.abc import Callable, Sequence

import numpy as np
from torch import Tensor

from modeling.cloze.likelihood import log_likelihoods
from modeling.hf.backbones import Transformer
from modeling.seeds import seeded_rng
from modeling.seq2seq.objective import by_perplexity
from modeling.training.loop import Validation

LEARNT_SENTENCES = 5  # The last of a passage. Those before them are only read.


class CausalObjective:
    """It learns the context as well as the sentence after it, since it reads them anyway."""

    def __init__(
        self,
        transformer: Transformer,
        passage: Callable[[int], Sequence[str]],
        passages: int,
        batch_size: int,
        seed: int,
        valid_loss: Callable[[], float],
    ) -> None:
        self.transformer, self.passage, self.passages = transformer, passage, passages
        self.batch_size, self.seed, self.valid_loss = batch_size, seed, valid_loss

    def batches(self, epoch: int) -> list[np.ndarray]:
        order = seeded_rng(self.seed, "order", epoch).permutation(self.passages)
        return np.split(order, range(self.batch_size, len(order), self.batch_size))

    def loss(self, batch: np.ndarray) -> Tensor:
        passages = [self.passage(row) for row in batch.tolist()]
        sums, tokens = log_likelihoods(
            self.transformer,
            [passage[:-LEARNT_SENTENCES] for passage in passages],
            [[" ".join(passage[-LEARNT_SENTENCES:])] for passage in passages],
        )
        return -sums.sum() / tokens.sum()

    def validate(self) -> Validation:
        return by_perplexity(self.valid_loss(), {})
