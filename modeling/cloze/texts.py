"""Scorers that read the sentences themselves, and not their vectors."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import TypeVar

import torch
from torch import Tensor, nn

from modeling.cloze.examples import PADDING, Examples
from modeling.errors import UserError

Texts = Sequence[Sequence[str]]  # For each item, its context's sentences or its endings.
Value = TypeVar("Value")

SCORING_ITEMS = 1024
PROBE = (
    ["Mia baked a cake.", "It smelt good."],
    ["She ate it all.", "Nobody came.", "It was burnt."],
)


class TextScorer(nn.Module):
    forward: Callable[[Texts, Texts], Tensor]  # One logit for each ending, item after item.

    def logits(self, sentences: Sequence[str], items: Examples) -> Tensor:
        """[items, E], and minus infinity where an item has fewer endings."""
        return spread(self(*texts_of(sentences, items)), items)

    @torch.no_grad()
    def score(self, sentences: Sequence[str], items: Examples) -> Tensor:
        self.eval()
        starts = range(0, len(items), SCORING_ITEMS)
        parts = (self.logits(sentences, items[start : start + SCORING_ITEMS]) for start in starts)
        return torch.cat([part.float().cpu() for part in parts])

    @torch.no_grad()
    def check_sharing(self, remedy: str) -> None:
        """Some backbones take no mask or no positions from outside, and would misread a row."""
        context, endings = PROBE
        self.eval()
        try:
            together = self([context], [endings])
            apart = self([context] * len(endings), [[ending] for ending in endings])
        except (TypeError, ValueError, RuntimeError, IndexError) as error:
            raise UserError(f"this backbone cannot be used ({error}); name another") from error
        if not torch.allclose(together, apart, atol=1e-3, rtol=1e-3):
            raise UserError(f"this backbone cannot read a context once for all endings; {remedy}")


def texts_of(sentences: Sequence[str], items: Examples) -> tuple[Texts, Texts]:
    contexts, endings = (
        [[sentences[row] for row in rows if row != PADDING] for rows in part.tolist()]
        for part in (items.context, items.endings)
    )
    return contexts, endings


def spread(logits: Tensor, items: Examples) -> Tensor:
    """From one value for each ending to [items, E]."""
    present = (items.endings != PADDING).to(logits.device, non_blocking=True)
    return logits.new_full(present.shape, -torch.inf).masked_scatter(present, logits)


def nested_like(values: Sequence[Value], groups: Sequence[Sequence[object]]) -> list[list[Value]]:
    rest = iter(values)
    return [[next(rest) for _ in group] for group in groups]


def flat(groups: Sequence[Sequence[Value]]) -> list[Value]:
    return list(chain.from_iterable(groups))
