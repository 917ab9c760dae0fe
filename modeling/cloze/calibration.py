"""Temperature scaling of a scorer's logits, and the reliability diagram that checks it."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from modeling.cloze.ties import item_credit, log_loss, right_mask
from modeling.metrics.intervals import Estimate, proportion

BOUNDS = 1e-2, 1e3
BISECTIONS = 40
# Another story's ending is off topic and a written one seldom is, so only half of the margin over
# sampled endings counts.
SAMPLED_TRUST = 0.5
MAX_BINS = 10
MIN_BIN_ITEMS = 25


def fit_temperature(logits: Tensor, answers: Tensor, sampled: bool = False) -> float:
    """Return the temperature with the least log loss. Minus infinity marks an absent ending.

    It errs towards doubt. One imagined item of each outcome smooths the targets, as in Platt's
    method, and the right endings' mean margin counts one standard error less than was measured.
    """
    logits, count = logits.double(), len(answers)
    present = logits.isfinite()
    finite = logits.masked_fill(~present, 0)
    mean_logits = finite.sum(1) / present.sum(1)
    right = logits.masked_fill(~right_mask(answers, logits.shape[1]), -torch.inf)
    trust = count / (count + 2) * (SAMPLED_TRUST if sampled else 1)
    # The loss is least where the expected logit meets that of the right endings.
    low, high = BOUNDS
    for _ in range(BISECTIONS):
        middle = (low * high) ** 0.5
        margins = (torch.softmax(right / middle, 1) * finite).sum(1) - mean_logits
        margin = margins.mean() - margins.std(correction=0) / math.sqrt(count)
        target = mean_logits.sum() + count * trust * margin
        overconfident = (torch.softmax(logits / middle, 1) * finite).sum() > target
        low, high = (middle, high) if overconfident else (low, middle)
    return float(middle)


@dataclass(frozen=True)
class Reliability:
    """Reliability diagram: predictions in bins of equal size, by the model's confidence."""

    bins: list[tuple[float, Estimate]]  # The mean probability, and the accuracy.
    error: float  # The mean gap between the two: the expected calibration error.
    noise: float  # The error that true probabilities would show, on so few items.
    log_loss: float

    @classmethod
    def of(cls, logits: Tensor, answers: Tensor) -> "Reliability":
        confidence, hits = logits.double().softmax(1).amax(1), item_credit(logits, answers)
        count = min(max(len(hits) // MIN_BIN_ITEMS, 1), MAX_BINS)
        bins, gaps, noise = [], 0.0, 0.0
        for rows in confidence.argsort(stable=True).tensor_split(count):
            confidences, correct = confidence[rows], float(hits[rows].sum())
            bins.append((float(confidences.mean()), proportion(correct, len(rows))))
            gaps += abs(float(confidences.sum()) - correct)
            # The mean distance of a normal variable from its centre.
            noise += math.sqrt(2 / math.pi * float((confidences * (1 - confidences)).sum()))
        return cls(bins, gaps / len(hits), noise / len(hits), log_loss(logits.double(), answers))
