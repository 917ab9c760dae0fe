"""Words to token ids. The commonest get the lowest ids, which the adaptive softmax relies on."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from copy import copy
from functools import cached_property
from typing import Generic, Self, TypeVar

from modeling.text.spelling import CURLY, curl, fold

END, START, UNKNOWN, NULL, EVENT_END = range(5)
SPECIAL_TOKENS = ("</s>", "<s>", "<unk>", "<null>", "</e>")
FIRST_WORD = len(SPECIAL_TOKENS)
UNKNOWN_WORD = SPECIAL_TOKENS[UNKNOWN]

Key = TypeVar("Key", bound=Hashable)


class Vocabulary:
    """Word vocabulary. A word spelt like a special token is an ordinary one, except `<unk>`.

    It takes and gives folded tokens. One that was stored with curly quotes or decomposed accents
    reads each token in the spelling that it saw most.
    """

    merges: Sequence[tuple[str, str]] | None = None  # Only subwords have them.

    def __init__(self, words: Sequence[str]) -> None:
        self.words = [word for word in words if word != UNKNOWN_WORD]
        self._tokens = [*SPECIAL_TOKENS, *self.words]
        self._ids = {word: id_ for id_, word in enumerate(self.words, FIRST_WORD)}
        self._fold: Callable[[str], str] = fold

    def __len__(self) -> int:
        return len(self._tokens)

    def verbatim(self) -> Self:
        """Return a copy that takes and gives tokens as they are, for text that is not folded."""
        other = copy(self)
        other._fold, other._spellings = str, {}
        return other

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self._ids.get(word, UNKNOWN) for word in self._respell(list(words))]

    def decode(self, ids: Iterable[int]) -> list[str]:
        return [self._fold(self._tokens[id_]) for id_ in ids]

    def labels(self, ids: Iterable[int]) -> list[str]:
        """Return one string to display for each token."""
        return [self._tokens[id_] for id_ in ids]

    def known(self, word: str) -> str:
        return word if word in self._ids or word in self._spellings else UNKNOWN_WORD

    def _respell(self, words: list[str]) -> list[str]:
        if not self._spellings:
            return words
        return [self._spellings.get(word, word) for word in curl(words, self._quote_pairs)]

    @cached_property
    def _texts(self) -> Sequence[str]:
        """The text of each entry, commonest first."""
        return self.words

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """The commonest spelling of each folded text, where that is another."""
        commonest = {fold(text): text for text in reversed(self._texts)}
        return {folded: text for folded, text in commonest.items() if folded != text}

    @cached_property
    def _quote_pairs(self) -> dict[str, str]:
        """The opening and closing marks that stand for a straight quote, in English or German."""
        pairs = {}
        for straight, curly in CURLY.items():
            left, right, low = curly[0], curly[1], curly[2]
            marks = [text for text in self._texts if text in (left, right, low)][:2]
            if straight in self._spellings and left in marks and len(set(marks)) == 2:
                pairs[straight] = low + left if low in marks else left + right
        return pairs


class BoundedCounter(Generic[Key]):
    """Counter in bounded memory: past `capacity` distinct keys, it drops the rarer half."""

    def __init__(self, capacity: int = 1_000_000) -> None:
        self.capacity = capacity
        self.counts: Counter[Key] = Counter()

    def add(self, keys: Iterable[Key]) -> None:
        self.counts.update(keys)
        if len(self.counts) > self.capacity:
            self.counts = Counter(dict(self.counts.most_common(self.capacity // 2)))

    def most_common(self, count: int) -> list[Key]:
        return [key for key, _ in self.counts.most_common(count)]
