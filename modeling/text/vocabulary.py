"""Words to numbers. The commonest words get the lowest, which the adaptive softmax relies on."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Generic, TypeVar

END, START, UNKNOWN, NULL, EVENT_END = range(5)
SPECIAL_TOKENS = ("</s>", "<s>", "<unk>", "<null>", "</e>")
FIRST_WORD = len(SPECIAL_TOKENS)
UNKNOWN_WORD = SPECIAL_TOKENS[UNKNOWN]

Key = TypeVar("Key", bound=Hashable)


class Vocabulary:
    """A word that is spelt like a special token is an ordinary word, except for `<unk>`."""

    merges: Sequence[tuple[str, str]] | None = None  # Only subwords have them.

    def __init__(self, words: Sequence[str]) -> None:
        self.words = [word for word in words if word != UNKNOWN_WORD]
        self._tokens = [*SPECIAL_TOKENS, *self.words]
        self._numbers = {word: number for number, word in enumerate(self.words, FIRST_WORD)}

    def __len__(self) -> int:
        return len(self._tokens)

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self._numbers.get(word, UNKNOWN) for word in words]

    def decode(self, numbers: Iterable[int]) -> list[str]:
        return self.labels(numbers)

    def labels(self, numbers: Iterable[int]) -> list[str]:
        """One for each number, to show."""
        return [self._tokens[number] for number in numbers]

    def known(self, word: str) -> str:
        return word if word in self._numbers else UNKNOWN_WORD


class BoundedCounter(Generic[Key]):
    """Counts in bounded memory: past `capacity` distinct keys, the rarer half is forgotten."""

    def __init__(self, capacity: int = 1_000_000) -> None:
        self.capacity = capacity
        self.counts: Counter[Key] = Counter()

    def add(self, keys: Iterable[Key]) -> None:
        self.counts.update(keys)
        if len(self.counts) > self.capacity:
            self.counts = Counter(dict(self.counts.most_common(self.capacity // 2)))

    def most_common(self, count: int) -> list[Key]:
        return [key for key, _ in self.counts.most_common(count)]
