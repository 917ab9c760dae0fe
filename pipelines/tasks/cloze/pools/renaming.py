"""Another story's ending, told of this story's people."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pipelines.tasks.cloze.pools.words import WORD, WordStatistics, match_case

VOICES = {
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
    voice: str  # The pronoun that the story is mostly told with.
    names: list[str]

    @classmethod
    def of(cls, sentences: Sequence[str], usage: WordStatistics) -> "Characters":
        words = Counter(word.lower() for one in sentences for word in WORD.findall(one))
        counts = {voice: sum(words[form] for form in forms) for voice, forms in VOICES.items()}
        # Whoever says "I" tells the story, however often others come up.
        narrators = [voice for voice in ("i", "we") if counts[voice]]
        return cls(
            max(narrators or ("he", "she", "they"), key=counts.__getitem__), usage.names(sentences)
        )

    @property
    def kin(self) -> str:
        """Stories of one kin can trade endings with no change to their verbs."""
        return "he" if self.voice == "she" else self.voice


def rename_characters(ending: str, source: Characters, target: Characters) -> str | None:
    """None if the ending names more people than the target has."""
    names = dict(zip(source.names, target.names, strict=False))
    if any(word in source.names and word not in names for word in WORD.findall(ending)):
        return None
    swaps = SWAPS.get((source.voice, target.voice), {})

    def change(word: re.Match[str]) -> str:
        if word[0].lower() not in swaps:
            return names.get(word[0], word[0])
        is_object = word[0].lower() == "her" and AFTER_AN_OBJECT.match(ending, word.end())
        return match_case(word[0], "him" if is_object else swaps[word[0].lower()])

    return WORD.sub(change, ending)
