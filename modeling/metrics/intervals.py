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
class Evidence:
    """What a score was worked out from, so that two models can be compared item by item."""

    statistics: "np.ndarray"  # A row for each item.
    documents: "np.ndarray"  # Items of one document are not independent.
    score: Callable[["np.ndarray"], float]  # Of summed statistics.
    yardstick: int = 0  # Differs if the true answers were read differently, as by two vocabularies.


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    is_share: bool = True  # From 0 to 1, and so shown as a percentage.
    evidence: Evidence | None = field(default=None, compare=False, repr=False)

    def shown(self, number: float) -> str:
        return format(number, ".1%" if self.is_share else ".2f")

    def __str__(self) -> str:
        value, low, high = map(self.shown, (self.value, self.low, self.high))
        return f"{value} (95% interval {low} to {high})"


def proportion(hits: int, total: int) -> Estimate:
    """Wilson's interval, which stays honest on small sets and near 0 or 1."""
    centre = (hits + Z_95**2 / 2) / (total + Z_95**2)
    reach = Z_95 * math.sqrt(hits * (total - hits) / total + Z_95**2 / 4) / (total + Z_95**2)
    return Estimate(hits / total, max(0.0, centre - reach), min(1.0, centre + reach))


def share_of(hits: "np.ndarray") -> Estimate:
    """The proportion of independent items that are true."""
    import numpy as np

    statistics = np.stack([hits, np.ones(len(hits))], 1)
    evidence = Evidence(statistics, np.arange(len(hits)), ratio)
    return replace(proportion(int(hits.sum()), len(hits)), evidence=evidence)


def measured_against(truths: object, estimate: Estimate) -> Estimate:
    assert estimate.evidence
    yardstick = zlib.crc32(repr(truths).encode())
    return replace(estimate, evidence=replace(estimate.evidence, yardstick=yardstick))


def direction(metric: str) -> int:
    """1 if a higher value is better, and -1 if a lower one is."""
    return -1 if metric.endswith(("loss", "perplexity")) else 1


def ratio(sums: "np.ndarray") -> float:
    return float(sums[0] / sums[1])
