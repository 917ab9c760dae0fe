"""Minimum Bayes risk: of a model's samples, the one that best matches the others, by BLEU.

The likeliest sentence is short and stock. The consensus has the length and the words that the
model expects. Matches are averaged over the other samples before BLEU is taken (DeNero et al.
2009), which needs no comparison of each pair.
"""

import math
from collections import Counter
from collections.abc import Sequence

ORDERS = 4
SMOOTHING = 0.02  # Expected matches that every order is granted, since few samples may share none.

Run = tuple[tuple[str, ...], int]  # Words in a row, and which of their occurrences in a sentence.


def mbr_rank(samples: Sequence[Sequence[str]]) -> list[int]:
    """The numbers of the different samples, the best first."""
    scores = expected_bleu(samples)
    firsts: dict[tuple[str, ...], int] = {}
    for number, words in enumerate(samples):
        firsts.setdefault(tuple(words), number)
    return sorted(firsts.values(), key=lambda number: -scores[number])


def expected_bleu(samples: Sequence[Sequence[str]]) -> list[float]:
    """Of each sample, from 0 to 1, with each of the others as a likely truth."""
    runs, others = list(map(_runs, samples)), max(len(samples) - 1, 1)
    holders = Counter(run for orders in runs for order in orders for run in order)
    words, scores = sum(map(len, samples)), []
    for sample, orders in zip(samples, runs, strict=True):
        matches = (sum(holders[run] - 1 for run in order) / others for order in orders)
        precision = math.prod(
            (matched + SMOOTHING) / (len(order) + 1)
            for matched, order in zip(matches, orders, strict=True)
        ) ** (1 / ORDERS)
        expected_length = (words - len(sample)) / others
        scores.append(
            precision * math.exp(min(0, 1 - expected_length / len(sample))) if sample else 0
        )
    return scores


def _runs(words: Sequence[str]) -> list[list[Run]]:
    """Numbering a run's occurrences makes plain matching clip as BLEU does."""
    counts = (
        Counter(zip(*(words[start:] for start in range(size)), strict=False))
        for size in range(1, ORDERS + 1)
    )
    return [[(run, nth) for run, times in one.items() for nth in range(times)] for one in counts]
