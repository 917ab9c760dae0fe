"""Keys that identify a story, and digests of whole data sets."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from pipelines.cache import CachedTable
from pipelines.data.fingerprints import fingerprint
from pipelines.data.records import ClozeItem, Story
from pipelines.data.sketches import Sketches

Records = Sequence[Story] | Sequence[ClozeItem]


@dataclass(frozen=True, slots=True)
class StepItem(ClozeItem):
    """One step of a story. Its key and its sketch are those of the `whole` story's item."""

    whole: ClozeItem = field(kw_only=True, compare=False, repr=False)


def story_keys(records: Iterable[Story | ClozeItem]) -> list[int]:
    """Hash each record's context, so that a story and an item about it share a key."""
    contexts = [_whole(record).context for record in records]
    keys = {context: fingerprint(*context) for context in set(contexts)}
    return [keys[context] for context in contexts]


def _whole(record: Story | ClozeItem) -> Story | ClozeItem:
    return record.whole if isinstance(record, StepItem) else record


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
    if steps := [record for record in records if isinstance(record, StepItem)]:
        # Texts with one key share the fullest of their sketches, so one step of a story holds it.
        keys, sizes = np.array(story_keys(steps)), np.zeros(len(steps), np.int64)
        firsts = np.sort(np.unique(keys, return_index=True)[1])
        wholes = sketches_of([steps[row].whole for row in firsts])
        sizes[firsts] = wholes.sizes
        return Sketches(keys, sizes, wholes.hashes)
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
