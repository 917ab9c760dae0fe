"""One temperature that makes a scorer's probabilities mean what they say."""

import torch
from torch import Tensor

BOUNDS = 1e-2, 1e3
HALVINGS = 40


def fit_temperature(logits: Tensor, answers: Tensor) -> float:
    """The divisor of `logits` with the least log loss. Minus infinity marks an absent ending.

    One imagined item of each outcome smooths the targets, as in Platt's method, so that a few items
    that are all right do not lead to certainty.
    """
    logits = logits.double()
    present = logits.isfinite()
    finite, doubt = logits.masked_fill(~present, 0), 2 / (len(answers) + 2)
    right = finite.gather(1, answers[:, None])[:, 0]
    target = ((1 - doubt) * right + doubt * finite.sum(1) / present.sum(1)).sum()
    # The loss is convex in the inverse temperature, and least where the two expectations meet.
    low, high = BOUNDS
    for _ in range(HALVINGS):
        middle = (low * high) ** 0.5
        too_sure = (torch.softmax(logits / middle, 1) * finite).sum() > target
        low, high = (middle, high) if too_sure else (low, middle)
    return float(middle)
