"""Finding duplicates and near duplicates among texts.

A text is a copy of another if it has the same fingerprint, or if over 70% of the sentences of
either, and at least two, are in the other. Two sentences match if they have the same letters, or
the same names and numbers and most of their words in common.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pipelines.data.sketches import Sketches

MIN_SHARED_SENTENCES = 2
MIN_SHARED_FRACTION = 0.7
# A sentence that stands in more texts than this, as a footer does, is ignored.
# That also keeps the cost linear.
BOILERPLATE_TEXTS = 100


def has_copy(texts: Sketches, among: Sketches) -> np.ndarray:
    """Return a mask of the `texts` that have a copy `among` the others, or are pieced from them."""
    distinct, owners = Sketches.join([texts, among]).distinct()
    is_other = np.isin(np.arange(len(distinct)), owners[len(texts) :])
    matches = _Matches.within(distinct)
    is_copy = is_other | (matches.copies() @ is_other) | matches.covered(is_other[matches.others])
    return np.asarray(is_copy[owners[: len(texts)]])


def is_repeat(texts: Sketches) -> np.ndarray:
    """Return a mask of the texts that an earlier equal text, or shorter ones, mostly cover."""
    distinct, owners = texts.distinct()
    matches = _Matches.within(distinct)
    ranks = np.lexsort((distinct.keys, distinct.sizes)).argsort()
    is_covered = matches.covered(ranks[matches.others] < ranks[matches.owners[matches.rows]])
    is_first = np.isin(np.arange(len(texts)), np.unique(owners, return_index=True)[1])
    return np.asarray(is_covered[owners] | ~is_first)


def group_keys(texts: Sketches) -> np.ndarray:
    """Return a key for each text that its copies share: the fingerprint of the shortest."""
    distinct, owners = texts.distinct()
    _, groups = connected_components(_Matches.within(distinct).copies(), directed=False)
    order = np.lexsort((distinct.keys, distinct.sizes, groups))
    firsts = order[np.unique(groups[order], return_index=True)[1]]
    return np.asarray(distinct.keys[firsts][groups][owners])


class _Matches(NamedTuple):
    """Pairs of a sentence that occurs in several texts and a text in which it occurs."""

    rows: np.ndarray  # [matches], the sentence
    others: np.ndarray  # [matches], the text
    owners: np.ndarray  # [sentences], its own text
    sizes: np.ndarray  # [texts], their sentences without the boilerplate

    @classmethod
    def within(cls, texts: Sketches) -> Self:
        owners = np.arange(len(texts)).repeat(texts.sizes)
        occurs_in = sparse.csr_array((len(owners), len(texts)), dtype=bool)  # [sentences, texts]
        columns = [
            np.unique(c, return_inverse=True, return_counts=True)[1:] for c in texts.hashes.T
        ]
        is_rare = [counts[ids] <= BOILERPLATE_TEXTS for ids, counts in columns]
        for (ids, counts), rare in zip(columns, is_rare, strict=True):
            rows = np.flatnonzero(is_rare[0] & rare & (counts[ids] > 1))
            has_hash = _bool_matrix(rows, ids[rows], len(owners), len(counts))
            occurs_in += has_hash @ _bool_matrix(ids[rows], owners[rows], len(counts), len(texts))
        rows, others = occurs_in.nonzero()
        return cls(rows, others, owners, np.bincount(owners[is_rare[0]], minlength=len(texts)))

    def copies(self) -> sparse.csr_array:
        """Return the symmetric, boolean matrix of the pairs of texts that are copies."""
        shape = (len(self.sizes),) * 2
        shared = sparse.coo_array(
            (np.ones(len(self.rows)), (self.owners[self.rows], self.others)), shape
        )
        shared.sum_duplicates()
        inside = _is_most(shared.data, self.sizes[shared.row])
        pairs = _bool_matrix(shared.row[inside], shared.col[inside], *shape)
        return pairs + pairs.T

    def covered(self, counted: np.ndarray) -> np.ndarray:
        """Return a mask of the texts in which most sentences have a `counted` match.

        Among many texts, each plain sentence is found somewhere, so a lone match does not count.
        """
        pairs = self.owners[self.rows] * len(self.sizes) + self.others
        _, ids, counts = np.unique(pairs, return_inverse=True, return_counts=True)
        owners = self.owners[np.unique(self.rows[counted & (counts[ids] >= MIN_SHARED_SENTENCES)])]
        return _is_most(np.bincount(owners, minlength=len(self.sizes)), self.sizes)


def _is_most(shared: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return np.asarray((shared >= MIN_SHARED_SENTENCES) & (shared > MIN_SHARED_FRACTION * sizes))


def _bool_matrix(rows: np.ndarray, columns: np.ndarray, *shape: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape)
