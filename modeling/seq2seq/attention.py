"""Attention over the source, and a pointer that copies the attended tokens."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from modeling.text.batches import PackedTokens
from modeling.text.vocabulary import END, START

# At first about a sixth of the probability is copied, and more where a run can be continued.
INITIAL_SENTINEL, INITIAL_BONUS = 5.0, 3.0


@dataclass(frozen=True)
class EncoderMemory:
    """The encoder's outputs, for attention."""

    states: Tensor  # [B, S, H]
    keys: Tensor  # [B, S, A]
    tokens: Tensor  # [B, S]
    previous: Tensor  # [B, S], the token before each, or START where a sentence starts
    padding: Tensor  # [B, S]

    def __getitem__(self, rows: Tensor) -> "EncoderMemory":
        return EncoderMemory(*(part[rows] for part in vars(self).values()))


class Attention(nn.Module):
    """The additive attention of Vinyals et al. 2015, applied to the decoder's outputs."""

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.key = nn.Linear(width, size)
        self.query = nn.Linear(width, size, bias=False)
        self.energy = nn.Linear(size, 1, bias=False)
        self.merge = nn.Linear(2 * width, width)

    def memory(self, outputs: Tensor, tokens: Tensor, source: PackedTokens) -> EncoderMemory:
        shape, index = (len(source.order), len(source.sizes)), (source.rows, source.steps)
        previous = source.previous.masked_fill(source.previous == END, START)
        states, keys, tokens, previous = (
            part.new_zeros(*shape, *part.shape[1:]).index_put(index, part)
            for part in (outputs, self.key(outputs), tokens, previous)
        )
        padding = torch.arange(shape[1], device=outputs.device) > source.steps[source.last, None]
        return EncoderMemory(states, keys, tokens, previous, padding)

    def energies(self, outputs: Tensor, memory: EncoderMemory, rows: Tensor) -> Tensor:
        """Score each output against the positions of its source, which `rows` gives: [N, S]."""
        hidden = torch.tanh(memory.keys.index_select(0, rows) + self.query(outputs)[:, None])
        energies: Tensor = self.energy(hidden)[..., 0].to(outputs.dtype)
        return energies.masked_fill(memory.padding[rows], -torch.inf)

    def forward(
        self, outputs: Tensor, weights: Tensor, memory: EncoderMemory, index: "OutputIndex"
    ) -> Tensor:
        cells = index.rows, index.slots
        by_source = weights.new_zeros(len(memory.keys), index.slot_count, weights.shape[1])
        attended = (by_source.index_put(cells, weights) @ memory.states)[cells]
        return torch.tanh(self.merge(torch.cat([outputs, attended], 1)))


class OutputIndex(NamedTuple):
    """`rows` gives each output's source, and `slots` tells apart the outputs of one source."""

    rows: Tensor
    slots: Tensor
    slot_count: int


class CopyDistribution(NamedTuple):
    """The pointer's split of the next token's probability, as logarithms."""

    tokens: Tensor  # [N, S]
    copy_log_probs: Tensor  # [N, S], copied from each position
    generate_log_prob: Tensor  # [N, 1], left to the output layer

    def log_probability(self, generated: Tensor, targets: Tensor) -> Tensor:
        """Mix the output layer's log-probabilities of `targets`, [N], with the copied ones."""
        copied = self.copy_log_probs.masked_fill(self.tokens != targets[:, None], -torch.inf)
        return torch.cat([copied, self.generate_log_prob + generated[:, None]], 1).logsumexp(1)

    def distribution(self, generated: Tensor) -> Tensor:
        """Mix the output layer's log-probabilities, [N, V], with the copied ones."""
        copied = torch.zeros_like(generated).scatter_add_(1, self.tokens, self.copy_log_probs.exp())
        mixture = generated + self.generate_log_prob
        # Only the source's tokens change, so only those leave the logarithm.
        both = mixture.gather(1, self.tokens).logaddexp(copied.gather(1, self.tokens).log())
        return mixture.scatter_(1, self.tokens, both)


class Pointer(nn.Module):
    """One softmax over the source and a sentinel for the output layer (Merity et al. 2017)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.sentinel, self.bonus = nn.Linear(width, 1), nn.Linear(width, 1)
        nn.init.constant_(self.sentinel.bias, INITIAL_SENTINEL)
        nn.init.constant_(self.bonus.bias, INITIAL_BONUS)

    def forward(self, states: Tensor, energies: Tensor, tokens: Tensor) -> CopyDistribution:
        copy_log_probs = torch.cat([energies, self.sentinel(states)], 1).log_softmax(1)
        return CopyDistribution(tokens, copy_log_probs[:, :-1], copy_log_probs[:, -1:])
