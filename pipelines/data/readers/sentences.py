"""Text -> sentences, by spaCy's rules, which need no download."""

import re
import sys
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from modeling.errors import UserError

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

MAX_REMEMBERED_WORDS = 500_000
_PARAGRAPH_BREAK = re.compile(r"\n\s*\n|\r\s*\r|\u2029")
_OPENING_MARKS = "\"'([\u201c\u2018\u00ab"


def split_sentences(text: str) -> list[str]:
    """Split into sentences, stripped and otherwise as written. A blank line always ends one."""
    if len(_english().vocab.strings) > MAX_REMEMBERED_WORDS:
        _english.cache_clear()  # spaCy never forgets a word, and a server runs for months
    sentences = []
    for paragraph in _PARAGRAPH_BREAK.split(text):
        starts = sentence_starts(paragraph, _english()(paragraph))
        sentences += [paragraph[a:b].strip() for a, b in pairwise([*starts, len(paragraph)])]
    return [sentence for sentence in sentences if sentence]


def sentence_starts(paragraph: str, doc: "Doc") -> list[int]:
    """Return the offset in `paragraph` of each sentence that spaCy found in it."""
    return [_start(paragraph, span.start_char) for span in doc.sents]


def _start(paragraph: str, first_word: int) -> int:
    """Move a start back over opening quotes, which spaCy leaves with the sentence before."""
    start = first_word
    while start and paragraph[start - 1] in _OPENING_MARKS:
        start -= 1
    return start if start and paragraph[start - 1].isspace() else first_word


@cache
def _english() -> "Language":
    return new_pipeline("en")


def new_pipeline(language: str) -> "Language":
    import spacy

    try:
        pipeline = spacy.blank(language)
    except Exception as error:  # each language's add-on fails in its own way
        if isinstance(error, ImportError | OSError) and "E048" not in str(error):
            raise UserError(f"the language '{language}' needs another package: {error}") from error
        raise UserError(
            f"spaCy has no language '{language}'; use a code such as en or de, or xx for any other"
        ) from error
    pipeline.add_pipe("sentencizer")
    pipeline.max_length = sys.maxsize  # the default guards a parser's memory, and there is none
    return pipeline
