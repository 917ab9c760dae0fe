"""Rows -> an Excel workbook, in which a text is never a formula and nothing is cut off."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, time
from itertools import chain
from typing import Any, BinaryIO

from modeling.errors import require
from pipelines.data.answers import Row, as_text
from pipelines.data.writers.spool import spooled
from pipelines.tables import encoded

MAX_ROWS, MAX_COLUMNS, MAX_CELL_CHARACTERS = 1_048_575, 16_384, 32_767  # Excel's, less a header.
_REMEDY = "end --output in .parquet, .csv or .jsonl"
# What XML cannot hold, and what would be read as Excel's escape for it.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_workbook(rows: Iterable[Row], file: BinaryIO) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    with spooled(_fitted(rows)) as table:
        require(
            len(table.names) <= MAX_COLUMNS, f"a sheet holds {MAX_COLUMNS:,} columns; {_REMEDY}"
        )
        book = Workbook(write_only=True)
        sheet = book.create_sheet("Answers")
        sheet.freeze_panes = "A2"
        for values in chain([list(map(_value, table.names))], table):
            cells = [WriteOnlyCell(sheet, value) for value in values]
            for cell in cells:
                if isinstance(cell.value, str):
                    cell.data_type = "s"  # openpyxl takes =A1 for a formula, and #N/A for an error.
            sheet.append(cells)
        book.save(file)


def _fitted(rows: Iterable[Row]) -> Iterator[Row]:
    """Convert the cells, and stop at the first answer that a sheet cannot hold."""
    for number, row in enumerate(rows, 1):
        require(number <= MAX_ROWS, f"a sheet holds {MAX_ROWS:,} answers; {_REMEDY}")
        values = {name: _value(cell) for name, cell in row.items()}
        for name, value in values.items():
            require(
                not isinstance(value, str) or len(value) <= MAX_CELL_CHARACTERS,
                f"{name!r:.40} of answer {number:,} is over the {MAX_CELL_CHARACTERS:,} characters "
                f"that a cell holds; {_REMEDY}",
            )
        yield values


def _value(cell: Any) -> object:
    # Excel keeps 15 digits, no time zone, and no day before 1900.
    is_number = isinstance(cell, int | float) and abs(cell) < 1e15
    is_time = isinstance(cell, date | time) and not getattr(cell, "tzinfo", None)
    if cell is None or is_number or (is_time and getattr(cell, "year", 1900) >= 1900):
        return cell
    text = encoded(as_text(cell)).decode()
    return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
