"""Text -> sentences, by spaCy's rules, which need no download."""

import re
import sys
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spacy.language import Language

_PARAGRAPH_BREAK = re.compile(r"\n\s*\n|\r\s*\r|\u2029")
_OPENING_MARKS = "\"'([\u201c\u2018\u00ab"


def split_sentences(text: str) -> list[str]:
    """The sentences of `text`, stripped and otherwise as written. A blank line always ends one."""
    sentences = []
    for paragraph in _PARAGRAPH_BREAK.split(text):
        starts = [_start(paragraph, span.start_char) for span in _sentencizer()(paragraph).sents]
        sentences += [paragraph[a:b].strip() for a, b in pairwise([*starts, len(paragraph)])]
    return [sentence for sentence in sentences if sentence]


def _start(paragraph: str, first_word: int) -> int:
    """spaCy leaves an opening quote or bracket with the sentence before; take it back."""
    start = first_word
    while start and paragraph[start - 1] in _OPENING_MARKS:
        start -= 1
    return start if start and paragraph[start - 1].isspace() else first_word


@cache
def _sentencizer() -> "Language":
    import spacy

    pipeline = spacy.blank("en")
    pipeline.add_pipe("sentencizer")
    pipeline.max_length = sys.maxsize  # the default guards a parser's memory, and there is none
    return pipeline
