"""Stories on the same topic, by the words of their contexts. No encoder is needed."""

from collections.abc import Hashable, Iterator, Sequence
from math import ceil

import numpy as np

MAX_GROUP = 30_000  # Larger groups are split, which keeps the search's time linear.
BLOCK = 500


def nearest_by_words(
    documents: Sequence[list[str]], groups: Sequence[Hashable], count: int
) -> list[list[int]]:
    """Return each document's nearest others in its group, by the cosine of tf-idf vectors."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

    # The empty word keeps the vocabulary from being empty.
    terms = [["", *(word for word in doc if word not in ENGLISH_STOP_WORDS)] for doc in documents]
    tf_idf = TfidfVectorizer(analyzer=list, sublinear_tf=True, dtype=np.float32)
    matrix = tf_idf.fit_transform(terms)[:, 1:]
    nearest: list[list[int]] = [[] for _ in documents]
    for members in _split_groups(groups):
        others, kept = matrix[members].T.tocsr(), min(count, len(members) - 1)
        for start in range(0, len(members) if kept else 0, BLOCK):
            block = members[start : start + BLOCK]
            distance = -(matrix[block] @ others).toarray()
            distance[np.arange(len(block)), start + np.arange(len(block))] = np.inf
            best = distance.argpartition(kept - 1)[:, :kept]
            order = np.take_along_axis(distance, best, 1).argsort(kind="stable")
            for story, rows in zip(block, np.take_along_axis(best, order, 1), strict=True):
                nearest[story] = members[rows].tolist()
    return nearest


def _split_groups(groups: Sequence[Hashable]) -> Iterator[np.ndarray]:
    members: dict[Hashable, list[int]] = {}
    for story, group in enumerate(groups):
        members.setdefault(group, []).append(story)
    for stories in members.values():
        yield from np.array_split(stories, ceil(len(stories) / MAX_GROUP))
