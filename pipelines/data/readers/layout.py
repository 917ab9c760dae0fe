"""A cell -> its text, its list of texts or its labels."""

import ast
import json
import math
import re
from collections.abc import Mapping, Sequence

from modeling.errors import UserError, require
from pipelines.data.readers.rows import is_blank
from pipelines.data.readers.sentences import split_sentences
from pipelines.data.readers.sentencizer import SENTENCIZER, old_sentences
from pipelines.data.records import MAX_CONTEXT_SENTENCES, MAX_SENTENCE_CHARACTERS

MAX_TEXT_CHARACTERS = (MAX_CONTEXT_SENTENCES + 1) * MAX_SENTENCE_CHARACTERS
LIST_START = re.compile(r"""\s*\[\s*(?:["'\]]|[\u2018\u201c](?=.*\]\s*$)|\{\s*["']|np\.str_\()""")
_SURROGATE = re.compile("[\ud800-\udfff]")
# NumPy prints no commas, and Python would join such neighbouring strings into one.
_ENTRY = re.compile(
    r"""('(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|\})(\s*+(?=['"{]))?|np\.str_""", re.DOTALL
)
_NOT_SPOKEN = ("system", "developer", "tool", "function")
_VERDICTS = {"true": 1, "yes": 1, "false": 0, "no": 0}


def listed(cell: object) -> object:
    """Parse a cell that holds a list, as JSON or as pandas writes it; return any other as it is."""
    if not isinstance(cell, str):
        return cell.tolist() if hasattr(cell, "tolist") else cell
    if not LIST_START.match(cell):
        return cell
    try:
        try:
            return json.loads(cell, strict=False)
        except ValueError:
            with_commas = _ENTRY.sub(lambda m: (m[1] or "") + "," * (m[2] is not None), cell)
            return ast.literal_eval(with_commas.strip())
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise UserError('a list is not valid; write it as ["One.", "Two."]') from error


def list_texts(entries: Sequence[object]) -> tuple[str, ...]:
    """Return a list's texts. Of a chat, those are the turns that its speakers wrote."""
    texts = []
    for entry in entries:
        if not isinstance(entry, Mapping):
            texts.append(cell_text(entry))
        elif entry.get("role", entry.get("from")) not in _NOT_SPOKEN:
            key = next((key for key in ("content", "value", "text") if key in entry), None)
            require(bool(key), f"expected text but found {entry!r:.60}; give a message a content")
            content = entry[key]
            if content or not entry.get("tool_calls"):
                is_parts = isinstance(content, list) and all(isinstance(p, dict) for p in content)
                parts = [part.get("text", part) for part in content] if is_parts else [content]
                texts.append(" ".join(map(cell_text, parts)))
    return tuple(texts)


def as_sentences(texts: tuple[str, ...], language: str) -> tuple[str, ...]:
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
    # Chinese and Japanese put no space after a sentence.
    require(
        max(map(len, re.split(r"[\s\u3002\uff01\uff1f]", text))) <= MAX_SENTENCE_CHARACTERS,
        f"a sentence is over the limit of {MAX_SENTENCE_CHARACTERS:,} characters; shorten it",
    )
    return tuple(
        old_sentences(text) if language == SENTENCIZER else split_sentences(text, language)
    )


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


def cell_number(cell: object) -> float:
    """Return the cell's number, or NaN if it holds none."""
    try:
        return float(str(cell).replace(",", "."))
    except ValueError:
        return math.nan


def label_entries(cell: object) -> Sequence[object]:
    """Split a label's cell, which may list several."""
    if isinstance(cell, str) and (inside := re.fullmatch(r"\s*\[([\w\s.,'\"]*)\]\s*", cell)):
        return re.findall(r"[\w.]+", inside[1])
    return cell if isinstance(cell, list | tuple) else [] if is_blank(cell) else [cell]


def parse_labels(cell: object, endings: Sequence[str], base: int | None) -> list[int]:
    """Return the right endings' numbers, from 1. A label is a number, a letter or the ending."""
    labels = sorted(_parse_label(entry, endings, base) for entry in label_entries(cell))
    require(
        len(set(labels)) == len(labels),
        f"the label {cell!r:.60} names an ending twice; list the numbers of the right endings",
    )
    return labels


def _parse_label(entry: object, endings: Sequence[str], base: int | None) -> int:
    text, number, count = str(entry).strip(), cell_number(entry), len(endings)
    if not number.is_integer():
        letter = ord(text.upper()) - ord("A") if re.fullmatch("[A-Za-z]", text) else count
        require(
            text in endings or letter < count,
            f"the label {entry!r:.60} names no ending; use the ending's number, letter or text",
        )
        return (endings.index(text) if text in endings else letter) + 1
    if base is None:
        raise UserError(
            "the first rows do not show whether the labels count from 0 or from 1; "
            "say which with --columns.label_base"
        )
    if not base <= number < base + count:
        fix = f"use {base} to {base + count - 1}"
        if 0 <= number <= count:
            fix = f"labels count from {base} here, so if yours count from {1 - base}, give "
            fix += f"--columns.label_base {1 - base} (and --columns.label, in a benchmark's layout)"
        raise UserError(f"the label {number:.0f} names no ending; {fix}")
    return int(number) + 1 - base


def parse_verdict(cell: object) -> bool:
    """Parse the label of one candidate."""
    verdict = _VERDICTS.get(str(cell).strip().casefold(), cell_number(cell))
    require(
        verdict in (0, 1),
        f"the label {cell!r:.60} marks a row's one ending; use 1 if it is right, and 0 if not",
    )
    return bool(verdict)
