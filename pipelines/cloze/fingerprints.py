"""When two texts count as the same, and digests of whole data sets."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable, Sequence

from pipelines.records import ClozeItem, Story

NOT_A_WORD = re.compile(r"[\W_]+")


def fingerprint(*sentences: str) -> int:
    """64 bits that ignore case, spacing, punctuation and where the sentences were split.

    Model folders store these, so the recipe is part of their format.
    """
    text = unicodedata.normalize("NFKC", "".join(sentences)).casefold()
    wording = NOT_A_WORD.sub("", text) or text
    return int.from_bytes(hashlib.blake2b(wording.encode(), digest_size=8).digest(), signed=True)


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
