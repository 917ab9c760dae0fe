"""Words to token ids. The commonest get the lowest ids, which the adaptive softmax relies on."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Generic, TypeVar

END, START, UNKNOWN, NULL, EVENT_END = range(5)
SPECIAL_TOKENS = ("</s>", "<s>", "<unk>", "<null>", "</e>")
FIRST_WORD = len(SPECIAL_TOKENS)
UNKNOWN_WORD = SPECIAL_TOKENS[UNKNOWN]

Key = TypeVar("Key", bound=Hashable)


class Vocabulary:
    """Word vocabulary. A word spelt like a special token is an ordinary one, except `<unk>`."""

    merges: Sequence[tuple[str, str]] | None = None  # Only subwords have them.

    def __init__(self, words: Sequence[str]) -> None:
        self.words = [word for word in words if word != UNKNOWN_WORD]
        self._tokens = [*SPECIAL_TOKENS, *self.words]
        self._ids = {word: id_ for id_, word in enumerate(self.words, FIRST_WORD)}

    def __len__(self) -> int:
        return len(self._tokens)

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self._ids.get(word, UNKNOWN) for word in words]

    def decode(self, ids: Iterable[int]) -> list[str]:
        return self.labels(ids)

    def labels(self, ids: Iterable[int]) -> list[str]:
        """Return one string to display for each token."""
        return [self._tokens[id_] for id_ in ids]

    def known(self, word: str) -> str:
        return word if word in self._ids else UNKNOWN_WORD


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
