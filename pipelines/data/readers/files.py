"""Opening a file, compressed or not, and naming the place of a fault in it."""

import io
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from xopen import xopen

from modeling.errors import UserError
from pipelines.data.readers.sources import COMPRESSIONS

MAX_ROW_CHARACTERS = 1_000_000
MAX_DOCUMENT_CHARACTERS = 10_000_000
_NOT_UTF8 = 'the text is not UTF-8; save the file again as UTF-8 (in Excel, "CSV UTF-8")'


def row_error(path: Path, number: int, problem: object) -> UserError:
    return UserError(f"{path}, row {number}: {problem}")


def check_size(path: Path, number: int, characters: int) -> None:
    if characters > MAX_DOCUMENT_CHARACTERS:
        problem = f"the document is over the limit of {MAX_DOCUMENT_CHARACTERS:,} characters"
        raise row_error(path, number, f"{problem}; split it")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a library's error into a `UserError` about the file. They share no error type."""
    try:
        yield
    except (UserError, ImportError, MemoryError):
        raise
    except (PermissionError, FileNotFoundError) as error:
        raise UserError(f"{path}: {error.strerror}; check the file and its permissions") from error
    except Exception as error:
        raise UserError(
            f"{path}: the file is damaged, cut short or not what its name says ({error}); "
            "save or download it again"
        ) from error


def read_lines(path: Path, limit: int = MAX_ROW_CHARACTERS) -> Iterator[str]:
    """Yield the lines of a UTF-8 file, with their ends. One over `limit` is refused unread."""
    with (
        reading(path),
        xopen(path, "rb", threads=0) as binary,
        io.TextIOWrapper(binary, encoding="utf-8-sig", newline="") as text,
    ):
        number = 1
        try:
            while line := text.readline(limit + 1):
                if "\0" in line:  # UTF-16 without a byte order mark decodes without complaint
                    raise row_error(path, number, f"there is a NUL byte, so {_NOT_UTF8}")
                if len(line) > limit:
                    problem = f"the row is over the limit of {limit:,} characters"
                    raise row_error(path, number, f"{problem}; put one record on each line")
                yield line
                number += 1
        except UnicodeDecodeError as error:
            number += error.object.count(b"\n", 0, error.start)
            raise row_error(path, number, _NOT_UTF8) from error


@contextmanager
def open_seekable(path: Path) -> Iterator[IO[bytes]]:
    """Open a file for random access, decompressing it to a temporary one if needed."""
    if path.suffix.lower() not in COMPRESSIONS:
        with path.open("rb") as file:
            yield file
        return
    with xopen(path, "rb", threads=0) as packed, tempfile.TemporaryFile() as unpacked:
        shutil.copyfileobj(packed, unpacked)
        unpacked.seek(0)
        yield unpacked
