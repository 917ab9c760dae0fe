"""Text -> sentences. sentencex finds the stops that end one, and the rules here read dialogue.

benchmarks/splitters.py compares it with other splitters.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

import sentencex

from modeling.errors import UserError
from modeling.text.spelling import CURLY, UNSPACED

_WINDOW, _MARGIN = 2000, 200  # Characters that are split at once, and those read on either side.
_PARAGRAPH_BREAK = re.compile(r"\n\s*\n|\r\s*\r|\u2029")
_QUOTES = "\"'`\u00ab\u00bb\u2039\u203a\u300c-\u300f" + "".join(CURLY.values())
_BRACKETS = r"()\[\]{}\uff08\uff09\u3008-\u300b\u3010\u3011"
_CLOSING = ")]}\u2019\u201d\u00bb\u203a\uff09\u3009\u300b\u300d\u300f\u3011"
_MARK = rf"\[\d{{1,3}}\]|[{_QUOTES}{_BRACKETS}_*]"  # A footnote's number and emphasis too.

# sentencex never splits between a pair of marks, which makes a whole speech one sentence, and
# takes quadratic time to pair them. So it reads a stand-in of the same length that has none.
_LETTER_LIKE = re.compile(r"(?<=[a-zA-Z0-9])['\u2019](?=[a-zA-Z])|[<>]")
_SPACE_LIKE = re.compile(rf"{_MARK}|[^\S ]")
_DECOMPOSED = re.compile(r"\w{0,9}[\u0300-\u036f]{1,2}")
# Its English list lacks two titles, and takes common words for Maine, number, Illinois and so on.
_UNLISTED_TITLE = re.compile(r"\b(?:Ms|Mx)(?=\.)")
_NO_ABBREVIATION = re.compile(r"\b(?:me|[Nn]o|ill|art|ok|fed|OK|ID|May|an? [A-F])(?=\. +[^\d ])")

_MARKS = re.compile(_MARK)
_GAP = re.compile(rf"((?:{_MARK})*)((?:\s|{_MARK})*)")  # The marks on a stop, and those after.
_LETTER = re.compile(r"[^\W\d_]")
_ALPHANUMERIC = re.compile(r"[^\W_]")
_NEXT = re.compile(r"(?:[-\u2013\u2014]{1,2}\s?)?(.?)")  # A dash may lead to an attribution.
_SPEECH_VERBS = (
    "added|announced|answered|asked|asks|barked|begged|bellowed|called|cried|cries|demanded|"
    "echoed|exclaimed|gasped|groaned|growled|hissed|[ei]nquired|insisted|interrupted|murmured|"
    "muttered|pleaded|protested|repeated|replied|replies|retorted|roared|said|says|screamed|"
    "shouted|shouts|shrieked|snapped|sobbed|thought|wailed|whispered|wondered|yelled"
)
# One that does not show itself by a small letter: "Tom asked.", and its Chinese and Japanese forms.
_ATTRIBUTION = re.compile(
    rf"""
      (?:[A-Z][\w.'\u2019-]{{0,20}}\s+){{1,3}}(?:{_SPEECH_VERBS})
      (?:\s+(?:\w+ly|again|back|him|her|me|them|us))?
      (?:\s*[.;]|\s*,(?!\s*[{_QUOTES}])|\s+(?:and|as|at|from|in|to|with)\b|$)
    | \w{{1,10}}[\u8bf4\u8aaa\u95ee\u554f\u558a\u53eb\u7b54\u9053](?<!\u77e5\u9053)[\u3002\uff0c]
    | \u3068|\u3063\u3066
    """,
    re.VERBOSE,
)


def split_sentences(text: str, language: str = "en") -> list[str]:
    """Split into sentences, stripped and otherwise as written. A blank line always ends one.

    The language decides the abbreviations. The stops of every script count in all of them.
    """
    sentences = (
        paragraph[start:end].strip()
        for paragraph in _PARAGRAPH_BREAK.split(text)
        for start, end in pairwise([0, *_cuts(paragraph, language), len(paragraph)])
    )
    return [sentence for sentence in sentences if sentence]


def _cuts(text: str, language: str) -> Iterator[int]:
    """Yield the offset at which each sentence but the last ends."""
    first_letter = _LETTER.search(text)
    last_word = len(text) - next((m.end() for m in _ALPHANUMERIC.finditer(text[::-1])), len(text))
    quotes = counted = 0
    for stop in _stops(text, language):
        # Neither a list's number nor a closing smiley is a sentence.
        if not first_letter or stop <= first_letter.start() or stop > last_word:
            continue
        quotes, counted = quotes + text.count('"', counted, stop), stop
        cut, word = _place(text, stop, quotes)
        if not _goes_on(text, stop, cut, word, first_letter[0].isupper()):
            yield cut
            first_letter = _LETTER.search(text, cut)


def _stops(text: str, language: str) -> Iterator[int]:
    """Yield the offset after each stop that sentencex takes for the end of a sentence."""
    stand_in = _SPACE_LIKE.sub(lambda mark: " " * len(mark[0]), _LETTER_LIKE.sub("x", text))
    stand_in = _UNLISTED_TITLE.sub("Mr", stand_in)
    stand_in = _NO_ABBREVIATION.sub(lambda word: "z" * len(word[0]), stand_in)
    if not text.isascii() and not unicodedata.is_normalized("NFC", stand_in):
        stand_in = _DECOMPOSED.sub(_composed, stand_in)
    # Its time also grows with the square of a run without spaces, so it reads a window at a time.
    for window in range(0, len(text), _WINDOW):
        start = max(0, window - _MARGIN)
        try:
            pieces = sentencex.segment(language, stand_in[start : window + _WINDOW + _MARGIN])
        except UnicodeEncodeError as error:
            raise UserError(f"the text {text!r:.60} is not valid Unicode; use UTF-8") from error
        for piece in pieces[:-1]:
            stop, start = start + len(piece.rstrip()), start + len(piece)
            if piece.strip() and window < stop <= window + _WINDOW:
                yield stop


def _composed(letters: re.Match[str]) -> str:
    return unicodedata.normalize("NFC", letters[0]).rjust(len(letters[0]))[-len(letters[0]) :]


def _place(text: str, stop: int, quotes: int) -> tuple[int, int]:
    """Return the offsets after a stop's closing marks, and of the next word.

    A mark belongs to the side that it touches. If it touches both or neither, its shape decides,
    or for a straight quote the number of `quotes` so far.
    """
    gap = _GAP.match(text, stop)
    assert gap
    cut, loose_end = stop, gap.end()
    if gap[2]:
        cut = gap.end(1)
        while not text[loose_end - 1].isspace():
            loose_end -= 1
    quotes += text.count('"', stop, cut)
    for mark in _MARKS.finditer(text, cut, loose_end):
        if mark[0][-1] not in _CLOSING and not (mark[0] == '"' and quotes % 2):
            break
        cut, quotes = mark.end(), quotes + (mark[0] == '"')
    return cut, gap.end()


def _goes_on(text: str, stop: int, cut: int, word: int, has_capital: bool) -> bool:
    """Whether the sentence continues after a stop. Chats may start every one in lower case."""
    mark, following = text[stop - 1], _NEXT.match(text, word)
    assert following
    if text[word : word + 1] in ",;:.!?\uff0c\u3002":
        return True
    if cut == word and mark.isascii() and not UNSPACED.match(following[1]):
        return not (text[max(0, stop - 3) : stop].islower() and text[word : word + 2].istitle())
    is_closed = cut > stop
    if following[1].islower():
        return is_closed or (has_capital and mark != ".")
    opens_speech = bool(text[cut:word].strip())
    return is_closed and mark != "." and not opens_speech and bool(_ATTRIBUTION.match(text, word))
