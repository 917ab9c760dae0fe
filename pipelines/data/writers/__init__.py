"""Writers of rows, in the format that a file's name says and in memory that does not grow."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO

from modeling.errors import require, require_choice
from pipelines.data.answers import Row, as_json, as_text
from pipelines.data.readers.sources import COMPRESSIONS, format_of
from pipelines.data.writers.parquet import write_parquet
from pipelines.data.writers.spool import spooled
from pipelines.data.writers.workbook import write_workbook
from pipelines.tables import csv_lines, encoded

# Such a name promises what no writer here gives. Any other unknown name gets JSON Lines.
_UNWRITTEN = "xls xlsm xlsb ods xml html md tex arrow feather pkl npy db sqlite zip tar yaml"


def format_for(path: Path | None, stated: str | None = None, *others: str) -> str:
    """Return the `stated` format, which may be one of `others`, or else the one of the name."""
    if stated:
        require_choice("--format", stated, [*TEXT_FORMATS, *others])
    named = format_of(path).removeprefix(".") if path else ""
    require(
        named not in _UNWRITTEN.split() and not (stated and named in BINARY_FORMATS),
        f"cannot write {f'--format {stated} as ' if stated else ''}a .{named} file; end --output "
        f"in one of .{', .'.join([*TEXT_FORMATS, *(() if stated else BINARY_FORMATS)])}",
    )
    require(
        not (path and named in BINARY_FORMATS and path.suffix.lower() in COMPRESSIONS),
        f"a .{named} file is compressed already; end --output in .{named}",
    )
    return stated or (named if named in TEXT_FORMATS or named in BINARY_FORMATS else "jsonl")


def write_text(lines: Iterable[str], file: BinaryIO, name: Path) -> None:
    """Write lines as UTF-8, compressed if the name says so."""
    from xopen import xopen

    suffix = name.suffix.lower()
    packs = suffix in COMPRESSIONS
    with xopen(file, "wb", format=suffix[1:], threads=0) if packs else nullcontext(file) as stream:
        stream.writelines(encoded(f"{line}\n") for line in lines)


def _json_array(rows: Iterable[Row]) -> Iterator[str]:
    held = "["  # Only the next row shows whether a comma follows this one.
    for number, row in enumerate(rows):
        yield f"{held}," if number else held
        held = as_json(row)
    yield from (held, "]")


def _delimited(rows: Iterable[Row], separator: str) -> Iterator[str]:
    with spooled(rows) as table:
        cells = (
            [cell if isinstance(cell, int | float) else as_text(cell) for cell in row]
            for row in table
        )
        yield from csv_lines(table.names, cells, separator)


TEXT_FORMATS: dict[str, Callable[[Iterable[Row]], Iterator[str]]] = {
    "jsonl": lambda rows: map(as_json, rows),
    "json": _json_array,
    "csv": lambda rows: _delimited(rows, ","),
    "tsv": lambda rows: _delimited(rows, "\t"),
}
BINARY_FORMATS: dict[str, Callable[[Iterable[Row], BinaryIO], None]] = {
    "parquet": write_parquet,
    "xlsx": write_workbook,
}
