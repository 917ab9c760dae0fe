"""A cache of scores, which are slow to compute and which a report asks for again."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

Texts = Sequence[Sequence[str]]  # For each item, its context's sentences or its endings.
Value = TypeVar("Value")

MAX_ENDINGS = 100_000


class ScoreCache(Generic[Value]):
    """Memoises a function that scores each ending independently of the other endings."""

    def __init__(self, compute: Callable[[Texts, Texts], Sequence[Value]]) -> None:
        self.compute = compute
        self.scores: dict[tuple[tuple[str, ...], str], Value] = {}

    def __call__(self, contexts: Texts, endings: Texts) -> list[Value]:
        if len(self.scores) > MAX_ENDINGS:
            self.scores = {}
        pairs = zip(contexts, endings, strict=True)
        requested = [(tuple(context), ending) for context, group in pairs for ending in group]
        missing: dict[tuple[str, ...], list[str]] = {}
        for context, ending in dict.fromkeys(requested):
            if (context, ending) not in self.scores:
                missing.setdefault(context, []).append(ending)
        if missing:
            keys = [(context, ending) for context, group in missing.items() for ending in group]
            values = self.compute(list(missing), list(missing.values()))
            self.scores.update(zip(keys, values, strict=True))
        return [self.scores[key] for key in requested]
