"""A file -> its rows, whatever the format. Nothing here knows what a column means."""

import json
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from modeling.errors import require
from pipelines.data.readers.delimited import read_delimited
from pipelines.data.readers.files import (
    MAX_ROW_CHARACTERS,
    open_seekable,
    read_lines,
    reading,
    row_error,
)
from pipelines.data.readers.plain_text import has_end_of_text, separated_stories
from pipelines.data.readers.sources import format_of

_NOTES_SHEET = re.compile(r"(?i)notes?|read[ _]?me|about|info|instructions|licen[cs]e")

logger = logging.getLogger(__name__)


class Row(NamedTuple):
    """A row, numbered from 1. `names` is set by formats that name the cells of every row."""

    number: int
    cells: Sequence[object]
    names: tuple[str, ...] | None = None


def read_rows(path: Path) -> Iterator[Row]:
    """Yield the rows that are not blank."""
    return (row for row in FORMATS[format_of(path)](path) if not all(map(is_blank, row.cells)))


def is_blank(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or cell != cell  # pandas writes NaN for an empty cell


def _delimited(path: Path) -> Iterator[Row]:
    return (Row(number, cells) for number, cells in read_delimited(path))


def _plain_text(path: Path) -> Iterator[Row]:
    if next(filter(None, map(str.strip, read_lines(path))), "").startswith('{"'):
        return json_rows(path)
    if has_end_of_text(path):
        return (Row(number, [story], ("text",)) for number, story in separated_stories(path))
    # Spreadsheets save tab-separated tables as .txt.
    if any("\t" in line.strip() for line in islice(read_lines(path), 10)):
        return _delimited(path)
    return (Row(number, [line], ("text",)) for number, line in enumerate(read_lines(path), 1))


def json_rows(path: Path, limit: int = MAX_ROW_CHARACTERS) -> Iterator[Row]:
    remedy = "write one JSON object on each line"
    for number, line in enumerate(read_lines(path, limit), 1):
        if not line.strip():
            continue
        try:
            # Pairs keep a repeated key, which a dict would drop. Joined files keep their marks.
            pairs = json.loads(line.lstrip("\ufeff"), object_pairs_hook=tuple)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise row_error(path, number, f"not valid JSON ({cause}); {remedy}") from error
        if not isinstance(pairs, tuple):
            raise row_error(path, number, f"not a JSON object; {remedy}")
        yield Row(number, [value for _, value in pairs], tuple(key for key, _ in pairs))


def _parquet(path: Path) -> Iterator[Row]:
    from pyarrow.parquet import ParquetFile

    with reading(path), open_seekable(path) as file:
        table = ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        names = tuple(table.schema_arrow.names)
        rows = (
            cells
            for batch in table.iter_batches(batch_size=256, use_threads=False)
            for cells in zip(*(column.to_pylist() for column in batch.columns), strict=True)
        )
        yield from (Row(number, cells, names) for number, cells in enumerate(rows, 1))


def _workbook(path: Path) -> Iterator[Row]:
    from openpyxl import load_workbook

    with reading(path), open_seekable(path) as file:
        book = load_workbook(file, read_only=True, data_only=True)
        starts = {sheet: list(islice(_sheet(path, sheet), 51)) for sheet in book.worksheets}
        filled = [sheet for sheet, rows in starts.items() if rows]
        sheets = [sheet for sheet in filled if not _is_notes(sheet.title, starts[sheet])] or filled
        require(
            len(sheets) <= 1,
            f"{path}: several sheets hold data ({', '.join(sheet.title for sheet in sheets)}); "
            "save the one to read as a file of its own, or name a sheet of remarks Notes",
        )
        for sheet in filled:
            if sheet in sheets:
                yield from _sheet(path, sheet)
            else:
                logger.warning("%s: skipped the notes on the sheet %r", path, sheet.title)


def _is_notes(title: str, rows: Sequence[Row]) -> bool:
    """Whether a sheet holds remarks. They look like a column of stories, so its name decides."""
    cells = {str(cell).strip().casefold() for row in rows for cell in row.cells}
    is_short_column = len(rows) <= 50 and all(len(row.cells) == 1 for row in rows)
    has_header = bool(cells & {"text", "context"})
    return bool(_NOTES_SHEET.fullmatch(title.strip())) and is_short_column and not has_header


def _sheet(path: Path, sheet: Any) -> Iterator[Row]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # some writers state too small a size, which would cut rows off
    width = 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        if failed := next((cell for cell in row if cell.data_type == "e"), None):
            raise row_error(path, number, f"{failed.coordinate} shows {failed.value}; retype it")
        cells = [unescape(c.value) if isinstance(c.value, str) else c.value for c in row]
        while cells and is_blank(cells[-1]):
            cells.pop()
        if cells:
            width = max(width, len(cells))
            yield Row(number, cells + [None] * (width - len(cells)))


FORMATS: dict[str, Callable[[Path], Iterator[Row]]] = {
    ".csv": _delimited,
    ".tsv": _delimited,
    ".jsonl": json_rows,
    ".ndjson": json_rows,
    ".parquet": _parquet,
    ".xlsx": _workbook,
    ".txt": _plain_text,
}
