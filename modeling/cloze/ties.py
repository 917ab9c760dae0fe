"""Endings that score alike share the credit, so that their order decides nothing."""

import torch
from torch import Tensor


def tie_equal_endings(logits: Tensor, endings: Tensor) -> Tensor:
    """Give each repeat of an ending the first one's logit, from which rounding may set it apart."""
    firsts = (endings[:, :, None] == endings[:, None, :]).int().argmax(2)
    return logits.gather(1, firsts.to(logits.device))


def item_credit(logits: Tensor, answers: Tensor) -> Tensor:
    """Return 1/k for each item whose answer is among k endings with the top logit, and else 0."""
    is_top = logits == logits.amax(1, keepdim=True)
    return is_top[torch.arange(len(answers)), answers].double() / is_top.sum(1).clamp(min=1)
