"""Replaces the names and pronouns of one story's ending with those of another story."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pipelines.tasks.cloze.pools.words import WORD, WordStatistics, match_case

FORMS = {
    "i": ("i", "me", "my", "myself"),
    "we": ("we", "us", "our", "ourselves"),
    "he": ("he", "him", "his", "himself"),
    "she": ("she", "her", "hers", "herself"),
    "they": ("they", "them", "their", "themselves"),
}
SWAPS = {
    ("he", "she"): {"he": "she", "him": "her", "his": "her", "himself": "herself"},
    ("she", "he"): {"she": "he", "her": "his", "hers": "his", "herself": "himself"},
}
# After "her", these show that it is an object and no possessive.
AFTER_AN_OBJECT = re.compile(
    r"\s*(?:[^\w\s$]|$)|\s+(?:a|about|again|an|and|as|at|away|back|because|but|by|down|feel|for|"
    r"from|go|he|her|his|how|if|in|into|it|off|on|out|over|she|so|some|that|the|to|up|what|when|"
    r"with)\b"
)


class Characters(NamedTuple):
    pronoun: str  # The one that the story uses most.
    names: list[str]

    @classmethod
    def of(cls, sentences: Sequence[str], statistics: WordStatistics) -> "Characters":
        words = Counter(word.lower() for text in sentences for word in WORD.findall(text))
        counts = {pronoun: sum(words[form] for form in FORMS[pronoun]) for pronoun in FORMS}
        # Whoever says "I" tells the story, however often others come up.
        narrators = [pronoun for pronoun in ("i", "we") if counts[pronoun]]
        pronoun = max(narrators or ("he", "she", "they"), key=counts.__getitem__)
        return cls(pronoun, statistics.names(sentences))

    @property
    def agreement(self) -> str:
        """The verb agreement of `pronoun`. Stories that share it can trade endings."""
        return "he" if self.pronoun == "she" else self.pronoun


def rename_characters(ending: str, source: Characters, target: Characters) -> str | None:
    """Return `ending` with the target's characters, or None if the target has too few."""
    names = dict(zip(source.names, target.names, strict=False))
    if any(word in source.names and word not in names for word in WORD.findall(ending)):
        return None
    swaps = SWAPS.get((source.pronoun, target.pronoun), {})

    def change(word: re.Match[str]) -> str:
        if word[0].lower() not in swaps:
            return names.get(word[0], word[0])
        is_object = word[0].lower() == "her" and AFTER_AN_OBJECT.match(ending, word.end())
        return match_case(word[0], "him" if is_object else swaps[word[0].lower()])

    return WORD.sub(change, ending)
