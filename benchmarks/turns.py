"""Speeds measured in turns, so that a drift in the machine's rate favours nobody."""

from collections.abc import Callable, Iterator, Sequence
from statistics import median
from typing import NamedTuple

import torch

from benchmarks.machine import share_of_rate

CPU = torch.device("cpu")


class Entrant(NamedTuple):
    name: str
    precision: str
    rate: Callable[[], float]  # Does the work, and gives its units a second.
    operations: float  # For each unit.
    device: torch.device = CPU


def take_turns(
    peers: Sequence[Entrant], ours: Sequence[Entrant], rounds: int
) -> Iterator[list[str]]:
    """Rows of medians. A ratio is to the fastest peer in the same round, and has its range."""
    results = [*peers, *ours]
    measured = zip(*([_measure(one) for one in results] for _ in range(rounds)), strict=True)
    rates, shares = zip(*(zip(*turns, strict=True) for turns in measured), strict=True)
    fastest = max(rates[: len(peers)], key=median)
    for one, own, reached in zip(results, rates, shares, strict=True):
        ratios = [mine / theirs for mine, theirs in zip(own, fastest, strict=True)]
        yield [
            *(one.name, one.precision, f"{median(own):,.1f}"),
            f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
            f"{median(reached):.0%}",
        ]


def _measure(scored_model: Entrant) -> tuple[float, float]:
    rate = scored_model.rate()
    return rate, share_of_rate(
        rate * scored_model.operations, scored_model.device, scored_model.precision
    )
