"""Rows -> the texts that a next-sentence model is to go on from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from modeling.errors import UserError, require
from pipelines.readers.files import row_error
from pipelines.readers.headers import normalise, role_of
from pipelines.readers.layout import MAX_TEXT_CHARACTERS, cell_text, listed
from pipelines.readers.rows import FORMATS, Row, read_rows
from pipelines.readers.sources import find_files
from pipelines.readers.stories import LOOK_AHEAD_ROWS, read_records
from pipelines.readers.text_tables import name_cells


@dataclass(frozen=True)
class Context:
    texts: tuple[str, ...]
    id: str | None = None

    @classmethod
    def of(cls, value: object, identifier: str | None = None) -> "Context":
        """`value` is a text, or a list of them."""
        texts = tuple(map(cell_text, value if isinstance(value, list | tuple) else [value]))
        require(bool(texts) and all(texts), "the context, or a part of it, is missing; fill it in")
        require(
            sum(map(len, texts)) <= MAX_TEXT_CHARACTERS,
            f"the context is over the limit of {MAX_TEXT_CHARACTERS:,} characters; shorten it",
        )
        return cls(texts, identifier)


def read_contexts(source: str) -> Iterator[Context]:
    """Each row's `context` or `text`. Of stories and cloze items, all before the ending."""
    contexts = chain.from_iterable(map(_read_file, find_files(source, FORMATS)))
    first = next(contexts, None)
    if first is None:
        raise UserError(f"{source} holds no contexts; add at least one row")
    return chain([first], contexts)


def _read_file(path: Path) -> Iterator[Context]:
    rows = read_rows(path)
    ahead = list(islice(rows, LOOK_AHEAD_ROWS))
    if not any(_context_columns(row.names or row.cells) for row in ahead):
        if ahead:
            yield from (Context(record.context, record.id) for record in read_records(str(path)))
        return
    rows = chain(ahead, rows)
    for row in rows if ahead[0].names else name_cells(path, rows, _context_columns):
        try:
            yield _context(row)
        except UserError as error:
            raise row_error(path, row.number, error) from error


def _context(row: Row) -> Context:
    names = row.names or ()
    columns = _context_columns(names)
    require(len(columns) == 1, "exactly one column must be named context or text")
    ids = (row.cells[column] for column, name in enumerate(names) if role_of(name) == "id")
    return Context.of(listed(row.cells[columns[0]]), cell_text(next(ids, None)) or None)


def _context_columns(names: Sequence[object]) -> list[int]:
    """Numbered sentences make it a table of stories, in which `text` is an extra."""
    plain = [normalise(name) if len(str(name)) < 40 else "" for name in names]
    is_story = any(role_of(name) == "context" for name in plain)
    wanted = "context" if is_story else "text"
    return [column for column, name in enumerate(plain) if name == wanted]
