"""The cache's folder, and entries that are named by what they are made from and made once.

A running command holds a lease, and looking an entry up marks it as used. Pruning keeps all that
was used since the oldest lease began.
"""

import fcntl
import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from pipelines.migrations import make_old_cache_private

FORMAT_VERSION = 1
PRIVATE = 0o700
LEASE, RUN_LOCK = ".lease", "in-use.lock"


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


def cache_entry(kind: str, name: str, version: int = FORMAT_VERSION) -> Path:
    """Return an entry's path, which no prune removes while this command runs."""
    return mark_used(cache_root() / f"{kind}-v{version}" / name)


def mark_used(entry: Path) -> Path:
    """Renew the entry's ctime, which is by the same disk's clock as a lease's time."""
    with gate(), suppress(OSError):  # It is yet to be made, or read-only.
        times = entry.stat()
        os.utime(entry, ns=(times.st_atime_ns, times.st_mtime_ns))
    return entry


@contextmanager
def gate(mode: int = fcntl.LOCK_SH) -> Iterator[bool]:
    """Hold the lock that a prune has alone while it decides, and yield whether that worked."""
    with ExitStack() as stack:
        is_locked = False
        with suppress(OSError):  # The cache is absent or read-only, and so cannot be pruned.
            fcntl.flock(stack.enter_context((cache_root() / ".prune.lock").open("a+b")), mode)
            is_locked = True
        yield is_locked


def take_lease() -> ExitStack:
    """Tell every prune that a command runs, until the lease is closed or its process dies."""
    lease = ExitStack()
    with suppress(OSError):  # Some commands need no cache.
        path = make_private_folder(cache_root() / "locks") / f"{uuid4().hex}{LEASE}"
        with gate():
            file = lease.enter_context(path.open("wb"))
            lease.callback(path.unlink, missing_ok=True)
            fcntl.flock(file, fcntl.LOCK_EX)
    return lease


@contextmanager
def making(entry: Path) -> Iterator[None]:
    """Lock a cache entry while it is made, so that another run waits and then finds it."""
    from filelock import FileLock

    make_private_folder(entry.parent)
    with FileLock(entry.with_suffix(".lock")):
        yield


class CachedTable:
    """A Parquet file in the cache. `--help` imports this module, so the libraries come late."""

    def __init__(self, kind: str, name: str) -> None:
        self.name = name
        self.path = cache_entry(kind, f"{name}.parquet")

    def exists(self) -> bool:
        """Return whether the file is whole. One that was cut short has no footer."""
        from pyarrow import ArrowInvalid, parquet

        try:
            parquet.read_metadata(self.path)
        except (FileNotFoundError, ArrowInvalid):
            return False
        return True

    def ensure(self, make: Callable[[], Mapping[str, list[Any]]]) -> None:
        import pyarrow as pa
        from pyarrow import parquet

        from modeling.files import atomic_file

        with making(self.path):
            if not self.exists():
                table = pa.table(make())
                with atomic_file(self.path) as file:
                    parquet.write_table(table, file, compression="zstd")

    def read(self, *columns: str) -> Any:
        from pyarrow import parquet

        with parquet.ParquetFile(self.path, memory_map=True) as file:
            return file.read(list(columns) or None, use_threads=False)
