"""Rows -> documents: one for each cell of a `text` column, or else one for each record."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from modeling.errors import UserError, require
from pipelines.data.documents import Document
from pipelines.data.readers.delimited import read_delimited
from pipelines.data.readers.entries import Entry
from pipelines.data.readers.files import MAX_DOCUMENT_CHARACTERS, check_size, read_lines, row_error
from pipelines.data.readers.headerless import skip_titles
from pipelines.data.readers.headers import Header, check_header, match_header
from pipelines.data.readers.layout import cell_text, listed
from pipelines.data.readers.named_rows import named_rows
from pipelines.data.readers.options import DEFAULT_OPTIONS, ColumnsConfig, ReadOptions
from pipelines.data.readers.plain_text import paragraphs
from pipelines.data.readers.rows import (
    FORMATS,
    Row,
    is_blank,
    json_rows,
    look_ahead,
    parquet_rows,
    without_faults,
)
from pipelines.data.readers.sources import format_of
from pipelines.data.readers.tables import first_header, read_entries, warn_of_absent_columns
from pipelines.data.readers.wikiextractor import article
from pipelines.data.readers.wikimedia import ARTICLE_URL, prose_of
from pipelines.data.readers.wikitext import is_wikitext, read_wikitext
from pipelines.data.records import Story
from pipelines.results import Regime

UNLABELLED_ENDINGS = (
    "the item has endings but no label, and only a cloze model chooses among them (preset "
    "cloze/next-model makes one of a next-sentence model); add a label, or remove the endings"
)
_HEADER_ROWS = 10

logger = logging.getLogger(__name__)


def is_table(lines: Sequence[str], options: ReadOptions = DEFAULT_OPTIONS) -> bool:
    """Whether a .txt file is tab-separated, as spreadsheets save it. Prose has a few tabs too."""
    rows = [line.strip().split("\t") for line in lines if line.strip()][:_HEADER_ROWS]
    has_header = any(len(row) > 1 and _header_in(row, options.columns) for row in rows)
    return has_header or sum(len(row) >= 5 for row in rows) > len(rows) / 2


def read_json(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Document]:
    return _read_named(path, json_rows(path, MAX_DOCUMENT_CHARACTERS), options)


def read_csv(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Document]:
    lines = filter(str.strip, read_lines(path, MAX_DOCUMENT_CHARACTERS))
    starts = [line[:10_000] for line in islice(lines, _HEADER_ROWS)]
    found = _corpus_header([re.split(r"[,;|\t]", line) for line in starts], options.columns)
    if found:
        rows = (Row(*row) for row in read_delimited(path, corpus_header=starts[found[0]]))
        return _read_named(path, _below_header(path, rows, found[1], options), options)
    return _read_named(path, named_rows(path, options), options)


def read_table(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Document]:
    # These keep the blank rows, which are empty documents.
    if format_of(path) == ".parquet":
        return _read_named(path, parquet_rows(path, MAX_DOCUMENT_CHARACTERS), options)
    rows = FORMATS[format_of(path)](path)
    ahead = list(islice(rows, _HEADER_ROWS))
    if found := _corpus_header([row.cells for row in ahead], options.columns):
        rows = _below_header(path, chain(ahead, rows), found[1], options)
        return _read_named(path, rows, options)
    return _read_named(path, named_rows(path, options), options)


def wikitext_lines(shards: Sequence[Path]) -> Iterator[tuple[Path, int, str]] | None:
    """Return the lines of consecutive Parquet shards, or None if they do not hold WikiText."""
    if not _is_wikitext(look_ahead(parquet_rows(shards[0], MAX_DOCUMENT_CHARACTERS))):
        return None
    return chain.from_iterable(
        _lines(path, parquet_rows(path, MAX_DOCUMENT_CHARACTERS)) for path in shards
    )


def _corpus_header(
    rows: Sequence[Sequence[object]], columns: ColumnsConfig
) -> tuple[int, Header] | None:
    """Find the row that names most roles, as a title "Steps" does not, if it heads documents."""
    headers = [(n, header) for n, row in enumerate(rows) if (header := _header_in(row, columns))]
    best = max(headers, key=lambda found: len(found[1].used), default=None)
    return best if best and best[1].is_document and not best[1].in_series else None


def _header_in(cells: Sequence[object], columns: ColumnsConfig) -> Header | None:
    """Read the cells as column names, if they name a story's. In a header, none is a sentence."""
    names = tuple("" if is_blank(cell) else str(cell)[-200:] for cell in cells)
    if not any(re.search(r"\w \w+[.!?]", name) for name in names):
        with suppress(UserError):  # The reader of stories then names the fault and its row.
            header = match_header(names, columns)
            return header if header.body in header.roles else None
    return None


def _below_header(
    path: Path, rows: Iterable[Row], wanted: Header, options: ReadOptions
) -> Iterator[Row]:
    """Yield the rows below a corpus's header, each with its names."""
    header: tuple[str, ...] = ()
    titles: list[Row] = []
    for number, cells, *_ in without_faults(path, rows, options):
        if all(map(is_blank, cells)):
            continue
        names = tuple("" if is_blank(cell) else str(cell).strip("\ufeff ") for cell in cells)
        found = None if header else _header_in(names, options.columns)
        if found and found.roles.keys() == wanted.roles.keys():
            header = names[: max(i for i, name in enumerate(names, 1) if name)]
            skip_titles(path, titles)
        elif not header:
            titles.append(Row(number, cells))
        elif len(cells) < len(header) or any(names[len(header) :]):
            problem = f"the row has {len(cells)} cells but the header has {len(header)}"
            remedy = "add what is missing, and quote any cell that holds the separator"
            options.reject(path, [number], f"{problem}; {remedy}")
        elif names[: len(header)] != header:
            yield Row(number, cells, header)
    require(bool(header), f"{path}: the header's separator is unclear; use one between all names")


def _read_named(path: Path, rows: Iterator[Row], options: ReadOptions) -> Iterator[Document]:
    rows = without_faults(path, rows, options)
    ahead = look_ahead(rows)
    if not ahead:
        return
    rows = chain(ahead, rows)
    header = first_header(path, ahead, options.columns)
    if not header.is_document or header.is_long or header.in_series:
        filled = (row for row in rows if not all(map(is_blank, row.cells)))
        yield from read_entries(path, filled, options, _check_header, _document)
    elif _is_wikitext(ahead):
        yield from read_wikitext(_lines(path, rows))
    else:
        warn_of_absent_columns(path, header, options.columns)
        yield from _row_documents(path, rows, options)


def _check_header(header: Header) -> None:
    if not header.is_document:
        check_header(header)


def _document(entry: Entry) -> Document:
    row, columns = entry.rows[0].number, entry.columns
    if entry.header.is_document:  # The limits of a story do not hold for it.
        texts = entry.texts("text")
        require(all(texts), "a sentence of this document is missing; fill it in or remove it")
        require(
            sum(map(len, texts)) <= MAX_DOCUMENT_CHARACTERS,
            f"the document is over the limit of {MAX_DOCUMENT_CHARACTERS:,} characters; split it",
        )
        is_split = len(texts) > 1 or entry.header.is_long
        return Document(texts, is_split, regime=Regime.STORIES_ONLY, row=row, columns=columns)
    record = entry.record()
    require(bool(record.right_endings), UNLABELLED_ENDINGS)
    several = record.right_endings if record.right_endings[1:] else ()
    return Document(
        (*record.context, record.ending),
        is_split=True,
        regime=Regime.STORIES_ONLY if isinstance(record, Story) else Regime.CLOZE_LABELLED,
        row=row,
        references=record.references if isinstance(record, Story) else several,
        columns=columns,
    )


def _row_documents(path: Path, rows: Iterable[Row], options: ReadOptions) -> Iterator[Document]:
    left_out = 0
    for row in rows:
        try:
            entry = Entry(match_header(row.names or (), options.columns), [row], options, path)
            document, others = _row_document(entry)
        except UserError as error:
            options.reject(path, [row.number], error)
            continue
        left_out += others
        yield replace(document, row=row.number, columns=entry.columns)
    if left_out:
        kinds = "headings, list items, references and categories"
        logger.info("%s: left out %s lines of %s", path, f"{left_out:,}", kinds)


def _row_document(entry: Entry) -> tuple[Document, int]:
    """Return the row's document, and how many of its lines were not prose."""
    require(
        entry.header.is_document,
        f"one column must be named text (found {entry.header.listed}); give that name to the "
        "column of documents, or give its own as --columns.text",
    )
    cell, row = entry.cell("text"), entry.rows[0]
    if _is_list(cell):
        return _document(entry), 0
    text, title, url = cell_text(cell), _cell(row, "title"), str(_cell(row, "url"))
    if "?curid=" in url or (title and text.startswith(f"{title}\n\n")):
        return article(text, str(title)), 0
    if title and ARTICLE_URL.match(url):
        prose, others = prose_of(text)
        return Document(prose), others
    return Document(paragraphs(text)), 0


def _is_list(cell: object) -> bool:
    try:
        return isinstance(listed(cell), list)
    except UserError:
        if str(cell).rstrip().endswith(("']", '"]', "}]")):
            raise
        return False  # Prose may begin with a bracket and a quote.


def _is_wikitext(ahead: Sequence[Row]) -> bool:
    cells = [_cell(row, "text") or "" for row in ahead]
    return is_wikitext([cell for cell in cells if isinstance(cell, str)])


def _lines(path: Path, rows: Iterable[Row]) -> Iterator[tuple[Path, int, str]]:
    for row in without_faults(path, rows, DEFAULT_OPTIONS):
        cell = _cell(row, "text", absent=row.cells)
        try:
            text = cell_text(cell)
        except UserError as error:
            raise row_error(path, row.number, error) from error
        check_size(path, row.number, len(text))
        yield path, row.number, cell if isinstance(cell, str) else text  # Its outer spaces count.


def _cell(row: Row, wanted: str, absent: object = "") -> object:
    named = zip(row.names or (), row.cells, strict=False)
    return next((cell for name, cell in named if name.strip().casefold() == wanted), absent)
