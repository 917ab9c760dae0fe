"""Means over seeds and their differences, with intervals that cover both items and seeds."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, variance

import numpy as np
from scipy import stats

from modeling.metrics.bootstrap import bootstrap
from modeling.metrics.intervals import Z_95, Estimate
from modeling.metrics.paired import difference


def mean_over_seeds(seeds: Sequence[Estimate]) -> Estimate:
    return _add_seed_variance(_pooled(seeds), [seed.value for seed in seeds])


def gain_over_seeds(first: Sequence[Estimate], second: Sequence[Estimate]) -> Estimate:
    """Return the difference of two means, paired by item. A baseline stands for each seed."""
    count = max(len(first), len(second))
    mine, theirs = (_pooled(list(side) * (count // len(side))) for side in (first, second))
    values = ([seed.value for seed in side] for side in (first, second))
    return _add_seed_variance(difference(mine, theirs).gain, *values)


def ratio_over_seeds(first: Sequence[float], second: Sequence[float]) -> Estimate:
    """Return the ratio of two geometric means, with Welch's interval."""
    mine, theirs = ([math.log(value) for value in side] for side in (first, second))
    gap = fmean(mine) - fmean(theirs)
    logs = _add_seed_variance(Estimate(gap, gap, gap), mine, theirs)
    return Estimate(math.exp(logs.value), math.exp(logs.low), math.exp(logs.high), False)


def _pooled(seeds: Sequence[Estimate]) -> Estimate:
    """Bootstrap the mean score, with all seeds on each resample of the items."""
    if len(seeds) == 1:
        return seeds[0]
    item_statistics = [seed.item_statistics for seed in seeds if seed.item_statistics]

    def score(sums: np.ndarray) -> float:
        return fmean(map(item_statistics[0].score, sums.reshape(len(seeds), -1)))

    side_by_side = np.hstack([items.statistics for items in item_statistics])
    return bootstrap(side_by_side, item_statistics[0].documents, score, seeds[0].is_share)


def _add_seed_variance(over_items: Estimate, *sides: Sequence[float]) -> Estimate:
    """Add the variance of each side's mean, with Welch and Satterthwaite's degrees of freedom.

    Where seeds disagree on an item, that counts in both variances, so this errs on the wide side.
    """
    terms = [(variance(side) / len(side), len(side) - 1) for side in sides if len(side) > 1]
    seed_variance = sum(term for term, _ in terms)
    if not seed_variance:
        return over_items
    value = over_items.value
    errors = [(end - value) / Z_95 for end in (over_items.low, over_items.high)]
    total = fmean(error**2 for error in errors) + seed_variance
    factor = float(stats.t.ppf(0.975, total**2 / sum(term**2 / dof for term, dof in terms)))
    down, up = (factor * math.sqrt(error**2 + seed_variance) for error in errors)
    return replace(over_items, low=value - down, high=value + up)
