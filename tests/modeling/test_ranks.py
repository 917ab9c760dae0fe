"""Scores with several right endings, against a count over every order of the ties."""

from itertools import permutations
from statistics import fmean

import pytest
import torch

from modeling.cloze.calibration import fit_temperature
from modeling.cloze.ties import item_credit, log_loss, recall_at, reciprocal_rank


def test_ranks_are_means_over_the_orders_of_a_tie():
    torch.manual_seed(0)
    logits, right = torch.randint(3, (60, 5)).float(), torch.rand(60, 5) < 0.3
    logits[::2, -1], right[::2, -1], right[:, 0] = -torch.inf, False, True
    found = item_credit(logits, right), recall_at(logits, right, 2), reciprocal_rank(logits, right)
    for scores, marks, *values in zip(logits.tolist(), right.tolist(), *found, strict=True):
        orders = [sorted(order, key=lambda n: -scores[n]) for order in permutations(range(5))]
        hits = [[marks[n] for n in order] for order in orders]
        assert list(map(float, values)) == pytest.approx(
            [
                fmean(row[0] for row in hits),
                fmean(sum(row[:2]) / sum(row) for row in hits),
                fmean(1 / (row.index(True) + 1) for row in hits),
            ]
        )


def test_the_temperature_has_the_least_loss_with_several_right_endings():
    torch.manual_seed(0)
    right = torch.tensor([[True, False, True, False]] * 20_000)
    logits = 3 * (torch.randn(right.shape) + right)
    best = min(torch.arange(1, 5, 0.1).tolist(), key=lambda t: log_loss(logits / t, right))
    assert fit_temperature(logits, right) == pytest.approx(best, abs=0.15)
