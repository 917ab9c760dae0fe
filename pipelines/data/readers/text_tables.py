"""Rows -> documents: one for each cell of a `text` column, or else one for each story."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

from modeling.errors import UserError, require
from pipelines.data.documents import Document
from pipelines.data.readers.delimited import read_delimited
from pipelines.data.readers.files import MAX_DOCUMENT_CHARACTERS, check_size, read_lines, row_error
from pipelines.data.readers.headerless import skip_titles
from pipelines.data.readers.headers import names_candidates, normalise, role_of
from pipelines.data.readers.layout import cell_text
from pipelines.data.readers.plain_text import paragraphs
from pipelines.data.readers.rows import FORMATS, Row, is_blank, json_rows
from pipelines.data.readers.sources import format_of
from pipelines.data.readers.stories import Record, read_records
from pipelines.data.readers.wikiextractor import article
from pipelines.data.readers.wikimedia import ARTICLE_URL, prose_of
from pipelines.data.readers.wikitext import SAMPLE_LINES, is_wikitext, read_wikitext
from pipelines.data.records import ClozeItem, Story
from pipelines.results import Regime

UNLABELLED_ENDINGS = (
    "the item has endings but no label, and only a cloze model chooses among them (preset "
    "cloze/next-model makes one of a next-sentence model); add a label, or remove the endings"
)
_HEADER_ROWS = 10

logger = logging.getLogger(__name__)


def is_table(lines: Sequence[str]) -> bool:
    """Whether a .txt file is tab-separated, as spreadsheets save it. Prose has a few tabs too."""
    rows = [line.strip().split("\t") for line in lines if line.strip()][:_HEADER_ROWS]
    has_header = any(len(row) > 1 and _has_text_column(row) for row in rows)
    return has_header or sum(len(row) >= 5 for row in rows) > len(rows) / 2


def read_json_lines(path: Path) -> Iterator[Document]:
    return _read_named(path, json_rows(path, MAX_DOCUMENT_CHARACTERS))


def read_csv(path: Path) -> Iterator[Document]:
    lines = filter(str.strip, read_lines(path, MAX_DOCUMENT_CHARACTERS))
    line = ""
    for line in islice(lines, _HEADER_ROWS):
        names = re.split(r"[,;|\t]", line[:10_000])
        if _has_text_column(names):
            rows = (Row(*row) for row in read_delimited(path, corpus_header=line))
            return _read_named(path, name_cells(path, rows))
        if any(role_of(name) == "context" for name in names):
            break
    return _read_stories(path) if line else iter(())


def read_table(path: Path) -> Iterator[Document]:
    rows = FORMATS[format_of(path)](path)  # with the blank rows, which are empty documents
    ahead = list(islice(rows, _HEADER_ROWS))
    if not ahead or ahead[0].names is not None:
        return _read_named(path, chain(ahead, rows))
    if any(_has_text_column(row.cells) for row in ahead):
        return _read_named(path, name_cells(path, chain(ahead, rows)))
    return _read_stories(path)


def wikitext_lines(shards: Sequence[Path]) -> Iterator[tuple[Path, int, str]] | None:
    """Return the lines of consecutive Parquet shards, or None if they do not hold WikiText."""
    read = FORMATS[".parquet"]
    ahead = list(islice(read(shards[0]), SAMPLE_LINES))
    has_text = bool(ahead) and _has_text_column(ahead[0].names or ())
    if not (has_text and is_wikitext([_text(shards[0], row) for row in ahead])):
        return None
    return ((path, row.number, _text(path, row)) for path in shards for row in read(path))


def _has_text_column(names: Sequence[object]) -> bool:
    """Whether these are the column names of a corpus. In a header, no cell is a sentence."""
    roles = [role_of(name) for name in names]
    has_prose = any(re.search(r"\w \w+[.!?]", str(name)[-200:]) for name in names)
    return "text" in roles and "context" not in roles and not has_prose


def name_cells(
    path: Path, rows: Iterable[Row], is_header: Callable[..., object] = _has_text_column
) -> Iterator[Row]:
    """Yield the rows below the header, each with the header's names."""
    header: tuple[str, ...] = ()
    titles: list[Row] = []
    for number, cells, _ in rows:
        if all(map(is_blank, cells)):
            continue
        names = tuple("" if is_blank(cell) else str(cell).strip("\ufeff ") for cell in cells)
        if not header and is_header(names):
            header = names[: max(i for i, name in enumerate(names, 1) if name)]
            skip_titles(path, titles)
        elif not header:
            titles.append(Row(number, cells))
        elif len(cells) < len(header) or any(names[len(header) :]):
            problem = f"the row has {len(cells)} cells but the header has {len(header)}"
            remedy = "add what is missing, and quote any cell that holds the separator"
            raise row_error(path, number, f"{problem}; {remedy}")
        elif names[: len(header)] != header:
            yield Row(number, cells, header)


def _read_named(path: Path, rows: Iterator[Row]) -> Iterator[Document]:
    ahead = list(islice(rows, SAMPLE_LINES))
    names = ahead[0].names or () if ahead else ()
    if any(role_of(name) == "context" or names_candidates(name) for name in names):
        yield from _read_stories(path)
    elif is_wikitext([_text(path, row) for row in ahead]):
        yield from read_wikitext((path, r.number, _text(path, r)) for r in chain(ahead, rows))
    else:
        yield from _row_documents(path, chain(ahead, rows))


def _row_documents(path: Path, rows: Iterable[Row]) -> Iterator[Document]:
    left_out = 0
    for row in rows:
        text, title, url = _text(path, row), _cell(row, "title"), str(_cell(row, "url"))
        if "?curid=" in url or (title and text.startswith(f"{title}\n\n")):
            yield replace(article(text, str(title)), row=row.number)
        elif title and ARTICLE_URL.match(url):
            prose, others = prose_of(text)
            left_out += others
            yield Document(prose, row=row.number)
        else:
            yield Document(paragraphs(text), row=row.number)
    if left_out:
        kinds = "headings, list items, references and categories"
        logger.info("%s: left out %s lines of %s", path, f"{left_out:,}", kinds)


def _text(path: Path, row: Row) -> str:
    try:
        columns = _columns(row.names, "text")
        require(
            len(columns) == 1,
            f"exactly one column must be named text (found {row.names!r:.200}); "
            "give that name to the column of documents, or name a story's columns sentence1..N",
        )
        cell = row.cells[columns[0]]
        text = cell_text(cell)
    except UserError as error:
        raise row_error(path, row.number, error) from error
    check_size(path, row.number, len(text))
    return cell if isinstance(cell, str) else text  # WikiText is known by its outer spaces


def _cell(row: Row, name: str) -> object:
    return next((row.cells[column] for column in _columns(row.names, name)), "")


@lru_cache(maxsize=64)
def _columns(names: tuple[str, ...] | None, wanted: str) -> list[int]:
    return [column for column, name in enumerate(names or ()) if normalise(name) == wanted]


def read_whole_stories(path: Path) -> Iterator[Record]:
    """Yield a file's stories and labelled items. An unlabelled item is refused."""
    for record in read_records(str(path)):
        if isinstance(record, ClozeItem) and not record.label:
            raise UserError(f"{record.place}: {UNLABELLED_ENDINGS}")
        yield record


def _read_stories(path: Path) -> Iterator[Document]:
    for record in read_whole_stories(path):
        regime = Regime.STORIES_ONLY if isinstance(record, Story) else Regime.CLOZE_LABELLED
        row = record.place.number if record.place else None
        yield Document((*record.context, record.ending), is_split=True, regime=regime, row=row)
