"""The lines of WikiText-2 or WikiText-103 -> documents."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pipelines.data.documents import Document
from pipelines.data.readers.files import check_size

SAMPLE_LINES = 50
_TITLE = re.compile(r"= [^=].* =|= \w =")
_HEADING = re.compile(r"(?:= )+.* =")
_JOINER = re.compile(r" ?@([-,.])@ ?")
_QUOTATION = re.compile(r'" ([^"]*) "')


def is_wikitext(sample: Sequence[str]) -> bool:
    lines = [line.rstrip("\r\n") for line in sample if line.strip()]
    if not lines or any("\n" in line for line in lines):
        return False
    # The hub's second shard starts in mid-article.
    is_padded = all(line[0] == line[-1] == " " for line in lines)
    is_marked = any(_HEADING.fullmatch(line.strip()) or _JOINER.search(line) for line in lines)
    return bool(_TITLE.fullmatch(lines[0].strip())) or (is_padded and is_marked)


def read_wikitext(lines: Iterable[tuple[Path, int, str]]) -> Iterator[Document]:
    """Yield the articles in (file, row, line) triples, which may span several shards."""
    passages: list[str] = []
    start: tuple[Path, int] | None = None
    size = last_blank = 0
    for position, (path, number, padded) in enumerate(lines, 1):
        line = padded.strip()
        if not line:
            last_blank = position
        # A table's legend can look like a title, but has no blank line above it.
        elif _TITLE.fullmatch(line) and (not start or last_blank in (0, position - 1)):
            if start:
                yield Document(tuple(passages))
            passages, start, size = [], (path, number), 0
        elif not _HEADING.fullmatch(line):
            passages.append(_restore(line))
            start, size = start or (path, number), size + len(line)
            check_size(*start, size)
    yield Document(tuple(passages))


def _restore(line: str) -> str:
    """Remove the spaces that would change the tokens, or the sentence that a quote belongs to."""
    line = _JOINER.sub(r"\1", line).replace("n 't ", "n't ")
    return line if line.count('"') % 2 else _QUOTATION.sub(r'"\1"', line)
