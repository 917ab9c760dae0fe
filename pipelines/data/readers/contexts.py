"""Rows -> the contexts that a next-sentence model is to continue."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from modeling.errors import UserError, require
from pipelines.data.readers.files import row_error
from pipelines.data.readers.headers import names_candidates, normalise, role_of
from pipelines.data.readers.layout import MAX_TEXT_CHARACTERS, cell_text, listed
from pipelines.data.readers.rows import FORMATS, Row, is_blank, read_rows
from pipelines.data.readers.sources import find_files
from pipelines.data.readers.stories import LOOK_AHEAD_ROWS
from pipelines.data.readers.text_tables import UNLABELLED_ENDINGS, name_cells, read_whole_stories
from pipelines.data.records import RecordLocation


@dataclass(frozen=True)
class Context:
    texts: tuple[str, ...]
    id: str | None = None
    place: RecordLocation | None = field(default=None, compare=False)

    @classmethod
    def of(
        cls, value: object, identifier: str | None = None, place: RecordLocation | None = None
    ) -> "Context":
        """Validate a text, or a list of texts, as a context."""
        texts = tuple(map(cell_text, value if isinstance(value, list | tuple) else [value]))
        require(bool(texts) and all(texts), "the context, or a part of it, is missing; fill it in")
        require(
            sum(map(len, texts)) <= MAX_TEXT_CHARACTERS,
            f"the context is over the limit of {MAX_TEXT_CHARACTERS:,} characters; shorten it",
        )
        return cls(texts, identifier, place)


def read_contexts(source: str) -> Iterator[Context]:
    """Yield each row's `context` or `text`; of stories and labelled items, all but the ending."""
    contexts = chain.from_iterable(map(_read_file, find_files(source, FORMATS)))
    first = next(contexts, None)
    if first is None:
        raise UserError(f"{source} holds no contexts; add at least one row")
    return chain([first], contexts)


def _read_file(path: Path) -> Iterator[Context]:
    rows = read_rows(path)
    ahead = list(islice(rows, LOOK_AHEAD_ROWS))
    if not any(_context_columns(row.names or row.cells) for row in ahead):
        for story in read_whole_stories(path) if ahead else ():
            yield Context(story.context, story.id, story.place)
        return
    rows = chain(ahead, rows)
    for row in rows if ahead[0].names else name_cells(path, rows, _context_columns):
        try:
            yield _context(path, row)
        except UserError as error:
            raise row_error(path, row.number, error) from error


def _context(path: Path, row: Row) -> Context:
    columns = _context_columns(row.names or ())
    require(len(columns) == 1, "exactly one column must be named context or text")
    cells = list(zip(row.names or (), row.cells, strict=False))
    filled = [name for name, cell in cells if not is_blank(cell) and cell not in ([], "[]")]
    is_labelled = any(role_of(name) == "label" for name in filled)
    require(is_labelled or not any(map(names_candidates, filled)), UNLABELLED_ENDINGS)
    identifier = cell_text(next((cell for name, cell in cells if role_of(name) == "id"), None))
    return Context.of(
        listed(row.cells[columns[0]]), identifier or None, RecordLocation(path, row.number)
    )


def _context_columns(names: Sequence[object]) -> list[int]:
    """Find the context's column. Beside numbered sentences, `text` is only an extra."""
    plain = [normalise(name) if len(str(name)) < 40 else "" for name in names]
    is_story = any(role_of(name) == "context" for name in plain)
    wanted = "context" if is_story else "text"
    return [column for column, name in enumerate(plain) if name == wanted]
