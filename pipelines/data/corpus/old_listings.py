"""The shards that an earlier release cached, from which its stopped runs go on.

Some files are read otherwise now, such as MediaWiki exports and Project Gutenberg books.
"""

from functools import partial
from typing import Any

from pipelines.cache import CachedTable, digest_of
from pipelines.data.sketches import Sketches
from pipelines.migrations import OLD_READERS

UNKNOWN_FILE = -1


def old_listing(
    text_version: int, settings: object, inputs: tuple[object, ...]
) -> dict[str, list[Any]] | None:
    """Return that release's listing in today's columns, if the cache has all that it lists."""
    is_first = text_version == 1  # It had no corpus.documents, no sketches and no places.
    key = digest_of(settings, OLD_READERS[text_version], *(inputs[:-1] if is_first else inputs))
    if not (table := CachedTable("listings", key)).exists():
        return None
    listing: dict[str, list[Any]] = table.read().to_pydict()
    shards = [CachedTable("tokens", name) for name in listing["name"]]
    sketches = [CachedTable("sketches", name) for name in listing["name"]]
    if not all(map(CachedTable.exists, shards if is_first else shards + sketches)):
        return None
    if is_first:
        for shard, sketch in zip(shards, sketches, strict=True):
            sketch.ensure(partial(_sketch_tokens, shard))
        sizes = [len(shard.read("key")) for shard in shards]
        listing["files"] = [[UNKNOWN_FILE] * size for size in sizes]
        listing["rows"] = [[0] * size for size in sizes]
    return listing


def _sketch_tokens(shard: CachedTable) -> dict[str, list[bytes]]:
    columns = shard.read("sentences", "key").to_pydict()
    return Sketches.of(columns["sentences"], columns["key"]).as_columns()
