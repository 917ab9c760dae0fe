"""Edits of a true ending that say the opposite: by an antonym, or by a negation more or less."""

import re
from collections.abc import Iterator

import numpy as np

from pipelines.tasks.cloze.pools.words import (
    NEGATION,
    REGULAR_PAST,
    WORD,
    WordStatistics,
    antonyms,
    has_sentiment,
    match_case,
)

AUXILIARIES = frozenset(["was", "were", "is", "are", "am", "could", "would", "will", "should"])
DO_SUPPORT = {"had": "did", "has": "does", "have": "do"}  # For "have" as a main verb.
# The next word that is no adverb, as in "had finally won".
NEXT_CONTENT_WORD = re.compile(
    r"(?: (?:\w+ly|all|almost|already|also|always|both|even|ever|indeed|just|long|now|once|since|"
    r"somehow|still|then)\b)* ?([\w-]*)"
)
ALREADY_NEGATIVE = re.compile(r" (?:no|none|nobody|nothing|nowhere|neither)\b")
ONLY_IN_NEGATIVES = re.compile(r" (?:any ?more|any longer|at all|either|yet)(?=[.,!]|$)")
NEGATED_AFTER = frozenset(["decide", "choose", "promise", "vow", "learn"])  # "Chose not to go."
SUBJECTS = frozenset(["i", "we", "he", "she", "it", "they"])
CONTRACTED = re.compile(r"\b(\w+?)(?:n['\u2019]t|(?<=can)not)\b", re.IGNORECASE)
STEMS = {"ca": "can", "wo": "will", "sha": "shall", "ai": "is"}
TRAILING_ARTICLE = re.compile(r"\b([Aa])n? $")


def antonym_edits(ending: str, rng: np.random.Generator, count: int) -> list[str]:
    """Return up to `count` edits that swap one word, preferring words with a sentiment."""
    words = [word for word in WORD.finditer(ending) if _has_antonym(word)]
    words = [word for word in words if has_sentiment(word[0])] or words
    edits = [_replace(ending, word, new) for word in words for new in antonyms()[word[0].lower()]]
    return [edits[pick] for pick in rng.permutation(len(edits))[:count]]


def negation_edits(ending: str, stats: WordStatistics) -> list[str]:
    """Return the edits that take out the ending's negation or, if it has none, put one in."""
    return list(_affirm(ending) if NEGATION.search(ending) else _negate(ending, stats))


def _has_antonym(word: re.Match[str]) -> bool:
    is_name = word.start() > 0 and word[0][0].isupper()
    is_contracted = word.string[word.end() : word.end() + 2] in ("'t", "\u2019t")
    return word[0].lower() in antonyms() and not is_name and not is_contracted


def _replace(text: str, word: re.Match[str], antonym: str) -> str:
    takes_an = antonym.startswith(("a", "e", "i", "o", "un", "ug", "up", "hon"))
    before = TRAILING_ARTICLE.sub(r"\1n " if takes_an else r"\1 ", text[: word.start()])
    return before + match_case(word[0], antonym) + text[word.end() :]


def _affirm(ending: str) -> Iterator[str]:
    """Take out the first negation, and mend the words that needed it, such as "any"."""
    if match := CONTRACTED.search(ending):
        verb = match_case(match[1], STEMS.get(match[1].lower(), match[1]))
    elif match := re.search(r" (?:not|never|no longer)\b", ending):
        verb = ""
    else:
        return
    after = ONLY_IN_NEGATIVES.sub("", ending[match.end() :])
    after = re.sub(r"\bany(?=(?:thing|one|body|where)?\b)", "some", after)
    yield ending[: match.start()] + verb + after


def _negate(ending: str, stats: WordStatistics) -> Iterator[str]:
    """Negate the first auxiliary, or the first "have" or past verb that follows a subject."""
    words = list(WORD.finditer(ending))
    for number, match in enumerate(words[1:], 1):
        word, before, after = match[0], ending[: match.start()], ending[match.end() :]
        subject = next((w[0] for w in words[number - 1 :: -1] if not w[0].endswith("ly")), "")
        has_article = number > 1 and words[number - 2][0].lower() in ("the", "his", "her", "my")
        has_subject = subject.lower() in SUBJECTS or stats.is_name(subject) or has_article
        is_have = word in DO_SUPPORT and subject not in ("to", "may", "might", "must")
        complement = "".join(NEXT_CONTENT_WORD.findall(after)[:1]) if is_have else ""
        verb = ("have" if is_have else stats.infinitive(word)) if has_subject else None
        is_auxiliary = word in AUXILIARIES or stats.is_participle(complement)
        if not (is_auxiliary or verb):
            continue
        if ALREADY_NEGATIVE.match(after):
            return
        if is_auxiliary or (verb in NEGATED_AFTER and re.match(r" to\b", after)):
            yield f"{before}{word} not{after}"
        # Before another past form, as in "had talented" or "had ran", "have" could be either kind.
        elif not (REGULAR_PAST.fullmatch(complement) or stats.infinitive(complement)):
            yield f"{before}{DO_SUPPORT.get(word, 'did')} not {verb}{after}"
            yield f"{before}never {word}{after}"
        return
