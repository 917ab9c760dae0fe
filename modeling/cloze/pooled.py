"""Heads that pool the story into one vector, and compare each ending with it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

RANKER_SENTENCES = 4


def mean_context(context: Tensor, mask: Tensor) -> Tensor:
    """Average the context's vectors to [B, 1, D], which is zero for an empty context."""
    present = mask[..., None]
    return (context * present).sum(1, keepdim=True) / present.sum(1, keepdim=True).clamp_min(1)


class CosineHead(nn.Module):
    features = None

    def forward(self, context: Tensor, mask: Tensor, endings: Tensor) -> Tensor:
        return functional.cosine_similarity(mean_context(context, mask), endings, -1)[..., None]


class ProductHead(nn.Module):
    """Features of a linear model: the ending, and its products with the mean and last sentence."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.features = 3 * width

    def forward(self, context: Tensor, mask: Tensor, endings: Tensor) -> Tensor:
        last = mean_context(context[:, -1:], mask[:, -1:])
        return torch.cat([endings, endings * mean_context(context, mask), endings * last], -1)


class RankerHead(nn.Module):
    """Head that predicts the ending's vector from the last sentences (Ippolito et al. 2020).

    Endings of the shape [1, E, D] are those of every story, and take one matrix product.
    """

    features = None

    def __init__(self, width: int, hidden_size: int, dropout: float) -> None:
        super().__init__()
        self.predict = nn.Sequential(
            nn.Linear(RANKER_SENTENCES * width, hidden_size),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(hidden_size, width),
        )
        self.scale = width**-0.5

    def forward(self, context: Tensor, mask: Tensor, endings: Tensor) -> Tensor:
        last = (context * mask[..., None])[:, -RANKER_SENTENCES:]
        padded = functional.pad(last, (0, 0, RANKER_SENTENCES - last.shape[1], 0))
        predicted = self.scale * self.predict(padded.flatten(1))
        return torch.einsum("bd,bed->be", predicted, endings)[..., None]
