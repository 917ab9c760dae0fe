"""When two records are the same story, and digests of whole data sets."""

import hashlib
import json
from collections.abc import Iterable, Sequence

from pipelines.fingerprints import fingerprint
from pipelines.records import ClozeItem, Story


def story_keys(records: Iterable[Story | ClozeItem]) -> list[int]:
    """A story and an item are about the same story if they share their context."""
    return [fingerprint(*record.context) for record in records]


def digest(records: Sequence[Story] | Sequence[ClozeItem]) -> str:
    """Of the content, so the same records in another file format have the same digest."""
    content = hashlib.sha256()
    for record in records:
        label = record.label if isinstance(record, ClozeItem) else None
        content.update(json.dumps([len(record.context), record.sentences, label]).encode())
    return content.hexdigest()[:32]
