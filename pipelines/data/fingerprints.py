"""The hash by which two texts count as identical."""

import hashlib
import re
import unicodedata

NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


def fingerprint(*sentences: str) -> int:
    """Return a 64-bit hash that ignores case, spacing, punctuation and sentence boundaries.

    Model folders store these, so the recipe is part of their format.
    """
    text = unicodedata.normalize("NFKC", "".join(sentences)).casefold()
    letters = NOT_ALPHANUMERIC.sub("" if text.isascii() else _combining_marks, text) or text
    return int.from_bytes(hashlib.blake2b(letters.encode(), digest_size=8).digest(), signed=True)


def _combining_marks(run: re.Match[str]) -> str:
    """Keep the combining marks, which in many scripts are vowels and tones."""
    return "".join(mark for mark in run[0] if unicodedata.category(mark).startswith("M"))
