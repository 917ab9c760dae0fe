"""When two texts count as the same."""

import hashlib
import re
import unicodedata

NOT_A_WORD = re.compile(r"[\W_]+")


def fingerprint(*sentences: str) -> int:
    """64 bits that ignore case, spacing, punctuation and where the sentences were split.

    Model folders store these, so the recipe is part of their format.
    """
    text = unicodedata.normalize("NFKC", "".join(sentences)).casefold()
    wording = NOT_A_WORD.sub("", text) or text
    return int.from_bytes(hashlib.blake2b(wording.encode(), digest_size=8).digest(), signed=True)
