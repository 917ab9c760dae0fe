"""A measured value with its 95% interval."""

import math
from dataclasses import dataclass
from statistics import NormalDist

Z_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    is_share: bool = True  # From 0 to 1, and so shown as a percentage.


def proportion(hits: int, total: int) -> Estimate:
    """Wilson's interval, which stays honest on small sets and near 0 or 1."""
    centre = (hits + Z_95**2 / 2) / (total + Z_95**2)
    reach = Z_95 * math.sqrt(hits * (total - hits) / total + Z_95**2 / 4) / (total + Z_95**2)
    return Estimate(hits / total, max(0.0, centre - reach), min(1.0, centre + reach))
