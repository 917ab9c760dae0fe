"""Files -> stories and cloze items."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from modeling.errors import require
from pipelines.data.readers.entries import Entry, Record
from pipelines.data.readers.headers import Header, check_header, ignored_names
from pipelines.data.readers.named_rows import named_rows
from pipelines.data.readers.options import DEFAULT_OPTIONS, ReadOptions
from pipelines.data.readers.rows import FORMATS
from pipelines.data.readers.sources import find_files, format_of
from pipelines.data.readers.tables import read_entries
from pipelines.data.records import ClozeItem, Story

_LABELS = ".lst"  # Read with the table that they belong to.

logger = logging.getLogger(__name__)


def table_files(source: str) -> list[Path]:
    """Return the files that `read_records` reads, in its order."""
    return [path for path in find_files(source, [*FORMATS, _LABELS]) if format_of(path) != _LABELS]


def read_records(source: str, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Record]:
    """Stream the stories or cloze items of a file, folder or glob. All are of one kind."""
    files = table_files(source)
    first_kind = first_place = ""
    for path in files:
        record = None
        for record in _without_lone_endings(path, options):
            assert record.place
            kind, number = _kind(record), record.place.number
            if not first_kind:
                first_kind, first_place = kind, f"{path}, row {number}"
            if kind == first_kind:
                yield record
            else:
                remedy = "keep one kind in a source, and label every cloze item or none"
                problem = f"{kind}, but {first_place} is {first_kind}"
                options.reject(path, [number], f"{problem}; {remedy}")
        if record is None and len(files) > 1:
            logger.warning("%s holds no records", path)
    require(bool(first_kind), none_found(source, "stories or cloze items", options))


def none_found(source: str, wanted: str, options: ReadOptions) -> str:
    if options.bad_rows:
        return f"every row of {source} is bad, as at {': '.join(map(str, options.bad_rows[0]))}"
    return f"{source} holds no {wanted}; add at least one row"


def _kind(record: Record) -> str:
    if isinstance(record, Story):
        return "a story"
    return "a cloze item with no label" if record.label is None else "a labelled cloze item"


def _without_lone_endings(path: Path, options: ReadOptions) -> Iterator[Record]:
    """Read a file, in which one ending is a slip if any other row has a choice."""
    has_choice = None
    for record in _read_file(path, options):
        if _is_choice(record):
            has_choice = True
        elif isinstance(record, ClozeItem):
            if has_choice is None:  # Reading the file twice keeps memory flat.
                ahead = _read_file(path, replace(options, keep_columns=True, bad_rows=[]))
                has_choice = any(map(_is_choice, ahead))
            if has_choice:
                assert record.place
                remedy = "add another, or score lone endings in a file of their own"
                problem = f"the row has one ending, while others have a choice; {remedy}"
                options.reject(path, [record.place.number], problem)
                continue
        yield record


def _is_choice(record: Record) -> bool:
    return isinstance(record, ClozeItem) and len(record.endings) > 1


def _read_file(path: Path, options: ReadOptions) -> Iterator[Record]:
    def check(header: Header) -> None:
        check_header(header)
        ignored = ignored_names(header)
        if ignored and not (header.is_benchmark or options.keep_columns):
            logger.warning("%s: ignored the columns %s", path, ", ".join(map(repr, ignored)))

    return read_entries(path, named_rows(path, options), options, check, Entry.record)
