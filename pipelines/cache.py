"""The cache's folder, and entries that are named by what they are made from and made once."""

import hashlib
import json
import os
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
from filelock import FileLock
from pyarrow import parquet

from modeling.files import atomic_file

FORMAT_VERSION = 1
PRIVATE, OTHERS = 0o700, 0o077
OLD_KINDS = ("encoded", "listings", "models", "named", "pools", "tokens", "trees", "vectors")


def cache_root() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "thenwhat"
    given = os.environ.get("THENWHAT_CACHE")
    root = Path(given or default).expanduser().absolute()
    _close_old_folders(root, is_own=not given)
    return root


def make_private_folder(folder: Path) -> Path:
    """Make a folder of the cache, which holds users' text, so that no other account can open it."""
    if not folder.is_dir():
        if folder.parent.is_relative_to(cache_root()):
            make_private_folder(folder.parent)
        folder.mkdir(PRIVATE, parents=True, exist_ok=True)
    return folder


@cache
def _close_old_folders(root: Path, is_own: bool) -> None:
    """Version 0.1 left them open. A root that the user named may serve other things, and stays."""
    with suppress(OSError):
        runs = root.glob("runs/" + "[0-9a-f]" * 32)
        for folder in [root] if is_own else [*(root / f"{kind}-v1" for kind in OLD_KINDS), *runs]:
            with suppress(OSError):  # It is absent, read-only or another account's.
                if (mode := stat.S_IMODE(folder.stat().st_mode)) & OTHERS:
                    folder.chmod(mode & ~OTHERS)


def digest_of(*ingredients: object) -> str:
    return hashlib.sha256(json.dumps(ingredients).encode()).hexdigest()[:32]


def cache_entry(kind: str, name: str) -> Path:
    return cache_root() / f"{kind}-v{FORMAT_VERSION}" / name


@contextmanager
def making(entry: Path) -> Iterator[None]:
    """A run that needs the entry meanwhile waits, and then finds it made."""
    make_private_folder(entry.parent)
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
