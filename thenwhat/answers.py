"""What a loaded model returns."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Choice:
    """A cloze model's answer. `choice` counts from 1; each ending has a probability and a score."""

    choice: int
    ending: str
    probabilities: tuple[float, ...]
    scores: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class Text:
    """A next sentence with its log-probability, which a baseline lacks.

    With `n_best` above 1, `candidates` holds them all, this one first.
    """

    text: str
    score: float | None
    candidates: tuple["Text", ...] = ()


@dataclass(frozen=True, kw_only=True)
class Event:
    """A verb with the head words of its arguments. `prepositions` are (noun, preposition)."""

    verb: str
    subject: str | None
    object: str | None
    prepositions: tuple[tuple[str, str], ...]


@dataclass(frozen=True, kw_only=True)
class Events:
    """A next sentence's events. `score` and `candidates` are as in `Text`."""

    events: tuple[Event, ...]
    score: float | None
    candidates: tuple["Events", ...] = ()
