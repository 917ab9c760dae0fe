"""The first rows of a table without a header -> its column names, or a refusal to guess."""

import logging
import re
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from statistics import fmean, median

from modeling.errors import UserError, require
from pipelines.data.readers.files import row_error
from pipelines.data.readers.headers import EXPECTED, FLAGS
from pipelines.data.readers.layout import LIST_START, cell_number
from pipelines.data.readers.rows import Row, is_blank

_FINAL_STOP = re.compile(r"[.!?\u2026][\"')\]\u201d\u2019 ]{0,3}$")
# One letter a column: Sentence, Array, Number, Id, Word or short title, - empty, ? unclear.
# Short sentences such as "No." can pass for something else, which is harmless between sentences.
_SHAPES = re.compile(
    r"-*(?P<lead>[NIW-]{0,3})"
    r"(?:(?P<story>S...S)|(?P<text>S)|(?:(?P<cloze>S....S)|(?P<lists>[SA]A))(?P<label>N)?)-*"
)
_MAX_TITLE_SENTENCES = 2

logger = logging.getLogger(__name__)


def looks_like_story(cell: object) -> bool:
    """Whether the cell holds sentences, as prose or as a list."""
    text = cell.strip() if isinstance(cell, str) else ""
    is_prose = len(text.split(maxsplit=1)) > 1 and _FINAL_STOP.search(text) and not text.istitle()
    return bool(is_prose or LIST_START.match(text))


def skip_titles(path: Path, rows: Sequence[Row]) -> None:
    """Announce the rows above a header as titles, or refuse them if they hold more than titles."""
    prose = [row.number for row in rows for cell in row.cells if looks_like_story(cell)]
    if len(prose) > _MAX_TITLE_SENTENCES:
        problem = "there is text above the header; put the header on top, or remove those rows"
        raise row_error(path, prose[0], problem)
    for row in rows:
        logger.warning("%s, row %d: skipped as a title above the header", path, row.number)


def names_from_cells(rows: Sequence[Sequence[object]]) -> tuple[str, ...]:
    """Return the header that the table lacks."""
    if fmean(map(_is_codah, rows)) > 1 / 2:
        return "", "question_propmt", *_numbered("candidate_answer", 4), "correct_answer_idx"
    counts = [sum(map(looks_like_story, row)) for row in rows]
    require(
        counts[0] > median(counts) / 2,
        f"the row is neither a known header nor a story ({list(rows[0])!r:.120}); "
        f"{EXPECTED}; {FLAGS}",
    )
    columns = [
        [str(cell).strip() for cell in column if not is_blank(cell)]
        for column in zip_longest(*rows)
    ]
    kinds = "".join(map(_column_kind, columns))
    unclear = UserError(
        "there is no header, and the cells do not show which column is which; "
        f"add a header row: {EXPECTED}"
    )
    shape = _SHAPES.fullmatch(kinds)
    if not shape:
        raise unclear
    lead, start = range(*shape.span("lead")), shape.end("lead")
    ids = [column for column in lead if kinds[column] == "I"]
    ids = ids or [column for column in lead if kinds[column] == "N"]
    names = [""] * len(columns)
    if shape["story"] or shape["text"]:
        body = _numbered("sentence", 5) if shape["story"] else ["text"]
    else:
        # Cloze items have no titles, and a number that repeats may be a label that comes first.
        filled = [column for column in lead if columns[column]]
        if any(not _could_be_ids(columns[column]) for column in filled):
            raise unclear
        ids, body = ids or filled, ["context", "endings"]
        if shape["cloze"]:
            body = [*_numbered("sentence", 4), *_numbered("ending", 2)]
            lengths = [_mean_words(column) for column in columns[start : start + 6] if column]
            if not shape["label"] and lengths[0] < min(3.5, fmean(lengths[1:]) / 2):
                raise unclear  # They may be titles with full stops.
        body += ["label"] if shape["label"] else []
    if ids:
        names[ids[0]] = "id"
    return (*names[:start], *body)


def _numbered(stem: str, count: int) -> list[str]:
    return [f"{stem}{number}" for number in range(1, count + 1)]


def _is_codah(cells: Sequence[object]) -> bool:
    """Whether the row is a category's letter, a prompt, four choices and a label."""
    is_seven = len(cells) >= 7 and all(map(is_blank, cells[7:]))
    has_label = is_seven and cell_number(cells[6]) in range(4)
    return has_label and bool(re.fullmatch("[inopqr]+", str(cells[0]).strip()))


def _column_kind(column: list[str]) -> str:
    if not column:
        return "-"
    sentences = fmean(map(looks_like_story, column))
    if fmean(bool(LIST_START.match(cell)) for cell in column) > 1 / 2:
        return "A"
    if sentences > 2 / 3:
        return "S"
    if fmean(bool(re.fullmatch(r"-?\d+([.,]\d+)?", cell)) for cell in column) > 1 / 2:
        return "N"
    if all(" " not in cell and re.search(r"\d", cell) for cell in column):
        return "I"
    return "W" if sentences <= 1 / 3 and _mean_words(column) <= 5 else "?"


def _could_be_ids(column: list[str]) -> bool:
    like_labels = set(column) <= {"0", "1", "2"} and len(set(column)) < len(column)
    return not like_labels and not any(" " in cell for cell in column)


def _mean_words(column: list[str]) -> float:
    return fmean(len(cell.split()) for cell in column)
