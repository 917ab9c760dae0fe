"""A measured value with its 95% interval."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `--help` imports this file.
    import numpy as np

Z_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class ItemStatistics:
    """What a score was worked out from, so that two models can be compared item by item."""

    statistics: "np.ndarray"  # A row for each item.
    documents: "np.ndarray"  # Items of one document are not independent.
    score: Callable[["np.ndarray"], float]  # Of summed statistics.
    reference_digest: int = (
        0  # Differs if the true answers were read differently, as by two vocabularies.
    )


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    is_share: bool = True  # From 0 to 1, and so shown as a percentage.
    item_statistics: ItemStatistics | None = field(default=None, compare=False, repr=False)

    def shown(self, number: float) -> str:
        return format(number, ".1%" if self.is_share else ".2f")

    def __str__(self) -> str:
        value, low, high = map(self.shown, (self.value, self.low, self.high))
        return f"{value} (95% interval {low} to {high})"


def proportion(hits: float, total: float) -> Estimate:
    """Wilson's interval, which stays honest on small sets and near 0 or 1."""
    centre = (hits + Z_95**2 / 2) / (total + Z_95**2)
    reach = Z_95 * math.sqrt(hits * (total - hits) / total + Z_95**2 / 4) / (total + Z_95**2)
    return Estimate(hits / total, max(0.0, centre - reach), min(1.0, centre + reach))


def mean_credit(credit: "np.ndarray", groups: "np.ndarray | None" = None) -> Estimate:
    """The mean of the items' credit, each from 0 to 1. Items of one group count as repeats."""
    import numpy as np

    owners = _numbered(np.arange(len(credit)) if groups is None else groups)
    sizes = np.bincount(owners)
    # A row for each group, scaled so that equally repeated hits are plain hits.
    statistics = np.stack([np.bincount(owners, credit), sizes], 1) / sizes.mean()
    value = float(credit.mean())
    effective = float(sizes.sum() ** 2 / (sizes**2).sum())  # Kish's effective sample size.
    item_statistics = ItemStatistics(statistics, np.arange(len(sizes)), ratio)
    return replace(
        proportion(value * effective, effective), value=value, item_statistics=item_statistics
    )


def _numbered(groups: "np.ndarray") -> list[int]:
    """In the order of their first items, so that distinct items keep their order."""
    numbers: dict[int, int] = {}
    return [numbers.setdefault(group, len(numbers)) for group in groups.tolist()]


def with_reference(truths: object, estimate: Estimate) -> Estimate:
    assert estimate.item_statistics
    reference_digest = zlib.crc32(repr(truths).encode())
    return replace(
        estimate,
        item_statistics=replace(estimate.item_statistics, reference_digest=reference_digest),
    )


def direction(metric: str) -> int:
    """1 if a higher value is better, and -1 if a lower one is."""
    return -1 if metric.endswith(("loss", "perplexity")) else 1


def ratio(sums: "np.ndarray") -> float:
    return float(sums[0] / sums[1])
