"""Rows -> stories and cloze items."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path

from modeling.errors import UserError, require
from pipelines.data.readers.files import row_error
from pipelines.data.readers.headerless import layout_from_cells, looks_like_story, skip_titles
from pipelines.data.readers.headers import ignored_names, layout_from_names, normalise, role_of
from pipelines.data.readers.layout import Layout
from pipelines.data.readers.rows import FORMATS, Row, is_blank, read_rows
from pipelines.data.readers.sources import find_files
from pipelines.data.records import ClozeItem, RecordLocation, Story

LOOK_AHEAD_ROWS = 50

Record = Story | ClozeItem
RowReader = Callable[[Row], Record | None]

logger = logging.getLogger(__name__)


def read_records(source: str) -> Iterator[Record]:
    """Stream the stories or cloze items of a file, folder or glob. All are of one kind."""
    files = find_files(source, FORMATS)
    first_kind = first_place = ""
    for path in files:
        number = None
        for number, record in _read_file(path):
            kind = _kind(record)
            if not first_kind:
                first_kind, first_place = kind, f"{path}, row {number}"
            elif kind != first_kind:
                remedy = "keep one kind in a source, and label every cloze item or none"
                problem = f"{kind}, but {first_place} is {first_kind}"
                raise row_error(path, number, f"{problem}; {remedy}")
            yield replace(record, place=RecordLocation(path, number))
        if number is None and len(files) > 1:
            logger.warning("%s holds no records", path)
    require(bool(first_kind), f"{source} holds no stories or cloze items; add at least one row")


def _kind(record: Record) -> str:
    if isinstance(record, Story):
        return "a story"
    return "a cloze item with no label" if record.label is None else "a labelled cloze item"


def _read_file(path: Path) -> Iterator[tuple[int, Record]]:
    rows = read_rows(path)
    ahead = list(islice(rows, LOOK_AHEAD_ROWS))
    if not ahead:
        return
    if ahead[0].names is None:
        ahead = _without_titles(path, ahead)
    try:
        read = _table_reader(path, ahead) if ahead[0].names is None else _named_reader(path)
    except UserError as error:
        raise row_error(path, ahead[0].number, error) from error
    for row in chain(ahead, rows):
        try:
            record = read(row)
        except UserError as error:
            raise row_error(path, row.number, error) from error
        if record is not None:
            yield row.number, record


def _named_reader(path: Path) -> RowReader:
    """Return a reader for rows that name their own cells, perhaps each in its own order."""
    layout_of = lru_cache(maxsize=64)(partial(_layout_with_warning, path))
    first_counts: list[int] = []

    def read(row: Row) -> Record:
        layout = layout_of(row.names)
        # Without this, a row that lacks sentence5 would pass for a shorter story.
        counts = [len(c) if isinstance(c, tuple) else 0 for c in (layout.context, layout.endings)]
        first_counts[:] = first_counts or counts
        require(
            counts == first_counts,
            "the sentence fields are not those of the first row; add the missing ones to either",
        )
        return layout.record(row.cells)

    return read


def _table_reader(path: Path, ahead: list[Row]) -> RowReader:
    header = _names(ahead[0].cells) if _header_score(ahead[0].cells) else None
    if header:
        layout, width = _layout_with_warning(path, header), len(header)
    else:
        layout = layout_from_cells([row.cells for row in ahead])
        width = max(layout.columns) + 1
    first_column, ends_in_extra = layout.columns[0], width - 1 not in layout.columns

    def read(row: Row) -> Record | None:
        cells = row.cells
        is_record = first_column < len(cells) and looks_like_story(cells[first_column])
        if not is_record and _header_score(cells):
            require(
                list(map(normalise, _names(cells))) == list(map(normalise, header or ())),
                "a new header follows other rows; keep one table in a file, with its header on top",
            )
            return None
        spill = cells[width:]
        # A stray separator can also push a sentence into a last column that nothing reads.
        shifted = ends_in_extra and len(cells) > len(ahead[0].cells)
        if len(cells) < width or not all(map(is_blank, spill)) or (shifted and cells[width - 1]):
            raise UserError(
                f"the row has {len(cells)} cells but {'the header' if header else 'the table'} has "
                f"{width}; add what is missing, and quote any cell that holds the separator"
            )
        return layout.record(cells)

    return read


def _layout_with_warning(path: Path, names: tuple[str, ...]) -> Layout:
    layout = layout_from_names(names)
    if ignored := ignored_names(names, layout):
        logger.warning("%s: ignored the columns %s", path, ", ".join(map(repr, ignored)))
    return layout


def _without_titles(path: Path, rows: list[Row]) -> list[Row]:
    """Drop the rows above the header, if all are too narrow to be records."""
    header = max(rows, key=lambda row: _header_score(row.cells))
    above = rows[: rows.index(header)]
    widest_title = max(1, _count_filled(header.cells) // 2)
    if any(_count_filled(row.cells) > widest_title for row in above):
        return rows
    skip_titles(path, above)
    return rows[len(above) :]


def _header_score(cells: Sequence[object]) -> int:
    """Count the cells that name a column; 0 for a story that is merely titled "Text"."""
    known = sum(role_of(cell) is not None for cell in cells)
    return known if known > sum(map(looks_like_story, cells)) else 0


def _count_filled(cells: Sequence[object]) -> int:
    return sum(not is_blank(cell) for cell in cells)


def _names(cells: Sequence[object]) -> tuple[str, ...]:
    names = ["" if is_blank(cell) else str(cell) for cell in cells]
    while not names[-1]:
        names.pop()
    return tuple(names)
