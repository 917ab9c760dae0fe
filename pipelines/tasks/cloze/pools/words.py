"""The English that the edits need: word lists, and names and verbs inferred from the stories."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

WORD = re.compile(r"[^\W\d_]+")
NEGATION = re.compile(r"\b(?:not|never|no longer|cannot)\b|n['\u2019]t\b", re.IGNORECASE)
# A vowel comes before the ending, unlike in "red" and "shed". "Seed" and "need" are no past forms.
REGULAR_PAST = re.compile(r"\w*[aeiouy]\w*(?<!e)ed|(?:dis)?agreed|freed|guaranteed|peed")
PRONOUNS = {
    *("i", "we", "you", "he", "she", "it", "they", "me", "us", "him", "her", "them"),
    *("my", "our", "your", "his", "its", "their"),
}
# Capitalised words that open few sentences are places, days and brands, and not people.
MIN_OPENING_SHARE = 0.2
MIN_CAPITALISED_SHARE = 0.1  # Within sentences. It is low for the sake of Bill, Mark and Rose.


class WordStatistics:
    """Word counts by position in the sentence, which tell names and verbs from other words."""

    def __init__(self, sentences: Iterable[str]) -> None:
        self.opening: Counter[str] = Counter()
        self.within: Counter[str] = Counter()
        self.after_to: Counter[str] = Counter()
        for sentence in sentences:
            words = WORD.findall(sentence)
            self.opening.update(words[:1])
            self.within.update(words[1:])
            self.after_to.update(b for a, b in pairwise(words) if a == "to")

    def is_name(self, word: str) -> bool:
        if not word.istitle() or len(word) < 2 or word.lower() in PRONOUNS:
            return False
        opening, within, lower = self.opening[word], self.within[word], self.within[word.lower()]
        if not within:
            return not lower and not word.endswith(("ly", "ing", "ed"))
        return within >= MIN_CAPITALISED_SHARE * lower and opening >= MIN_OPENING_SHARE * within

    def names(self, sentences: Sequence[str]) -> list[str]:
        """Return the people's names in `sentences`, the most frequent first."""
        words = Counter(word for sentence in sentences for word in WORD.findall(sentence))
        return [word for word, _ in words.most_common() if self.is_name(word)]

    def infinitive(self, word: str) -> str | None:
        """Return the infinitive if `word` is a verb in the simple past."""
        if word in _irregular_verbs() or not REGULAR_PAST.fullmatch(word):
            return _irregular_verbs().get(word)
        stems = [word[:-1], word[:-2], *([word[:-3]] if word[-3:-2] == word[-4:-3] else [])]
        stems += [word[:-3] + "y"] if word.endswith("ied") else []
        best = max(stems, key=lambda stem: (self.after_to[stem], self.within[stem]))
        return best if self.within[best] else None

    def is_participle(self, word: str) -> bool:
        """Whether `word` is surely a past participle, unlike "chicken", "red" or "talented"."""
        if REGULAR_PAST.fullmatch(word):
            return bool(self.after_to[self.infinitive(word) or ""])
        return word in _irregular_participles()


def sentiment(sentence: str) -> int:
    """Return 1 for a positive sentence, -1 for a negative one, else 0. A negation flips it."""
    negation = NEGATION.search(sentence)
    scope = negation.start() if negation else len(sentence)
    total = sum(
        _polarities().get(word[0].lower(), 0) * (-1 if word.start() > scope else 1)
        for word in WORD.finditer(sentence)
    )
    return (total > 0) - (total < 0)


def has_sentiment(word: str) -> bool:
    return bool(_polarities().get(word.lower()))


def match_case(template: str, word: str) -> str:
    """Capitalise `word` if `template` is capitalised."""
    return word[0].upper() + word[1:] if template[0].isupper() else word


@cache
def antonyms() -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for left, right, _ in _antonym_sets():
        for words, others in ((left, right), (right, left)):
            for word in words:
                table[word] = list(dict.fromkeys([*table.get(word, []), *others]))
    return table


@cache
def _polarities() -> dict[str, int]:
    polar = [(left, right) for left, right, is_polar in _antonym_sets() if is_polar]
    good = {word: 1 for left, _ in polar for word in left}
    return good | {word: -1 for _, right in polar for word in right}


def _antonym_sets() -> list[tuple[list[str], list[str], bool]]:
    parts = [re.split("([>=])", line) for line in _lines("opposites.txt")]
    return [(left.split(), right.split(), sign == ">") for left, sign, right in parts]


@cache
def _irregular_verbs() -> dict[str, str]:
    return dict(map(str.split, _lines("irregular_verbs.txt")))


@cache
def _irregular_participles() -> set[str]:
    return set(" ".join(_lines("irregular_participles.txt")).split())


def _lines(name: str) -> list[str]:
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]
