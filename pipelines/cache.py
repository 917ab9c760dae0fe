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

FORMAT_VERSION = 1


def cache_root() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "thenwhat"
    return Path(os.environ.get("THENWHAT_CACHE") or default).expanduser().absolute()


def digest_of(*ingredients: object) -> str:
    return hashlib.sha256(json.dumps(ingredients).encode()).hexdigest()[:32]


def cache_entry(kind: str, name: str) -> Path:
    return cache_root() / f"{kind}-v{FORMAT_VERSION}" / name


@contextmanager
def making(entry: Path) -> Iterator[None]:
    """A run that needs the entry meanwhile waits, and then finds it made."""
    entry.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(entry.with_suffix(".lock")):
        yield


class CachedTable:
    def __init__(self, kind: str, name: str) -> None:
        self.name = name
        self.path = cache_entry(kind, f"{name}.parquet")

    def exists(self) -> bool:
        """A file that was cut short has no footer, and counts as absent."""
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
