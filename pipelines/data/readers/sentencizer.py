"""The sentences and tokens of earlier releases, for the runs that began with them.

spaCy's sentencizer splits, and nothing is folded. Checkpoints depend on the result, so this shares
no code with today's splitter and tokeniser, and never changes.
"""

import re
import sys
from bisect import bisect_left
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from pipelines.data.documents import Document
from pipelines.data.readers.options import NO_COLUMN, ColumnsConfig, ReadOptions

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

SENTENCIZER = "sentencizer"  # Stands for the language, since a cell was always split as English.
OLD_OPTIONS = ReadOptions(ColumnsConfig(position=NO_COLUMN), SENTENCIZER)  # No rows were grouped.

_MAX_REMEMBERED_WORDS = 500_000
_PARAGRAPH_BREAK = re.compile(r"\n\s*\n|\r\s*\r|\u2029")
_OPENING_MARKS = "\"'([\u201c\u2018\u00ab"
_LONG_WORD = re.compile(r'(?<!\S)\S{100,}?(?=[.,;:!?)"]{0,3}(?!\S))')


def old_sentences(text: str) -> list[str]:
    sentences = (
        paragraph[a:b].strip()
        for paragraph in _PARAGRAPH_BREAK.split(text)
        for a, b in pairwise([*_starts(paragraph, _analyse(paragraph, "en")), len(paragraph)])
    )
    return [sentence for sentence in sentences if sentence]


def old_tokens(document: Document, language: str) -> list[list[str]]:
    """Return the tokens of each sentence."""
    from spacy.tokenizer import Tokenizer as Rules  # type: ignore[import-not-found]

    sentences = []
    for words in map(str.split, document.passages):
        text = " ".join(words)
        masked = text.replace("<unk>", "xunkx")
        is_long = max(map(len, words), default=0) > 100
        if is_long and isinstance(_pipeline(language).tokenizer, Rules):
            masked = _LONG_WORD.sub(lambda word: "x".ljust(len(word[0])), masked)
        doc = _analyse(masked, language)
        offsets = {token.idx for token in doc if not token.is_space}
        for start, end in (unknown.span() for unknown in re.finditer("<unk>", text)):
            offsets.difference_update(range(start, end))
            offsets.update((start, end) if text[end : end + 1].strip() else (start,))
        starts = sorted(offsets)
        tokens = [text[a:b].rstrip() for a, b in pairwise([*starts, len(text)])]
        cuts = [bisect_left(starts, a) for a in ([0] if document.is_split else _starts(text, doc))]
        sentences += [tokens[a:b] for a, b in pairwise([*cuts, len(tokens)])]
    return sentences


def _starts(paragraph: str, doc: "Doc") -> list[int]:
    """Return each sentence's offset, with the opening marks that spaCy gave to the one before."""
    starts = []
    for span in doc.sents:
        start = span.start_char
        while start and paragraph[start - 1] in _OPENING_MARKS:
            start -= 1
        starts.append(start if start and paragraph[start - 1].isspace() else span.start_char)
    return starts


def _analyse(text: str, language: str) -> "Doc":
    if len(_pipeline(language).vocab.strings) > _MAX_REMEMBERED_WORDS:
        _pipeline.cache_clear()  # spaCy never forgets a word
    return _pipeline(language)(text)


@cache
def _pipeline(language: str) -> "Language":
    import spacy

    pipeline = spacy.blank(language)
    pipeline.add_pipe("sentencizer")
    pipeline.max_length = sys.maxsize
    return pipeline
