"""Base class of the scorers that take the sentences' text, and not their vectors."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import TypeVar

import torch
from torch import Tensor, nn

from modeling.cloze.examples import PADDING, Examples
from modeling.cloze.score_cache import ScoreCache, Texts
from modeling.kernels import onednn_matmul

Value = TypeVar("Value")

SCORING_ITEMS = 1024


class TextScorer(nn.Module):
    forward: Callable[[Texts, Texts], Tensor]  # One logit for each ending, item after item.
    _cache: ScoreCache[float] | None = None

    def logits(self, sentences: Sequence[str], items: Examples) -> Tensor:
        """Return [items, E], with minus infinity where an item has fewer endings."""
        return pad_logits(self(*texts_of(sentences, items)), items)

    def enable_cache(self) -> None:
        """Cache the scores from now on. The weights must then stay as they are."""
        self._cache = ScoreCache(lambda contexts, endings: self(contexts, endings).tolist())

    @torch.no_grad()
    @onednn_matmul()
    def score(self, sentences: Sequence[str], items: Examples) -> Tensor:
        self.eval()
        parts = []
        for start in range(0, len(items), SCORING_ITEMS):
            batch = items[start : start + SCORING_ITEMS]
            logits = (self._cache or self)(*texts_of(sentences, batch))
            parts.append(pad_logits(torch.as_tensor(logits), batch).float().cpu())
        return torch.cat(parts)

    def attention_weights(self, sentences: Sequence[str], items: Examples) -> None:
        """Return None, since no scorer of text has one weight for each sentence."""


def texts_of(sentences: Sequence[str], items: Examples) -> tuple[Texts, Texts]:
    contexts, endings = (
        [[sentences[row] for row in rows if row != PADDING] for rows in part.tolist()]
        for part in (items.context, items.endings)
    )
    return contexts, endings


def pad_logits(logits: Tensor, items: Examples) -> Tensor:
    """Scatter one logit for each ending into [items, E], padded with minus infinity."""
    present = (items.endings != PADDING).to(logits.device, non_blocking=True)
    return logits.new_full(present.shape, -torch.inf).masked_scatter(present, logits)


def nested_like(values: Sequence[Value], groups: Sequence[Sequence[object]]) -> list[list[Value]]:
    rest = iter(values)
    return [[next(rest) for _ in group] for group in groups]


def concatenate(groups: Sequence[Sequence[Value]]) -> list[Value]:
    return list(chain.from_iterable(groups))
