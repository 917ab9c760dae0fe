"""Named rows -> entries, with their labels and with the rows that belong together joined."""

import logging
import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain, groupby, pairwise, permutations
from pathlib import Path
from typing import TypeVar

from modeling.errors import UserError, require
from pipelines.data.readers.entries import Entry
from pipelines.data.readers.files import read_lines, row_error
from pipelines.data.readers.headers import Header, match_header, normalise
from pipelines.data.readers.known_layouts import DOCUMENT_IDS
from pipelines.data.readers.layout import cell_number, label_entries
from pipelines.data.readers.options import NO_COLUMN, ROW_ORDER, ColumnsConfig, ReadOptions
from pipelines.data.readers.rows import Row, look_ahead

_MAX_COLUMNS_SEARCHED = 30

Input = TypeVar("Input")
Result = TypeVar("Result")

logger = logging.getLogger(__name__)


def read_entries(
    path: Path,
    rows: Iterator[Row],
    options: ReadOptions,
    check: Callable[[Header], None],
    convert: Callable[[Entry], Result],
) -> Iterator[Result]:
    """Convert each entry of the named `rows`, once `check` has passed its header."""
    ahead = look_ahead(rows)
    if not ahead:
        return
    checked: set[tuple[str, ...]] = set()

    def entry_of(row: Row) -> Entry:
        header = match_header(row.names or (), options.columns)
        if header.names not in checked and len(checked) < 1000:
            check(header)
            checked.add(header.names)
        return Entry(header, [row], options, path)

    first = first_header(path, ahead, options.columns)
    warn_of_absent_columns(path, first, options.columns)
    base = _label_base(first, ahead, options)
    rows = _with_labels_file(path, chain(ahead, rows), first)
    entries = _each(path, rows, lambda row: [row], entry_of, options)
    if first.is_long or first.is_pairs:
        entries = _grouped(entries, first)

    def converted(entry: Entry) -> Result:
        return convert(entry if base == entry.label_base else replace(entry, label_base=base))

    yield from _each(path, entries, lambda entry: entry.rows, converted, options)


def first_header(path: Path, ahead: Sequence[Row], columns: ColumnsConfig) -> Header:
    """Return the header of the first rows, which decides how the file's rows are grouped."""
    try:
        header = match_header(ahead[0].names or (), columns)
        if header.is_document and not header.is_long and not columns.position:
            _refuse_long_table(header, ahead)
    except UserError as error:
        raise row_error(path, ahead[0].number, error) from error
    return header


def warn_of_absent_columns(path: Path, header: Header, columns: ColumnsConfig) -> None:
    """Say which flags a file is read without. They may be meant for another file, or misspelt."""
    absent = [
        f"--columns.{role} {pattern}"
        for role, pattern in columns.patterns.items()
        if role not in header.flagged and pattern not in (NO_COLUMN, ROW_ORDER)
    ]
    if absent:
        logger.warning("%s has no column for %s, and is read without", path, ", ".join(absent))


def _refuse_long_table(header: Header, ahead: Sequence[Row]) -> None:
    """Refuse to take a row for a document if the rows look like the sentences of fewer."""
    rows = [row.cells for row in ahead if row.names == header.names]
    others = [column for column in range(len(header.names)) if column not in header.roles["text"]]
    hints = [
        f"--columns.id {header.names[key]!r} --columns.position {header.names[counter]!r}"
        for key, counter in permutations(others[:_MAX_COLUMNS_SEARCHED], 2)
        if _counts_within([row[key] for row in rows], [row[counter] for row in rows])
    ]
    for key in header.roles.get("id", ()):
        is_grouping = normalise(header.names[key]) in map(normalise, DOCUMENT_IDS.split("|"))
        if is_grouping and len({str(row[key]) for row in rows}) < len(rows):
            hints.append("--columns.position with the column that orders them, or with row")
    require(
        not hints,
        f"several rows seem to make one document. If so, give {''.join(hints[:1])}; if each row "
        "is a document of its own, give --columns.position none",
    )


def _counts_within(keys: Sequence[object], counters: Sequence[object]) -> bool:
    """Whether the counter rises by one while the key stays, and starts again when it changes."""
    numbers = [cell_number(str(counter)[:20]) for counter in counters]
    stays = [first == second for first, second in pairwise(keys)]
    steps = zip(stays, pairwise(numbers), strict=True)
    follows = all(after == (before + 1 if same else numbers[0]) for same, (before, after) in steps)
    return follows and sum(stays) > 1 and not all(stays)


def _each(
    path: Path,
    inputs: Iterable[Input],
    rows_of: Callable[[Input], Sequence[Row]],
    convert: Callable[[Input], Result],
    options: ReadOptions,
) -> Iterator[Result]:
    for given in inputs:
        try:
            result = convert(given)
        except UserError as error:
            options.reject(path, (row.number for row in rows_of(given)), error)
        else:
            yield result


def _label_base(header: Header, ahead: Sequence[Row], options: ReadOptions) -> int | None:
    """Return the first ending's label, or None if the first rows read both ways."""
    for base in (header.layout.label_base, options.columns.label_base):
        if base is not None:
            return base
    endings = header.roles.get("endings")
    if not endings or (
        header.flagged.isdisjoint(("label", "endings")) and header.names[endings[0]][-1] != "0"
    ):
        return 1
    bases = set()
    for entry in (Entry(header, [row], options) for row in ahead if row.names == header.names):
        labels = set(map(cell_number, label_entries(entry.cell("label"))))
        with suppress(UserError):  # It is reported in its turn.
            bases |= {0} & labels | ({1} if len(entry.texts("endings")) in labels else set())
    return int(bases.pop()) if len(bases) == 1 else None


def _with_labels_file(path: Path, rows: Iterator[Row], header: Header) -> Iterator[Row]:
    ending = header.layout.labels_file
    file = path.with_name(path.name.rpartition(".json")[0] + ending) if ending else None
    if not file or "label" in header.roles or not file.is_file():
        yield from rows
        return
    # A skipped row keeps its number, and so its label.
    labels = enumerate(read_lines(file), 1)
    mismatch = f"{file} does not have one label for each row of {path.name}; make them line up"
    for row in rows:
        label = next((line for number, line in labels if number == row.number), "")
        require(bool(label.strip()), mismatch)
        yield Row(row.number, [*row.cells, label], (*(row.names or ()), "label"))
    require(not any(line.strip() for _, line in labels), mismatch)


def _grouped(entries: Iterator[Entry], header: Header) -> Iterator[Entry]:
    """Join the rows of each document or item, wherever they stand. A temporary file holds them."""
    role, first = "id" if header.is_long else header.body, None
    with closing(sqlite3.connect("", check_same_thread=False)) as store:
        store.execute("CREATE TABLE rows (key, row)")
        for entry in entries:
            (row,), first = entry.rows, first or entry
            # JSON objects may order their keys as they like, and leave out empty ones.
            if row.names != first.header.names:
                named = dict(zip(row.names or (), row.cells, strict=False))
                row = Row(row.number, [named.get(name) for name in first.header.names])
            cells = (row.cells[column] for column in first.header.roles.get(role, ()))
            key = ascii([" ".join(str(cell).split()).removesuffix(".0") for cell in cells])
            store.execute("INSERT INTO rows VALUES (?, ?)", (key, pickle.dumps(row[:2])))
        query = (
            "SELECT min(rowid) OVER (PARTITION BY key) AS start, row FROM rows ORDER BY 1, rowid"
        )
        for _, group in groupby(store.execute(query), lambda found: found[0]):
            assert first
            yield replace(first, rows=[Row(*pickle.loads(stored)) for _, stored in group])
