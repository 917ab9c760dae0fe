"""Which texts are copies or near copies of each other.

A text is a copy of another if it has the same fingerprint, or if over 70% of the sentences of
either, and at least two, are in the other. Two sentences match if they have the same letters, or
the same names and numbers and most of their words in common.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pipelines.sketches import Sketches

MIN_SHARED_SENTENCES = 2
SHARE = 0.7
# A sentence that stands in more texts than this, as a footer does, is ignored.
# That also keeps the cost linear.
BOILERPLATE_TEXTS = 100


def has_copy(texts: Sketches, among: Sketches) -> np.ndarray:
    """For each of `texts`, whether it has a copy `among` the others."""
    both, owners = Sketches.join([texts, among]).distinct()
    is_other = np.isin(np.arange(len(both)), owners[len(texts) :])
    found: np.ndarray = (is_other | (_copies(both) @ is_other))[owners[: len(texts)]]
    return found


def group_keys(texts: Sketches) -> np.ndarray:
    """A key for each text that its copies share: that of the shortest of them."""
    distinct, owners = texts.distinct()
    _, groups = connected_components(_copies(distinct), directed=False)
    order = np.lexsort((distinct.keys, distinct.sizes, groups))
    firsts = order[np.unique(groups[order], return_index=True)[1]]
    keys: np.ndarray = distinct.keys[firsts][groups][owners]
    return keys


def _copies(texts: Sketches) -> sparse.csr_array:
    """The symmetric, boolean matrix of the pairs that are copies."""
    owners = np.arange(len(texts)).repeat(texts.sizes)
    found = sparse.csr_array((len(owners), len(texts)), dtype=bool)  # [sentences, texts]
    columns = [np.unique(c, return_inverse=True, return_counts=True)[1:] for c in texts.hashes.T]
    is_rare = [counts[ids] <= BOILERPLATE_TEXTS for ids, counts in columns]
    for (ids, counts), rare in zip(columns, is_rare, strict=True):
        rows = np.flatnonzero(is_rare[0] & rare & (counts[ids] > 1))
        has = _matrix(rows, ids[rows], len(owners), len(counts))
        found += has @ _matrix(ids[rows], owners[rows], len(counts), len(texts))
    rows, others = found.nonzero()
    shared = sparse.coo_array((np.ones(len(rows)), (owners[rows], others)), (len(texts),) * 2)
    shared.sum_duplicates()
    sizes = np.bincount(owners[is_rare[0]], minlength=len(texts))
    inside = (shared.data >= MIN_SHARED_SENTENCES) & (shared.data > SHARE * sizes[shared.row])
    pairs = _matrix(shared.row[inside], shared.col[inside], len(texts), len(texts))
    return pairs + pairs.T


def _matrix(rows: np.ndarray, columns: np.ndarray, *shape: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape)
