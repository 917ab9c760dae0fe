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

Ngram = tuple[tuple[str, ...], int]  # The words, and which of their occurrences in a sentence.


def mbr_rank(samples: Sequence[Sequence[str]]) -> list[int]:
    """Return the indices of the distinct samples, by falling expected BLEU."""
    scores = expected_bleu(samples)
    firsts: dict[tuple[str, ...], int] = {}
    for index, words in enumerate(samples):
        firsts.setdefault(tuple(words), index)
    return sorted(firsts.values(), key=lambda index: -scores[index])


def expected_bleu(samples: Sequence[Sequence[str]]) -> list[float]:
    """Return each sample's BLEU, from 0 to 1, with the other samples as likely references."""
    ngrams, others = list(map(_ngrams, samples)), max(len(samples) - 1, 1)
    sample_counts = Counter(ngram for orders in ngrams for order in orders for ngram in order)
    words, scores = sum(map(len, samples)), []
    for sample, orders in zip(samples, ngrams, strict=True):
        matches = (sum(sample_counts[ngram] - 1 for ngram in order) / others for order in orders)
        precision = math.prod(
            (matched + SMOOTHING) / (len(order) + 1)
            for matched, order in zip(matches, orders, strict=True)
        ) ** (1 / ORDERS)
        expected_length = (words - len(sample)) / others
        scores.append(
            precision * math.exp(min(0, 1 - expected_length / len(sample))) if sample else 0
        )
    return scores


def _ngrams(words: Sequence[str]) -> list[list[Ngram]]:
    """List each order's n-grams. Numbering the occurrences makes matching clip as BLEU does."""
    counts = (
        Counter(zip(*(words[start:] for start in range(size)), strict=False))
        for size in range(1, ORDERS + 1)
    )
    return [[(ngram, nth) for ngram, n in order.items() for nth in range(n)] for order in counts]
