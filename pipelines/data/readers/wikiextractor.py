"""WikiExtractor's output -> documents."""

import html
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pipelines.data.documents import Document
from pipelines.data.readers.files import check_size, row_error

_OPENING = re.compile(r'<doc (?:[^>]*?\btitle="(.*)")?.*>')
# Only whole entities: html.unescape alone would turn "R&reg" or "&copy=1" into signs.
_ENTITY = re.compile(r"&#?\w+;")
_LINE_TAG = re.compile(r"</?(?:br|li|ol|ul) ?/?>|^Section::::.*|^BULLET::::-?", re.MULTILINE)
_INLINE_TAG = re.compile(r'</?nowiki>|<a href="[^"<]*">|</a>|<templatestyles [^<>]*>')


def read_doc_blocks(path: Path, lines: Iterable[str]) -> Iterator[Document]:
    start, size, title = 0, 0, ""
    body: list[str] = []
    for number, line in enumerate(lines, 1):
        if opening := _OPENING.fullmatch(line.strip()[:2000]):
            if start:
                break
            start, size, title, body = number, 0, opening[1] or "", []
        elif not start:
            if line.strip():
                problem = "there is text outside <doc> and </doc>; move it inside or remove it"
                raise row_error(path, number, problem)
        elif line.strip() == "</doc>":
            yield article("".join(body), title)
            start = 0
        else:
            body.append(line)
            size += len(line)
            check_size(path, start, size)
    if start:
        raise row_error(path, start, "this <doc> is never closed; add </doc>, or extract it again")


def article(text: str, title: str) -> Document:
    """Make a document with a paragraph for each line, less the title and leftover markup."""
    text = _LINE_TAG.sub("\n", _INLINE_TAG.sub("", _unescape(text)))
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return Document(tuple(lines[1:] if lines[:1] == [_unescape(title).strip()] else lines))


def _unescape(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
