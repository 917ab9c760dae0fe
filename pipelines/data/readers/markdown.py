"""A Markdown file -> its prose."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from modeling.errors import UserError
from pipelines.data.documents import Document
from pipelines.data.readers.files import read_lines
from pipelines.data.readers.plain_text import is_finished, read_plain_text

if TYPE_CHECKING:
    from markdown_it.token import Token

MAX_CHARACTERS, MAX_LINES = 2_000_000, 100_000  # The parser holds all of a file's tokens.
_NOT_PROSE = {
    "heading_open": "headings",
    "fence": "code blocks",
    "code_block": "code blocks",
    "table_open": "tables",
    "html_block": "HTML blocks",
    "footnote_reference_open": "footnotes",
}
_LINE_BREAK = re.compile(r"<br\b", re.IGNORECASE)
_CHECKBOX = re.compile(r"^\[[ xX]\] ")

logger = logging.getLogger(__name__)


def read_markdown(path: Path, unit: str | None = None) -> Iterator[Document]:
    """Yield the paragraphs, quotations, numbered steps, and the bullets that are sentences."""
    from markdown_it import MarkdownIt
    from mdit_py_plugins.footnote import footnote_plugin
    from mdit_py_plugins.front_matter import front_matter_plugin

    parser = MarkdownIt("js-default", {"html": True}).use(front_matter_plugin)
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    left_out = Counter[str]()
    prose = _prose(parser.parse("".join(_bounded_lines(path))), left_out)
    lines = (line for paragraph in prose for line in f"{paragraph}\n\n".splitlines(keepends=True))
    yield from read_plain_text(path, lines, unit or "file")
    if left_out:
        counts = ", ".join(f"{kind} ({count:,})" for kind, count in left_out.items())
        logger.info("%s: left out %s", path, counts)


def _bounded_lines(path: Path) -> Iterator[str]:
    size = 0
    for number, line in enumerate(read_lines(path, MAX_CHARACTERS), 1):
        if (size := size + len(line)) > MAX_CHARACTERS or number > MAX_LINES:
            raise UserError(
                f"{path}: a Markdown file may have {MAX_CHARACTERS:,} characters and "
                f"{MAX_LINES:,} lines, and this one has more; split it into several"
            )
        yield line


def _prose(tokens: Iterable["Token"], left_out: Counter[str]) -> Iterator[str]:
    inside: list[str] = []  # The blocks that are open, the outermost first.
    for token in tokens:
        if kind := _NOT_PROSE.get(token.type):
            left_out[kind] += 1
        if token.nesting > 0:
            inside.append(token.type)
        elif token.nesting < 0:
            inside.pop()
        elif token.children and _NOT_PROSE.keys().isdisjoint(inside):
            text = _CHECKBOX.sub("", "".join(map(_visible, token.children))).strip()
            if inside[-3:-2] == ["bullet_list_open"] and not is_finished(text):
                left_out["bullets that are not sentences"] += 1
            elif text:
                yield text


def _visible(token: "Token") -> str:
    if token.type in ("text", "code_inline"):
        return token.content
    if token.type == "softbreak":
        return " "
    is_break = token.type == "html_inline" and _LINE_BREAK.match(token.content)
    return "\n" if is_break or token.type == "hardbreak" else ""
