"""A table's rows -> the same rows with their column names, without titles and headers."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path

from modeling.errors import UserError
from pipelines.data.readers.files import row_error
from pipelines.data.readers.headerless import looks_like_story, names_from_cells, skip_titles
from pipelines.data.readers.headers import Header, is_known, match_header, normalise
from pipelines.data.readers.options import ColumnsConfig, ReadOptions
from pipelines.data.readers.rows import Row, is_blank, look_ahead, read_rows


def named_rows(path: Path, options: ReadOptions) -> Iterator[Row]:
    """Yield a file's records, each with its column names, which a table may lack."""
    rows = read_rows(path, options)
    ahead = look_ahead(rows)
    if not ahead or ahead[0].names is not None:
        return chain(ahead, rows)
    ahead = _without_titles(path, ahead, options.columns)
    first = ahead[0]
    try:
        has_header = bool(_header_score(first.cells, options.columns))
        names = _names(first.cells) if has_header else names_from_cells([r.cells for r in ahead])
        header = match_header(names, options.columns)
    except UserError as error:
        raise row_error(path, first.number, error) from error
    if has_header and header.body not in header.roles:
        return iter([Row(first.number, first.cells, names)])  # For the caller to refuse.
    return _fitted(path, chain(ahead[has_header:], rows), header, first, has_header, options)


def _fitted(
    path: Path, rows: Iterable[Row], header: Header, top: Row, is_named: bool, options: ReadOptions
) -> Iterator[Row]:
    """Name each row's cells, passing over repeated headers and refusing rows of another width."""
    names, body = header.names, header.roles[header.body]
    width, plain = len(names), list(map(normalise, names))
    ends_in_extra = width - 1 not in header.used
    # A shorter story may end its line early.
    is_ragged = is_named and header.body in header.in_series and not header.has_ending
    for number, cells, *_ in rows:
        is_record = body[0] < len(cells) and looks_like_story(cells[body[0]])
        if not is_record and (score := _header_score(cells, options.columns)):
            if is_named and list(map(normalise, _names(cells))) == plain:
                continue
            if 2 * score > max(2, _count_filled(cells)):
                remedy = "keep one table in a file, with its header on top"
                raise row_error(path, number, f"a new header follows other rows; {remedy}")
        lacking = set(range(len(cells), width)) - set(body[2:] if is_ragged else ())
        # A stray separator can also push a sentence into a last column that nothing reads.
        shifted = ends_in_extra and len(cells) > len(top.cells) and cells[width - 1]
        if lacking or shifted or not all(map(is_blank, cells[width:])):
            problem = (
                f"the row has {len(cells)} cells but the {'header' if is_named else 'table'} has "
                f"{width}; add what is missing, and quote any cell that holds the separator"
            )
            options.reject(path, [number], problem)
        else:
            yield Row(number, [cell for cell, _ in zip_longest(cells[:width], names)], names)


def _without_titles(path: Path, rows: list[Row], columns: ColumnsConfig) -> list[Row]:
    """Drop the rows above the header, if all are too narrow to be records."""
    header = max(rows, key=lambda row: _header_score(row.cells, columns))
    above = rows[: rows.index(header)]
    widest_title = max(1, _count_filled(header.cells) // 2)
    if any(_count_filled(row.cells) > widest_title for row in above):
        return rows
    skip_titles(path, above)
    return rows[len(above) :]


def _header_score(cells: Sequence[object], columns: ColumnsConfig) -> int:
    """Count the cells that name a column; 0 for a story that is merely titled "Text"."""
    known = sum(is_known(cell, columns) for cell in cells)
    return known if known > sum(map(looks_like_story, cells)) else 0


def _count_filled(cells: Sequence[object]) -> int:
    return sum(not is_blank(cell) for cell in cells)


def _names(cells: Sequence[object]) -> tuple[str, ...]:
    names = ["" if is_blank(cell) else str(cell).strip("\ufeff ") for cell in cells]
    while not names[-1]:
        names.pop()
    return tuple(names)
