"""Sentences that recur but for their names and numbers, as in articles that a program wrote."""

from collections.abc import Sequence
from itertools import groupby

from pipelines.data.fingerprints import fingerprint


def template(tokens: Sequence[str]) -> int:
    """Hash a sentence, with each run of names, numbers and punctuation as one blank."""
    words = (token if token[0].isalpha() and not token[0].isupper() else "0" for token in tokens)
    return fingerprint(*(word for word, _ in groupby(words)))
