"""The errors that the command line shows as one message, with no traceback."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """Something the user can mend. The message gives the place, the cause and the remedy."""


def require(condition: bool, message: str) -> None:
    if not condition:
        raise UserError(message)


def require_choice(key: str, value: object, choices: Iterable[str]) -> None:
    names = list(choices)
    require(value in names, f"{key} is '{value}'; use one of {', '.join(names)}")


def suggestion(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """' Did you mean ...?' for the closest of `known`, or nothing if none is close."""
    closest = difflib.get_close_matches(word, list(known), n=1, cutoff=cutoff)
    return f" Did you mean {closest[0]}?" if closest else ""


def is_out_of_memory(error: BaseException) -> bool:
    """torch raises a plain RuntimeError for it on a CPU."""
    phrases = ("out of memory", "can't allocate memory")
    return isinstance(error, MemoryError) or any(phrase in str(error) for phrase in phrases)
