"""Plain text -> documents and paragraphs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice, pairwise
from pathlib import Path

from modeling.errors import require
from modeling.text.spelling import UNSPACED, join_sentences
from pipelines.data.documents import Document
from pipelines.data.readers.files import MAX_ROW_CHARACTERS, read_lines, row_error
from pipelines.data.readers.gutenberg import has_header, without_licence

DOCUMENT_UNITS = ("file", "paragraph", "line")
PART_CHARACTERS = 100_000
_SAMPLE_LINES = 1000
_END_OF_TEXT = "<|endoftext|>"
_AROUND_MARK = re.compile(f"({re.escape(_END_OF_TEXT)})")
_SENTENCE_BREAK = re.compile(r"[.!?\u2026][\"')\]\u201d\u2019]*\s+\S|[\u3002\uff01\uff1f]\W*\w")
_WIDEST_WRAP = 132
_FINISHED = re.compile(r"[.!?:\u2026\u3002\uff01\uff1f][\"')\]\u201d\u2019]*$")


def read_plain_text(path: Path, lines: Iterator[str], unit: str | None) -> Iterator[Document]:
    """Yield a document for each `unit`. Without one, a file that reads two ways is refused.

    Whatever the unit, <|endoftext|> and the end of a Project Gutenberg book end a document.
    """
    sample = list(islice(lines, _SAMPLE_LINES))
    is_book = has_header(sample)
    if not (unit or is_book or any(_END_OF_TEXT in line for line in sample)):
        _refuse_ambiguous(path, sample)
    is_empty = True
    for numbered in _texts(without_licence(path, chain(sample, lines), is_book, _END_OF_TEXT)):
        text, is_empty = (line for _, line in numbered), False
        parts: Iterable[Iterable[str]] = _blocks(text) if unit == "paragraph" else [text]
        if unit == "line":
            parts = ([line] for line in text if line.strip())
        yield from chain.from_iterable(map(_split_long_text, parts))
    if is_empty and unit in (None, "file"):
        yield Document(())


def has_end_of_text(path: Path) -> bool:
    return any(_END_OF_TEXT in line for line in read_lines(path))


def separated_stories(path: Path) -> Iterator[tuple[int, str]]:
    """Yield each text up to an <|endoftext|>, with the number of its first line."""
    for numbered in _texts(read_lines(path)):
        first, story = next(numbered)
        for _, line in numbered:
            story += line
            if len(story) > MAX_ROW_CHARACTERS:
                problem = f"the story is over the limit of {MAX_ROW_CHARACTERS:,} characters"
                raise row_error(path, first, f"{problem}; end each with {_END_OF_TEXT}")
        yield first, "\n\n".join(paragraphs(story))


def is_finished(line: str) -> bool:
    """Whether a line ends as a sentence does."""
    return bool(_FINISHED.search(line[-9:]))


def _refuse_ambiguous(path: Path, sample: Sequence[str]) -> None:
    lines = [line.strip() for line in sample if line.strip()]
    readings = {
        "line": [] if _wrapped_width(lines) else lines,
        "paragraph": ["".join(block) for block in _blocks(sample)],
    }
    for unit, texts in readings.items():
        multi_sentence = sum(bool(_SENTENCE_BREAK.search(text)) for text in texts)
        require(
            # The first may be a title.
            multi_sentence < max(2, 0.8 * (len(texts) - 1)),
            f"{path}: nearly every {unit} has several sentences, so each could be a text of its "
            f"own, or a part of one long text. Say which with --corpus.documents {unit} or "
            "--corpus.documents file",
        )


def _blocks(lines: Iterable[str]) -> Iterator[Iterable[str]]:
    return (block for filled, block in groupby(lines, lambda line: bool(line.strip())) if filled)


def _texts(lines: Iterable[str]) -> Iterator[Iterator[tuple[int, str]]]:
    """Stream the numbered lines of each text between marks, from its first filled line on."""
    pieces = (
        (number, piece)
        for number, line in enumerate(lines, 1)
        for piece in _AROUND_MARK.split(line)
    )
    for is_mark, text in groupby(pieces, lambda piece: piece[1] == _END_OF_TEXT):
        if not is_mark and (first := next((piece for piece in text if piece[1].strip()), None)):
            yield chain([first], text)  # noqa: B031 (the rest of the group)


def _split_long_text(lines: Iterable[str]) -> Iterator[Document]:
    """Yield one document, or several for a long text, cut at a blank line where possible."""
    part: list[str] = []
    size = 0
    for line in lines:
        if size > PART_CHARACTERS and line.strip():
            ends_sentence = size > 2 * PART_CHARACTERS and is_finished(part[-1].rstrip())
            if not part[-1].strip() or ends_sentence or size > 3 * PART_CHARACTERS:
                yield Document(paragraphs("".join(part)))
                part, size = [], 0
        if line.strip() or (part and part[-1].strip()):
            part.append(line)
            size += len(line.strip())
    yield Document(paragraphs("".join(part)))


def paragraphs(text: str) -> tuple[str, ...]:
    """Split into paragraphs: one a line, unless the text is wrapped to a width."""
    lines = [line.strip() for line in text.replace(_END_OF_TEXT, "\n\n").splitlines()]
    width = _wrapped_width(lines)
    groups: list[list[str]] = []
    for before, line in pairwise(["", *lines]):
        if width and before and line and (_at_margin(before, line, width) or line[0].islower()):
            groups[-1].append(line)
        elif line:
            groups.append([line])
    return tuple(map(join_sentences, groups))


def _wrapped_width(lines: list[str]) -> int:
    """Return the wrap width if many lines break at the margin in mid-sentence; otherwise 0."""
    lengths = sorted(len(line) for line in lines if line)
    width = lengths[len(lengths) * 9 // 10] if lengths else 0  # a few, with links, may stick out
    # Without any full stop, the lines are more likely to be unpunctuated sentences.
    if width > _WIDEST_WRAP or not any(map(is_finished, lines)):
        return 0
    breaks = [(line, after) for line, after in pairwise(lines) if line and after]
    evidence = sum(
        # A capital may follow a heading. A Chinese character is two columns wide.
        2 if after[0].islower() else len(line) + len(UNSPACED.findall(line)) >= 50
        for line, after in breaks
        if _at_margin(line, after, width) and not is_finished(line)
    )
    return width if evidence > len(breaks) / 2 else 0


def _at_margin(line: str, after: str, width: int) -> bool:
    word = after[0] if UNSPACED.match(after) else after.partition(" ")[0]
    return len(line) + 1 + len(word) >= 0.85 * width
