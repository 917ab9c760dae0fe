"""An article of the hub's wikimedia/wikipedia -> its paragraphs of prose.

Its headings, list items and categories are lines with no mark, which would pass for sentences.
"""

import re
from itertools import takewhile

# The rules below are for English.
ARTICLE_URL = re.compile(r"https?://(?:en|simple)\.wikipedia\.org/wiki/")
_APPENDICES = {"see also", "references", "further reading", "external links"}
_FINISHED = re.compile(r"[.!?\u2026][\"')\]\u201d\u2019]*$")
_SENTENCE_BREAK = re.compile(r"[\w)]{3}[.!?][\"')\u201d]? [A-Z]")
_SHORTEST_OPEN_PARAGRAPH = 100
# What a dropped template leaves: "Oslo ( ) is", "Ada (; born 1815)".
EMPTIED_BRACKETS = re.compile(r" \([ ,;]*\)|(?<=\()[ ,;]+")


def prose_of(text: str) -> tuple[tuple[str, ...], int]:
    """Return an article's paragraphs of prose, and the number of other lines."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    body = takewhile(lambda line: line.lower() not in _APPENDICES, lines)
    prose = tuple(EMPTIED_BRACKETS.sub("", line) for line in body if _is_prose(line))
    return prose, len(lines) - len(prose)


def _is_prose(line: str) -> bool:
    """Whether a line ends in a full stop or, as before a list, is long and has one inside."""
    if line.startswith(("|", "!", "{|")):  # The remains of a table.
        return False
    is_long = len(line) >= _SHORTEST_OPEN_PARAGRAPH
    return bool(_FINISHED.search(line[-9:]) or (is_long and _SENTENCE_BREAK.search(line)))
