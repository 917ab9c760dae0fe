"""Plain text -> documents and paragraphs."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from pipelines.documents import Document

PART_CHARACTERS = 100_000
_WIDEST_WRAP = 132
_FINISHED = re.compile(r"[.!?:\u2026\u3002][\"')\]\u201d\u2019]*$")


def read_plain_text(lines: Iterable[str]) -> Iterator[Document]:
    """One document, or several for a long file: cut at a blank line if one comes soon enough."""
    part: list[str] = []
    size = 0
    for line in lines:
        if size > PART_CHARACTERS and line.strip():
            ends_sentence = size > 2 * PART_CHARACTERS and _FINISHED.search(part[-1].rstrip()[-9:])
            if not part[-1].strip() or ends_sentence or size > 3 * PART_CHARACTERS:
                yield Document(paragraphs("".join(part)))
                part, size = [], 0
        if line.strip() or (part and part[-1].strip()):
            part.append(line)
            size += len(line.strip())
    yield Document(paragraphs("".join(part)))


def paragraphs(text: str) -> tuple[str, ...]:
    """Each line is a paragraph, unless the text is wrapped to a width."""
    lines = [line.strip() for line in text.splitlines()]
    width = _wrapped_width(lines)
    groups: list[list[str]] = []
    for before, line in pairwise(["", *lines]):
        if width and before and line and (_is_full(before, line, width) or line[0].islower()):
            groups[-1].append(line)
        elif line:
            groups.append([line])
    return tuple(map(" ".join, groups))


def _wrapped_width(lines: list[str]) -> int:
    """The width, if many line breaks come at the margin and in mid-sentence; otherwise 0."""
    lengths = sorted(len(line) for line in lines if line)
    width = lengths[len(lengths) * 9 // 10] if lengths else 0  # a few, with links, may stick out
    # Without any full stop, the lines are more likely to be unpunctuated sentences.
    if width > _WIDEST_WRAP or not any(_FINISHED.search(line[-9:]) for line in lines):
        return 0
    breaks = [(line, after) for line, after in pairwise(lines) if line and after]
    evidence = sum(
        2 if after[0].islower() else len(line) >= 50  # a capital may follow a heading
        for line, after in breaks
        if _is_full(line, after, width) and not _FINISHED.search(line[-9:])
    )
    return width if evidence > len(breaks) / 2 else 0


def _is_full(line: str, after: str, width: int) -> bool:
    return len(line) + 1 + len(after.partition(" ")[0]) >= 0.85 * width
