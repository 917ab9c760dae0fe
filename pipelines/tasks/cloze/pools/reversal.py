"""Edits of a true ending that say the opposite: by an antonym, or by a negation more or less."""

import re
from collections.abc import Iterator

import numpy as np

from pipelines.tasks.cloze.pools.words import (
    NEGATION,
    WORD,
    WordStatistics,
    has_sentiment,
    match_case,
    opposites,
)

AUXILIARIES = frozenset(["was", "were", "is", "are", "am", "could", "would", "will", "should"])
SUBJECTS = frozenset(["i", "we", "he", "she", "it", "they"])
CONTRACTED = re.compile(r"\b(\w+?)(?:n['\u2019]t|(?<=can)not)\b", re.IGNORECASE)
STEMS = {"ca": "can", "wo": "will", "sha": "shall", "ai": "is"}
NEEDS_OPPOSITE_ARTICLE = re.compile(r"\b([Aa])n? $")


def antonym_edits(ending: str, rng: np.random.Generator, count: int) -> list[str]:
    """Each has one word changed. Words that are good or bad go before the others."""
    words = [word for word in WORD.finditer(ending) if _has_opposite(word)]
    words = [word for word in words if has_sentiment(word[0])] or words
    edits = [
        _replace(ending, word, other) for word in words for other in opposites()[word[0].lower()]
    ]
    return [edits[pick] for pick in rng.permutation(len(edits))[:count]]


def negation_edits(ending: str, usage: WordStatistics) -> list[str]:
    return list(_affirm(ending) if NEGATION.search(ending) else _negate(ending, usage))


def _has_opposite(word: re.Match[str]) -> bool:
    is_name = word.start() > 0 and word[0][0].isupper()
    is_contracted = word.string[word.end() : word.end() + 2] in ("'t", "\u2019t")
    return word[0].lower() in opposites() and not is_name and not is_contracted


def _replace(text: str, word: re.Match[str], other: str) -> str:
    article = r"\1n " if other.startswith(("a", "e", "i", "o", "un", "ug", "up", "hon")) else r"\1 "
    before = NEEDS_OPPOSITE_ARTICLE.sub(article, text[: word.start()])
    return before + match_case(word[0], other) + text[word.end() :]


def _affirm(ending: str) -> Iterator[str]:
    if contracted := CONTRACTED.search(ending):
        verb = match_case(contracted[1], STEMS.get(contracted[1].lower(), contracted[1]))
        yield ending[: contracted.start()] + verb + ending[contracted.end() :]
    elif (shorter := re.sub(r" (?:not|never|no longer)\b", "", ending, count=1)) != ending:
        yield shorter


def _negate(ending: str, usage: WordStatistics) -> Iterator[str]:
    """At the first auxiliary, or the first verb in the past that follows a subject."""
    words = list(WORD.finditer(ending))
    for number, word in enumerate(words[1:], 1):
        before, after = ending[: word.start()], ending[word.end() :]
        following = words[number + 1][0] if number + 1 < len(words) else ""
        if word[0] in AUXILIARIES or (word[0] == "had" and following.endswith(("ed", "en"))):
            yield f"{before}{word[0]} not{after}"
            return
        subject = next((w[0] for w in words[number - 1 :: -1] if not w[0].endswith("ly")), "")
        has_article = number > 1 and words[number - 2][0].lower() in ("the", "his", "her", "my")
        has_subject = subject.lower() in SUBJECTS or usage.is_name(subject) or has_article
        if has_subject and (verb := usage.infinitive(word[0])):
            if following == "to" and verb in ("decide", "choose", "promise", "vow", "learn"):
                yield f"{before}{word[0]} not{after}"
            else:
                yield f"{before}did not {verb}{after}"
                yield f"{before}never {word[0]}{after}"
            return
