"""Stories on the same topic, by the words of their contexts. No encoder is needed."""

from collections.abc import Hashable, Iterator, Sequence
from math import ceil

import numpy as np

GROUP = 30_000  # A story's neighbours come from so many at most, which keeps the time linear.
BLOCK = 500


def nearest_by_words(
    topics: Sequence[list[str]], groups: Sequence[Hashable], count: int
) -> list[list[int]]:
    """For each list of words, the most similar others in its group, by the cosine of tf-idf."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

    # The empty word keeps the vocabulary from being empty.
    documents = [["", *(word for word in one if word not in ENGLISH_STOP_WORDS)] for one in topics]
    matrix = TfidfVectorizer(analyzer=list, sublinear_tf=True, dtype=np.float32).fit_transform(
        documents
    )[:, 1:]
    nearest: list[list[int]] = [[] for _ in topics]
    for members in _parts(groups):
        others, kept = matrix[members].T.tocsr(), min(count, len(members) - 1)
        for start in range(0, len(members) if kept else 0, BLOCK):
            block = members[start : start + BLOCK]
            distance = -(matrix[block] @ others).toarray()
            distance[np.arange(len(block)), start + np.arange(len(block))] = np.inf
            best = distance.argpartition(kept - 1)[:, :kept]
            order = np.take_along_axis(distance, best, 1).argsort(kind="stable")
            for story, found in zip(block, np.take_along_axis(best, order, 1), strict=True):
                nearest[story] = members[found].tolist()
    return nearest


def _parts(groups: Sequence[Hashable]) -> Iterator[np.ndarray]:
    members: dict[Hashable, list[int]] = {}
    for story, group in enumerate(groups):
        members.setdefault(group, []).append(story)
    for stories in members.values():
        yield from np.array_split(stories, ceil(len(stories) / GROUP))
