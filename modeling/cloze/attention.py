"""Attention of one query for each ending over the story's sentences and that ending."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn


class Attention(nn.Module, ABC):
    query: nn.Linear

    @abstractmethod
    def energies(self, query: Tensor, states: Tensor) -> Tensor:
        """Score states, [B, E or 1, L, H], against the projected query. Returns [B, E, L]."""

    def forward(self, query: Tensor, context: Tensor, mask: Tensor, ending: Tensor) -> Tensor:
        """Return the attended state, [B, E, H].

        `context` is [B, 1, L, H] where all endings share it, and `ending` is [B, E, H].
        """
        weights = self.weights(query, context, mask, ending)
        attended = torch.einsum("bel,belh->beh", weights[..., :-1], context)
        return attended + weights[..., -1:] * ending

    def weights(self, query: Tensor, context: Tensor, mask: Tensor, ending: Tensor) -> Tensor:
        """Return the weights, [B, E, L + 1]: on each sentence, and last on the ending."""
        query = self.query(query)
        over_context = self.energies(query, context).masked_fill(~mask[:, None], -torch.inf)
        over_ending = self.energies(query, ending[:, :, None])
        return torch.cat([over_context, over_ending], -1).softmax(-1)


class Bahdanau(Attention):
    """Additive attention: v . tanh(W query + U state)."""

    def __init__(self, width: int, hidden_size: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, hidden_size, bias=False)
        self.state = nn.Linear(width, hidden_size)
        self.energy = nn.Linear(hidden_size, 1, bias=False)

    def energies(self, query: Tensor, states: Tensor) -> Tensor:
        energy: Tensor = self.energy(torch.tanh(query[:, :, None] + self.state(states)))
        return energy.squeeze(-1)


class Luong(Attention):
    """Multiplicative attention: (W query) . state."""

    def __init__(self, width: int, hidden_size: int) -> None:
        super().__init__()
        self.query = nn.Linear(width, width, bias=False)

    def energies(self, query: Tensor, states: Tensor) -> Tensor:
        return torch.einsum("beh,belh->bel", query, states)


ATTENTIONS: dict[str, type[Bahdanau | Luong]] = {"bahdanau": Bahdanau, "luong": Luong}


class AttentionHead(nn.Module):
    """Head with no recurrence: the ending's vector attends over the sentence vectors."""

    def __init__(self, width: int, attention: str, hidden_size: int) -> None:
        super().__init__()
        self.attention = ATTENTIONS[attention](width, hidden_size)
        self.features = 2 * width

    def forward(self, context: Tensor, mask: Tensor, endings: Tensor) -> Tensor:
        return torch.cat([endings, self.attention(endings, context[:, None], mask, endings)], -1)
