"""The cache's folder, and entries that are named by what they are made from and made once."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
from filelock import FileLock
from pyarrow import parquet

from modeling.files import atomic_file
from pipelines.migrations import make_old_cache_private

FORMAT_VERSION = 1
PRIVATE = 0o700


def cache_root() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "thenwhat"
    given = os.environ.get("THENWHAT_CACHE")
    root = Path(given or default).expanduser().absolute()
    make_old_cache_private(root, is_own=not given)
    return root


def make_private_folder(folder: Path) -> Path:
    """Make a folder of the cache, which holds users' text, so that no other account can open it."""
    if not folder.is_dir():
        if folder.parent.is_relative_to(cache_root()):
            make_private_folder(folder.parent)
        folder.mkdir(PRIVATE, parents=True, exist_ok=True)
    return folder


def digest_of(*ingredients: object) -> str:
    """Return a cache key for JSON-serialisable values."""
    return hashlib.sha256(json.dumps(ingredients).encode()).hexdigest()[:32]


def cache_entry(kind: str, name: str) -> Path:
    return cache_root() / f"{kind}-v{FORMAT_VERSION}" / name


@contextmanager
def making(entry: Path) -> Iterator[None]:
    """Lock a cache entry while it is made, so that another run waits and then finds it."""
    make_private_folder(entry.parent)
    with FileLock(entry.with_suffix(".lock")):
        yield


class CachedTable:
    """A Parquet file in the cache."""

    def __init__(self, kind: str, name: str) -> None:
        self.name = name
        self.path = cache_entry(kind, f"{name}.parquet")

    def exists(self) -> bool:
        """Return whether the file is whole. One that was cut short has no footer."""
        try:
            parquet.read_metadata(self.path)
        except (FileNotFoundError, pa.ArrowInvalid):
            return False
        return True

    def ensure(self, make: Callable[[], Mapping[str, list[Any]]]) -> None:
        with making(self.path):
            if not self.exists():
                table = pa.table(make())
                with atomic_file(self.path) as file:
                    parquet.write_table(table, file, compression="zstd")

    def read(self, *columns: str) -> Any:
        with parquet.ParquetFile(self.path, memory_map=True) as file:
            return file.read(list(columns) or None, use_threads=False)
