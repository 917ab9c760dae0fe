"""The errors that the command line shows as one message, with no traceback."""

import difflib
from collections.abc import Iterable, Iterator

from modeling.redaction import redact


class UserError(ValueError):
    """An error that the user can mend. Its message gives the place, the cause and the remedy."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


def require(condition: bool, message: str) -> None:
    if not condition:
        raise UserError(message)


def require_choice(key: str, value: object, choices: Iterable[str]) -> None:
    names = list(choices)
    require(value in names, f"{key} is '{value}'; use one of {', '.join(names)}")


def require_readable(version: int, latest: int, subject: object) -> None:
    """Refuse stored data whose format version is newer than this release's."""
    require(
        version <= latest,
        f"{subject} comes from a newer thenwhat: it has format version {version}, and this one "
        f"reads up to {latest}; upgrade thenwhat",
    )


def require_no_credentials(uri: str) -> None:
    """Refuse a URI with a password or token, which a run would store for every reader to see."""
    require(
        redact(uri) == uri,
        f"{uri} is given with a password or token, which the run would record; put that in the "
        "environment, as in MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or use a local "
        "copy",
    )


def suggestion(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """Return ' Did you mean ...?' with the closest of `known`, or '' if none is close."""
    closest = difflib.get_close_matches(word, list(known), n=1, cutoff=cutoff)
    return f" Did you mean {closest[0]}?" if closest else ""


def causes_of(error: BaseException) -> Iterator[BaseException]:
    """Yield the error and its chain of causes, the root last."""
    cause: BaseException | None = error
    while cause:
        yield cause
        cause = cause.__cause__ or (None if cause.__suppress_context__ else cause.__context__)


def is_out_of_memory(error: BaseException) -> bool:
    """Go by the message too, since torch raises a plain RuntimeError on a CPU."""
    phrases = ("out of memory", "can't allocate memory")
    return isinstance(error, MemoryError) or any(phrase in str(error) for phrase in phrases)
