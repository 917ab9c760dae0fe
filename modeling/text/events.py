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
        """Build an event from its `slots`. A noun that lacks its preposition is dropped."""
        verb, subject, direct_object, *rest = slots
        return cls(verb, subject, direct_object, tuple(zip(rest[::2], rest[1::2], strict=False)))

    @property
    def slots(self) -> tuple[str | None, ...]:
        pairs = (word for pair in self.prepositions for word in pair)
        return (self.verb, self.subject, self.object, *pairs)

    def map(self, function: Callable[[str], str]) -> "Event":
        return Event.of([word and function(word) for word in self.slots])

    def as_json(self) -> dict[str, Any]:
        return {
            "verb": self.verb,
            "subject": self.subject,
            "object": self.object,
            "prepositions": [list(pair) for pair in self.prepositions],
        }


def encode_events(events: Iterable[Event], vocabulary: Vocabulary) -> list[int]:
    """Encode each event as its slots and then EVENT_END."""
    ids = []
    for event in events:
        ids += [NULL if word is None else vocabulary.encode([word])[0] for word in event.slots]
        ids.append(EVENT_END)
    return ids


def decode_events(ids: Iterable[int], vocabulary: Vocabulary) -> list[Event]:
    """Decode events. One cut by the length limit counts if it reached its object."""
    groups: list[list[str | None]] = [[]]
    for token in ids:
        if token in (EVENT_END, END):
            groups.append([])
        else:
            groups[-1].append(None if token == NULL else vocabulary.decode([token])[0])
    return [Event.of(slots) for slots in groups if len(slots) >= 3]
