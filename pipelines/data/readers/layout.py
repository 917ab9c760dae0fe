"""Which cell of a row holds what, and the record that they make."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from modeling.errors import UserError, require
from pipelines.data.readers.rows import is_blank
from pipelines.data.readers.sentences import split_sentences
from pipelines.data.records import MAX_CONTEXT_SENTENCES, MAX_SENTENCE_CHARACTERS, ClozeItem, Story

MAX_TEXT_CHARACTERS = (MAX_CONTEXT_SENTENCES + 1) * MAX_SENTENCE_CHARACTERS
LIST_START = re.compile(r"""\s*\[\s*["'\]]""")
_SURROGATE = re.compile("[\ud800-\udfff]")

# A tuple is one column for each sentence; an int is one column that holds them all.
Columns = tuple[int, ...] | int


@dataclass(frozen=True, slots=True)
class Layout:
    """Column positions. With no `endings`, the last sentence of `context` ends a story."""

    context: Columns
    endings: Columns = ()
    label: int | None = None
    id: int | None = None

    @property
    def is_cloze(self) -> bool:
        return isinstance(self.endings, int) or len(self.endings) > 1

    @property
    def columns(self) -> list[int]:
        """Every position in use, those of the context first."""
        parts = (self.context, self.endings, self.label, self.id)
        groups = [part if isinstance(part, tuple) else (part,) for part in parts]
        return [column for group in groups for column in group if column is not None]

    def record(self, cells: Sequence[object]) -> Story | ClozeItem:
        context = as_sentences(_texts(cells, self.context, prose=True))
        endings = _texts(cells, self.endings, prose=False)
        identifier = None if self.id is None else cell_text(cells[self.id]) or None
        if self.is_cloze:
            label = None if self.label is None else _label(cells[self.label])
            return ClozeItem(context, endings, label, identifier)
        require(
            bool(endings) or len(context) > 1,
            "a story needs at least two sentences; put each whole story in one row",
        )
        sentences = context + endings
        return Story(sentences[:-1], sentences[-1], identifier)


def _texts(cells: Sequence[object], columns: Columns, *, prose: bool) -> tuple[str, ...]:
    if isinstance(columns, tuple):
        sentences = tuple(cell_text(cells[column]) for column in columns)
        require(
            not any(text.endswith("]") and LIST_START.match(text) for text in sentences),
            "a list stands where one sentence belongs; name its column context or endings",
        )
        return sentences
    cell = listed(cells[columns])
    if isinstance(cell, list):
        return tuple(map(cell_text, cell))
    require(prose, 'the endings are not a list; write them as ["One.", "Two."]')
    return (cell_text(cell),)


def listed(cell: object) -> object:
    """Parse a cell that holds a JSON list; return any other cell as it is."""
    if not isinstance(cell, str) or not LIST_START.match(cell):
        return cell
    try:
        return json.loads(cell, strict=False)
    except (ValueError, RecursionError) as error:
        raise UserError('a list is not valid JSON; write it as ["One.", "Two."]') from error


def as_sentences(texts: tuple[str, ...]) -> tuple[str, ...]:
    """Split a single text into sentences. Several texts count as a sentence each."""
    if len(texts) != 1:
        return texts
    (text,) = texts
    # The limits come first because the tokeniser is slow on a long text or an endless word.
    require(bool(text), "the text is missing; fill it in or remove the row")
    require(
        len(text) <= MAX_TEXT_CHARACTERS,
        f"the text has {len(text):,} characters, over the limit of {MAX_TEXT_CHARACTERS:,}; "
        "shorten it",
    )
    require(
        max(map(len, text.split())) <= MAX_SENTENCE_CHARACTERS,
        f"a sentence is over the limit of {MAX_SENTENCE_CHARACTERS:,} characters; shorten it",
    )
    return tuple(split_sentences(text))


def cell_text(cell: object) -> str:
    if isinstance(cell, str):
        if not cell.isascii() and _SURROGATE.search(cell):
            raise UserError("the text holds half a character (a lone surrogate); remove it")
        return cell.strip()
    if is_blank(cell):
        return ""
    if type(cell) in (int, float):  # a spreadsheet turns "42" into a number
        return str(cell).removesuffix(".0")
    raise UserError(f"expected text but found {cell!r:.60}; store the cell as text")


def _label(cell: object) -> int | None:
    if is_blank(cell):
        return None
    try:
        number = float(str(cell).replace(",", "."))
    except ValueError:
        number = math.nan
    if not number.is_integer():
        raise UserError(f"the label {cell!r:.60} names no ending; use the ending's number, from 1")
    require(number != 0, "the label is 0, but labels count from 1; add 1 to every label")
    return int(number)
