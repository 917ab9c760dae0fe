"""Scorers that read the sentences themselves, and not their vectors."""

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
    _memory: ScoreCache[float] | None = None

    def logits(self, sentences: Sequence[str], items: Examples) -> Tensor:
        """[items, E], and minus infinity where an item has fewer endings."""
        return pad_logits(self(*texts_of(sentences, items)), items)

    def enable_cache(self) -> None:
        """From now on, score no ending twice. The weights must then stay as they are."""
        self._memory = ScoreCache(lambda contexts, endings: self(contexts, endings).tolist())

    @torch.no_grad()
    @onednn_matmul()
    def score(self, sentences: Sequence[str], items: Examples) -> Tensor:
        self.eval()
        parts = []
        for start in range(0, len(items), SCORING_ITEMS):
            some = items[start : start + SCORING_ITEMS]
            logits = (self._memory or self)(*texts_of(sentences, some))
            parts.append(pad_logits(torch.as_tensor(logits), some).float().cpu())
        return torch.cat(parts)

    def attention_weights(self, sentences: Sequence[str], items: Examples) -> None:
        """No such scorer has one weight for each sentence."""


def texts_of(sentences: Sequence[str], items: Examples) -> tuple[Texts, Texts]:
    contexts, endings = (
        [[sentences[row] for row in rows if row != PADDING] for rows in part.tolist()]
        for part in (items.context, items.endings)
    )
    return contexts, endings


def pad_logits(logits: Tensor, items: Examples) -> Tensor:
    """From one value for each ending to [items, E]."""
    present = (items.endings != PADDING).to(logits.device, non_blocking=True)
    return logits.new_full(present.shape, -torch.inf).masked_scatter(present, logits)


def nested_like(values: Sequence[Value], groups: Sequence[Sequence[object]]) -> list[list[Value]]:
    rest = iter(values)
    return [[next(rest) for _ in group] for group in groups]


def concatenate(groups: Sequence[Sequence[Value]]) -> list[Value]:
    return list(chain.from_iterable(groups))
