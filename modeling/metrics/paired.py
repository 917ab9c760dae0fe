"""The difference between two models' scores on the same items."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import binomtest

from modeling.metrics.bootstrap import bootstrap, by_document
from modeling.metrics.intervals import Z_95, Estimate, ItemStatistics, ratio
from modeling.seeds import seeded_rng

SHUFFLES = 1999
TIE = 1e-9  # Sums in another order differ by about this much.


@dataclass(frozen=True)
class Difference:
    gain: Estimate  # The first score minus the second.
    p_value: float  # Two-sided.


def are_comparable(first: Estimate, second: Estimate) -> bool:
    mine, theirs = first.item_statistics, second.item_statistics
    if not mine or not theirs:
        return False
    return mine.reference_digest == theirs.reference_digest and np.array_equal(
        mine.documents, theirs.documents
    )


def difference(first: Estimate, second: Estimate) -> Difference:
    mine, theirs = first.item_statistics, second.item_statistics
    assert mine and theirs and are_comparable(first, second)
    if _are_independent_hits(mine) and _are_independent_hits(theirs):
        return _between_hits(mine.statistics[:, 0], theirs.statistics[:, 0])
    width = mine.statistics.shape[1]

    def gain(sums: np.ndarray) -> float:
        return mine.score(sums[:width]) - theirs.score(sums[width:])

    both = np.hstack([mine.statistics, theirs.statistics])
    estimate = bootstrap(both, mine.documents, gain, first.is_share)
    # If the models were alike, it would not matter which of them wrote a document's outputs.
    sums, rng = by_document(both, mine.documents), seeded_rng(0, "shuffles")
    total, swaps = sums.sum(0), np.roll(sums, width, 1) - sums
    shuffled = [gain(total + rng.integers(2, size=len(sums)) @ swaps) for _ in range(SHUFFLES)]
    as_large = int((np.abs(shuffled) >= abs(estimate.value) - TIE).sum())
    p_value = (as_large + 1) / (SHUFFLES + 1)
    if p_value > 0.05:  # Where only a few documents differ, the bootstrap is too sure.
        estimate = replace(estimate, low=min(estimate.low, 0), high=max(estimate.high, 0))
    return Difference(estimate, p_value)


def _are_independent_hits(item_statistics: ItemStatistics) -> bool:
    return (
        item_statistics.score is ratio
        and bool(np.isin(item_statistics.statistics, (0, 1)).all())
        and len(np.unique(item_statistics.documents)) == len(item_statistics.documents)
    )


def _between_hits(first: np.ndarray, second: np.ndarray) -> Difference:
    """McNemar's exact test, and Bonett and Price's interval, which a few items cannot fool."""
    wins, losses, total = int((first > second).sum()), int((first < second).sum()), len(first)
    won, lost = (wins + 1) / (total + 2), (losses + 1) / (total + 2)
    reach = Z_95 * math.sqrt((won + lost - (won - lost) ** 2) / (total + 2))
    gain = Estimate(
        (wins - losses) / total, max(-1, won - lost - reach), min(1, won - lost + reach)
    )
    return Difference(gain, float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0)
