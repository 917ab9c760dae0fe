"""Attention over the source, and a pointer that copies the tokens which it falls on."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from modeling.text.batches import PackedTokens
from modeling.text.vocabulary import END, START

# At first about a sixth of the probability is copied, and more where a run can be continued.
FIRST_SENTINEL, FIRST_BONUS = 5.0, 3.0


@dataclass(frozen=True)
class EncoderMemory:
    """The encoder's outputs, for attention."""

    states: Tensor  # [B, S, H]
    keys: Tensor  # [B, S, A]
    tokens: Tensor  # [B, S]
    previous: Tensor  # [B, S], the token before each, or START where a sentence starts
    absent: Tensor  # [B, S]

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

    def remember(self, outputs: Tensor, tokens: Tensor, source: PackedTokens) -> EncoderMemory:
        shape, places = (len(source.order), len(source.sizes)), (source.rows, source.steps)
        previous = source.previous.masked_fill(source.previous == END, START)
        states, keys, tokens, previous = (
            part.new_zeros(*shape, *part.shape[1:]).index_put(places, part)
            for part in (outputs, self.key(outputs), tokens, previous)
        )
        absent = torch.arange(shape[1], device=outputs.device) > source.steps[source.last, None]
        return EncoderMemory(states, keys, tokens, previous, absent)

    def energies(self, outputs: Tensor, memory: EncoderMemory, rows: Tensor) -> Tensor:
        """Of each output on the positions of its source, which `rows` gives, [N, S]."""
        hidden = torch.tanh(memory.keys.index_select(0, rows) + self.query(outputs)[:, None])
        energies: Tensor = self.energy(hidden)[..., 0].to(outputs.dtype)
        return energies.masked_fill(memory.absent[rows], -torch.inf)

    def forward(
        self, outputs: Tensor, weights: Tensor, memory: EncoderMemory, places: "OutputIndex"
    ) -> Tensor:
        cells = places.rows, places.slots
        by_source = weights.new_zeros(len(memory.keys), places.slot_count, weights.shape[1])
        attended = (by_source.index_put(cells, weights) @ memory.states)[cells]
        return torch.tanh(self.merge(torch.cat([outputs, attended], 1)))


class OutputIndex(NamedTuple):
    """`rows` gives each output's source, and `slots` tells apart the outputs of one source."""

    rows: Tensor
    slots: Tensor
    slot_count: int


class CopyDistribution(NamedTuple):
    """How the next token's probability is shared out, as logarithms."""

    tokens: Tensor  # [N, S]
    shares: Tensor  # [N, S], copied from each position
    rest: Tensor  # [N, 1], left to the output layer

    def log_probability(self, generated: Tensor, targets: Tensor) -> Tensor:
        """[N], from what the output layer gives `targets`."""
        copied = self.shares.masked_fill(self.tokens != targets[:, None], -torch.inf)
        return torch.cat([copied, self.rest + generated[:, None]], 1).logsumexp(1)

    def distribution(self, generated: Tensor) -> Tensor:
        """[N, V], from the output layer's."""
        copied = torch.zeros_like(generated).scatter_add_(1, self.tokens, self.shares.exp())
        mixture = generated + self.rest
        # Only the source's tokens change, so only those leave the logarithm.
        both = mixture.gather(1, self.tokens).logaddexp(copied.gather(1, self.tokens).log())
        return mixture.scatter_(1, self.tokens, both)


class Pointer(nn.Module):
    """One softmax over the source and a sentinel for the output layer (Merity et al. 2017)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.sentinel, self.bonus = nn.Linear(width, 1), nn.Linear(width, 1)
        nn.init.constant_(self.sentinel.bias, FIRST_SENTINEL)
        nn.init.constant_(self.bonus.bias, FIRST_BONUS)

    def bonuses(self, outputs: Tensor, continues: Tensor) -> Tensor:
        """For positions that follow the token just written, which attention is slow to find."""
        bonuses: Tensor = self.bonus(outputs) * continues
        return bonuses

    def forward(self, states: Tensor, energies: Tensor, tokens: Tensor) -> CopyDistribution:
        shares = torch.cat([energies, self.sentinel(states)], 1).log_softmax(1)
        return CopyDistribution(tokens, shares[:, :-1], shares[:, -1:])
