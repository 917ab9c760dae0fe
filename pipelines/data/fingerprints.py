"""When two texts count as the same."""

import hashlib
import re
import unicodedata

NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


def fingerprint(*sentences: str) -> int:
    """64 bits that ignore case, spacing, punctuation and where the sentences were split.

    Model folders store these, so the recipe is part of their format.
    """
    text = unicodedata.normalize("NFKC", "".join(sentences)).casefold()
    wording = NOT_ALPHANUMERIC.sub("" if text.isascii() else _marks, text) or text
    return int.from_bytes(hashlib.blake2b(wording.encode(), digest_size=8).digest(), signed=True)


def _marks(run: re.Match[str]) -> str:
    """In many scripts, vowels and tones are combining marks."""
    return "".join(mark for mark in run[0] if unicodedata.category(mark).startswith("M"))
