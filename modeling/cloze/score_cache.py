"""Scores that are slow to compute, kept for when a report asks for them again."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

Texts = Sequence[Sequence[str]]  # For each item, its context's sentences or its endings.
Value = TypeVar("Value")

MAX_ENDINGS = 100_000


class ScoreCache(Generic[Value]):
    """Wraps a function that gives a value for each ending, whatever the other endings are."""

    def __init__(self, compute: Callable[[Texts, Texts], Sequence[Value]]) -> None:
        self.compute = compute
        self.known: dict[tuple[tuple[str, ...], str], Value] = {}

    def __call__(self, contexts: Texts, endings: Texts) -> list[Value]:
        if len(self.known) > MAX_ENDINGS:
            self.known = {}
        pairs = zip(contexts, endings, strict=True)
        asked = [(tuple(context), ending) for context, some in pairs for ending in some]
        new: dict[tuple[str, ...], list[str]] = {}
        for context, ending in dict.fromkeys(asked):
            if (context, ending) not in self.known:
                new.setdefault(context, []).append(ending)
        if new:
            keys = [(context, ending) for context, some in new.items() for ending in some]
            self.known.update(zip(keys, self.compute(list(new), list(new.values())), strict=True))
        return [self.known[key] for key in asked]
