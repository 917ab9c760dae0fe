"""A full or read-only disk as one message, whichever library met it."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from modeling.errors import causes_of, require
from pipelines.cache import cache_root

# By their text, since shutil, SQLite and the libraries in Rust drop the error's number.
FULL = (*map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)), "database or disk is full")
FORBIDDEN = (*map(os.strerror, (errno.EROFS, errno.EACCES)), "readonly database")
UNCLEAR = ("disk I/O error", "unable to open database file")  # SQLite's, for either.


class StorageError(OSError):
    """A disk or the MLflow store failed. The message gives the place, the cause and the remedy."""


def disk_fault(error: BaseException, database: Path | None = None) -> StorageError | None:
    """Return the disk fault behind `error`, if any. `database` is the store's SQLite file."""
    if isinstance(error, StorageError):
        return error
    for cause in reversed(list(causes_of(error))):
        reason = next((text for text in FULL + FORBIDDEN + UNCLEAR if text in str(cause)), None)
        if not reason:
            continue
        place = database if type(cause).__module__ == "sqlite3" else _file_of(cause)
        if not place and reason not in FULL:
            return None
        place = place or min(_usual_folders(database), key=_free_bytes)
        is_full = reason in FULL or (reason in UNCLEAR and can_write(place))
        remedy = "make room on that disk" if is_full else "change its permissions"
        return StorageError(f"cannot use {place} ({reason}); {remedy}{_or_move(place, database)}")
    return None


def can_write(path: Path) -> bool:
    """Whether `path` can be written, or made. It sees read-only mounts too."""
    return os.access(_existing(path), os.W_OK)


def require_writable_cache() -> None:
    require(
        can_write(cache_root() / "runs"),
        f"the cache {cache_root()} is read-only; set THENWHAT_CACHE to a folder that you can write",
    )


def _file_of(error: BaseException) -> Path | None:
    if isinstance(error, shutil.Error) and isinstance(error.args[0], list):
        return Path(error.args[0][0][1])  # The target of the first copy that failed.
    name = isinstance(error, OSError) and (error.filename2 or error.filename)
    return Path(name).absolute() if isinstance(name, str | Path) else None


def _usual_folders(database: Path | None) -> Iterator[Path]:
    yield database.parent if database else Path.cwd()
    yield cache_root()
    yield Path(tempfile.gettempdir())


def _or_move(place: Path, database: Path | None) -> str:
    if place.is_relative_to(cache_root()):
        return ", or set THENWHAT_CACHE to another folder"
    if place == database or "mlruns" in place.parts:
        return ", or work in another folder"
    scratch = Path(tempfile.gettempdir())
    inside = place.relative_to(scratch).parts if place.is_relative_to(scratch) else None
    if inside is not None and (not inside or inside[0].startswith(tempfile.gettempprefix())):
        return ", or set TMPDIR to another folder"
    return ""


def _existing(path: Path) -> Path:
    return next(
        candidate for candidate in (path, *path.absolute().parents) if os.path.lexists(candidate)
    )


def _free_bytes(path: Path) -> int:
    return shutil.disk_usage(_existing(path)).free
