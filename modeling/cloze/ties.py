"""Credit for right endings. Those that score alike share it, so that their order decides nothing.

`answers` are either each item's right column, [items], or a mask of its right ones, [items, E].
"""

import torch
from torch import Tensor
from torch.nn import functional


def tie_equal_endings(logits: Tensor, endings: Tensor) -> Tensor:
    """Give each repeat of an ending the first one's logit, from which rounding may set it apart."""
    firsts = (endings[:, :, None] == endings[:, None, :]).int().argmax(2)
    return logits.gather(1, firsts.to(logits.device))


def right_mask(answers: Tensor, width: int) -> Tensor:
    if answers.ndim == 1:
        return functional.one_hot(answers, width).bool()
    return functional.pad(answers, (0, width - answers.shape[1]))


def item_credit(logits: Tensor, answers: Tensor) -> Tensor:
    """Return, for each item, the share of right endings among those with the top logit."""
    is_top = logits == logits.amax(1, keepdim=True)
    right = right_mask(answers, logits.shape[1])
    return (is_top & right).sum(1).double() / is_top.sum(1).clamp(min=1)


def log_loss(logits: Tensor, answers: Tensor) -> float:
    """Return the mean of minus the log of the probability that the right endings have together."""
    wrong = ~right_mask(answers, logits.shape[1])
    return float(-logits.log_softmax(1).masked_fill(wrong, -torch.inf).logsumexp(1).mean())


def recall_at(logits: Tensor, answers: Tensor, k: int) -> Tensor:
    """Return the share of each item's right endings that are among its top k."""
    right = right_mask(answers, logits.shape[1])
    falling = (-logits).sort(1).values
    above, through = (torch.searchsorted(falling, -logits, right=side) for side in (False, True))
    in_top = ((k - above).double() / (through - above)).clamp(0, 1)
    return (in_top * right).sum(1) / right.sum(1)


def reciprocal_rank(logits: Tensor, answers: Tensor) -> Tensor:
    """Return one over the rank of each item's first right ending, averaged over orders of a tie."""
    right = right_mask(answers, logits.shape[1])
    best = logits.masked_fill(~right, -torch.inf).amax(1, keepdim=True)
    above, tied, hits = (
        mask.sum(1, keepdim=True)
        for mask in (logits > best, logits == best, right & (logits == best))
    )
    places = torch.arange(logits.shape[1]).double()  # Within the tie, from 0.
    is_hit = (hits / (tied - places).clamp(min=1)).clamp(max=1)  # Given that none came before.
    none_before = functional.pad((1 - is_hit).cumprod(1)[:, :-1], (1, 0), value=1)
    return (none_before * is_hit / (above + places + 1)).sum(1)
