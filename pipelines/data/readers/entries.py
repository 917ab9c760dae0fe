"""The rows that make one record, and the story or item that they hold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from modeling.errors import UserError, require
from pipelines.data.readers.framing import frame, language_in_name
from pipelines.data.readers.headers import TEXT_ROLES, Header
from pipelines.data.readers.layout import (
    LIST_START,
    as_sentences,
    cell_number,
    cell_text,
    label_entries,
    list_texts,
    listed,
    parse_labels,
    parse_verdict,
)
from pipelines.data.readers.options import ReadOptions
from pipelines.data.readers.rows import Row, is_blank
from pipelines.data.records import Cells, ClozeItem, RecordLocation, Story

Record = Story | ClozeItem


@dataclass(frozen=True, slots=True)
class Entry:
    """One row, or all the rows of a long table's document or of an item's candidates."""

    header: Header
    rows: Sequence[Row]
    options: ReadOptions
    path: Path | None = None  # A request has none.
    label_base: int | None = 1

    @property
    def place(self) -> RecordLocation | None:
        return RecordLocation(self.path, self.rows[0].number) if self.path else None

    @property
    def id(self) -> str | None:
        return self.part("id") or None

    @property
    def columns(self) -> Cells | None:
        """The cells beside the text, if they are to be kept. Of several rows, those they share."""
        if not self.options.keep_columns:
            return None
        texts = {column for role in TEXT_ROLES for column in self.header.roles.get(role, ())}
        (first, *others), kept = (row.cells for row in self.rows), dict[str, object]()
        for column, (name, cell) in enumerate(zip(self.header.names, first, strict=False)):
            is_shared = all(cells[column] == cell for cells in others)
            if is_shared and column not in texts and (name or not is_blank(cell)):
                # A column with no name, or with another's, goes by its number.
                numbered = f"{name or 'column'}_{column + 1}"
                kept[name if name and name not in kept else numbered] = cell
        return kept

    @property
    def is_labelled(self) -> bool:
        return any(label_entries(self._label(row)) for row in self.rows)

    def cell(self, role: str, row: Row | None = None) -> object:
        columns = self.header.roles.get(role)
        return (row or self.rows[0]).cells[columns[0]] if columns else None

    def part(self, role: str) -> str:
        return cell_text(self.cell(role))

    def texts(self, role: str) -> tuple[str, ...]:
        """Return a role's texts: from a column each, from a row each, or from one cell."""
        if role == "text" and self.header.is_long:
            return tuple(_sentence(self.cell(role, row)) for row in self._by_position())
        if role == "ending":
            return tuple(_sentence(self.cell(role, row)) for row in self.rows)
        if role in self.header.in_series:
            texts = [_sentence(self.rows[0].cells[column]) for column in self.header.roles[role]]
            while len(texts) > 1 + (role == "endings") and not texts[-1]:
                texts.pop()
            return tuple(texts)
        cell = listed(self.cell(role))
        if isinstance(cell, list | tuple):
            return list_texts(cell)
        require(
            role != "endings",
            'the endings are not a list; write them as ["One.", "Two."], or name a column of '
            "single endings with --columns.ending",
        )
        return (cell_text(cell),)

    def record(self, with_labels: bool = True) -> Record:
        header, language = self.header, self.options.language
        context = self.texts(header.body)
        if "endings" in header.roles or header.is_pairs:
            return self._item(context, with_labels)
        sentences = context if header.is_long else as_sentences(context, language)
        references = self.texts("references") if "references" in header.roles else ()
        if header.has_ending:
            sentences += (
                self.texts("ending") if "ending" in header.roles else references[:1] or ("",)
            )
        require(
            len(sentences) > 1,
            "a story needs at least two sentences; put each whole story in one row, or for a "
            "sentence a row, give --columns.id and --columns.position",
        )
        return Story(sentences[:-1], sentences[-1], self.id, self.place, references, self.columns)

    def _item(self, context: tuple[str, ...], with_labels: bool) -> ClozeItem:
        layout, language = self.header.layout, self.options.language
        endings = self.texts("ending" if self.header.is_pairs else "endings")
        label, *others = (self._labels(endings) if with_labels else []) or [0]
        if layout.is_translated and self.path:
            language = language_in_name(self.path) or language
        context, endings = frame(layout, context, endings, self.part, language)
        return ClozeItem(
            context, endings, label or None, self.id, self.place, tuple(others), self.columns
        )

    def _label(self, row: Row) -> object:
        cell = self.cell("label", row)
        # The hub marks a benchmark's hidden test labels with -1.
        return None if self.header.is_benchmark and cell_number(cell) == -1 else cell

    def _labels(self, endings: Sequence[str]) -> list[int]:
        if not self.header.is_pairs:
            return parse_labels(self._label(self.rows[0]), endings, self.label_base)
        if not self.is_labelled:
            return []
        labels = [n for n, row in enumerate(self.rows, 1) if parse_verdict(self._label(row))]
        require(
            0 < len(labels) < len(self.rows),
            f"no row with this context has the label {int(not labels)}; an item needs a right "
            "ending and a wrong one, so add that row or remove these",
        )
        return labels

    def _by_position(self) -> Sequence[Row]:
        require(bool(self.id), "the document's id is missing; fill it in on every row")
        if not self.header.roles["position"]:
            return self.rows
        ordered = sorted(((self._position(row), row) for row in self.rows), key=lambda p: p[0])
        for (first, row), (second, other) in pairwise(ordered):
            require(
                first != second,
                f"rows {row.number} and {other.number} have one id and one position; correct "
                "either, or if each row is a document, give --columns.position none",
            )
        return [row for _, row in ordered]

    def _position(self, row: Row) -> float:
        cell = self.cell("position", row)
        if not math.isfinite(number := cell_number(cell)):
            raise UserError(
                f"the position {'' if is_blank(cell) else cell!r:.40} in row {row.number} is not "
                "a number; number the sentences, or give --columns.position row to keep the "
                "file's order, or none if each row is a document"
            )
        return number


def _sentence(cell: object) -> str:
    text = cell_text(cell)
    require(
        not (text.endswith("]") and LIST_START.match(text)),
        "a list stands where one sentence belongs; name its column context or endings",
    )
    return text
