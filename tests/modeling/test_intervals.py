import pytest
from scipy.stats import binomtest

from modeling.metrics.intervals import proportion


@pytest.mark.parametrize(("hits", "total"), [(0, 5), (5, 5), (1, 2), (1263, 1871)])
def test_a_proportion_has_wilsons_interval(hits, total):
    estimate, expected = (
        proportion(hits, total),
        binomtest(hits, total).proportion_ci(0.95, "wilson"),
    )
    assert estimate.value == hits / total
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected))
