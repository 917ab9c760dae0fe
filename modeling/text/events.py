"""Events: a verb with the head words of its arguments."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from modeling.text.vocabulary import END, EVENT_END, NULL, Vocabulary


@dataclass(frozen=True, slots=True)
class Event:
    verb: str
    subject: str | None = None
    object: str | None = None
    prepositions: tuple[tuple[str, str], ...] = ()  # (noun, preposition), in sentence order

    @classmethod
    def of(cls, slots: Sequence[Any]) -> "Event":
        """The inverse of `slots`. A noun that lacks its preposition is dropped."""
        verb, subject, direct_object, *rest = slots
        return cls(verb, subject, direct_object, tuple(zip(rest[::2], rest[1::2], strict=False)))

    @property
    def slots(self) -> tuple[str | None, ...]:
        pairs = (word for pair in self.prepositions for word in pair)
        return (self.verb, self.subject, self.object, *pairs)

    def map(self, change: Callable[[str], str]) -> "Event":
        return Event.of([word and change(word) for word in self.slots])

    def as_json(self) -> dict[str, Any]:
        return {
            "verb": self.verb,
            "subject": self.subject,
            "object": self.object,
            "prepositions": [list(pair) for pair in self.prepositions],
        }


def encode_events(events: Iterable[Event], vocabulary: Vocabulary) -> list[int]:
    """Each event's slots and then EVENT_END."""
    numbers = []
    for event in events:
        numbers += [NULL if word is None else vocabulary.encode([word])[0] for word in event.slots]
        numbers.append(EVENT_END)
    return numbers


def decode_events(numbers: Iterable[int], vocabulary: Vocabulary) -> list[Event]:
    """The length limit may have cut the last event; it counts if it reached its object."""
    groups: list[list[str | None]] = [[]]
    for number in numbers:
        if number in (EVENT_END, END):
            groups.append([])
        else:
            groups[-1].append(None if number == NULL else vocabulary.decode([number])[0])
    return [Event.of(slots) for slots in groups if len(slots) >= 3]
