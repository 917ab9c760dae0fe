"""The lines of a Project Gutenberg file -> those of its books, without header and licence."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

# Files from before 2003 have the licence, their "small print", at the top.
_START = re.compile(
    r"\s*(?:\*{3} ?START OF TH(?:E|IS) (?:COPYRIGHTED )?PROJECT GUTENBERG"
    r"|\*END[* ]THE SMALL PRINT)",
    re.IGNORECASE,
)
_END = re.compile(
    r"\s*(?:\*{3} ?END OF TH(?:E|IS) (?:COPYRIGHTED )?PROJECT GUTENBERG"
    r"|End of (?:th(?:e|is) )?Project Gutenberg(?:['\u2019]s| E-?(?:book|text)))",
    re.IGNORECASE,
)
_CREDITS = re.compile(
    r"\s*(?:Produced by|(?:This )?e-?(?:text|book) (?:was )?(?:prepared|produced) by)",
    re.IGNORECASE,
)

logger = logging.getLogger(__name__)


def has_header(sample: Iterable[str]) -> bool:
    """Whether the first marker in these lines opens a book."""
    marker = next((line for line in sample if _START.match(line) or _END.match(line)), "")
    return bool(_START.match(marker))


def without_licence(
    path: Path, lines: Iterable[str], in_header: bool, separator: str
) -> Iterator[str]:
    """Yield the lines of each book, with `separator` after it. Any other text passes whole."""
    outside, at_start, skipping, left_out = in_header, False, False, 0
    for line in lines:
        if outside:
            if _START.match(line):
                # A long title wraps, so the marker may go on.
                outside, at_start, skipping = False, True, not line.rstrip().endswith("*")
        elif _END.match(line):
            outside = True
            yield separator
        elif at_start and (skipping or not line.strip() or _CREDITS.match(line)):
            skipping = bool(line.strip()) and not line.rstrip().endswith("***")
        else:
            at_start = False
            yield line
            continue
        left_out += bool(line.strip())
    if left_out:
        kinds = "Project Gutenberg's header, credits and licence"
        logger.info("%s: left out %s lines of %s", path, f"{left_out:,}", kinds)
