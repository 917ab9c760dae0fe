"""Keys that identify a story, and digests of whole data sets."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from pipelines.cache import CachedTable
from pipelines.data.fingerprints import fingerprint
from pipelines.data.records import ClozeItem, Story
from pipelines.data.sketches import Sketches

Records = Sequence[Story] | Sequence[ClozeItem]


def story_keys(records: Iterable[Story | ClozeItem]) -> list[int]:
    """Hash each record's context, so that a story and an item about it share a key."""
    return [fingerprint(*record.context) for record in records]


def digest(records: Records) -> str:
    """Hash the records' content, whatever file format they came in."""
    content = hashlib.sha256()
    for record in records:
        label: object = None
        if isinstance(record, ClozeItem):
            label = record.labels if record.also_right else record.label
        elif record.references:
            label = record.references
        content.update(json.dumps([len(record.context), record.sentences, label]).encode())
    return content.hexdigest()[:32]


def sketches_of(records: Records) -> Sketches:
    """Return the cached near-duplicate sketches of each story with its true endings."""
    table = CachedTable("sketches", digest(records))
    texts = ((*record.context, *record.right_endings) for record in records)
    table.ensure(lambda: Sketches.of(texts, story_keys(records)).as_columns())
    return Sketches.from_table(table)


def places_of(records: Records, mask: np.ndarray) -> list[str]:
    return [str(records[row].place) for row in np.flatnonzero(mask).tolist()]


def sample_by_hash(keys: np.ndarray, count: int) -> np.ndarray:
    """Return a mask of `count` records, whatever their order. Repeats are taken last."""
    counts: Counter[int] = Counter()
    repeats = []
    for key in keys.tolist():
        repeats.append(counts[key])
        counts[key] += 1
    return np.isin(np.arange(len(keys)), np.lexsort((keys, np.array(repeats)))[:count])
