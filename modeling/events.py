"""Events: a verb with the head words of its arguments."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Event:
    verb: str
    subject: str | None = None
    object: str | None = None
    prepositions: tuple[tuple[str, str], ...] = ()  # (noun, preposition), in sentence order

    def as_json(self) -> dict[str, Any]:
        return {
            "verb": self.verb,
            "subject": self.subject,
            "object": self.object,
            "prepositions": [list(pair) for pair in self.prepositions],
        }
