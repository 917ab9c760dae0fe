"""Speeds measured in turns, so that a drift in the machine's rate favours nobody."""

from collections.abc import Callable, Iterator, Sequence
from statistics import median
from typing import NamedTuple

import torch

from benchmarks.machine import utilisation

CPU = torch.device("cpu")


class Contender(NamedTuple):
    name: str
    precision: str
    rate: Callable[[], float]  # Does the work, and gives its units a second.
    operations: float  # For each unit.
    device: torch.device = CPU


def take_turns(
    peers: Sequence[Contender], ours: Sequence[Contender], rounds: int
) -> Iterator[list[str]]:
    """Yield rows of medians. A ratio is to the fastest peer in the same round, with its range."""
    contenders = [*peers, *ours]
    measured = zip(*(list(map(_measure, contenders)) for _ in range(rounds)), strict=True)
    rates, shares = zip(*(zip(*turns, strict=True) for turns in measured), strict=True)
    fastest = max(rates[: len(peers)], key=median)
    for contender, own, reached in zip(contenders, rates, shares, strict=True):
        yield [
            *(contender.name, contender.precision, f"{median(own):,.1f}"),
            ratio_of(own, fastest),
            f"{median(reached):.0%}",
        ]


def ratio_of(ours: Sequence[float], theirs: Sequence[float]) -> str:
    """Return the median ratio of rates from the same round, with its range."""
    ratios = [own / other for own, other in zip(ours, theirs, strict=True)]
    return f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def _measure(contender: Contender) -> tuple[float, float]:
    rate = contender.rate()
    return rate, utilisation(rate * contender.operations, contender.device, contender.precision)
