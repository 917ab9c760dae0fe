"""Unwrapping and describing the errors that Ray workers raise."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from ray.exceptions import RayError

from modeling.errors import UserError, is_out_of_memory


def root_cause(error: BaseException) -> BaseException:
    """Return the worker's own error, which Ray wraps once or twice."""
    inner = getattr(error, "cause", None) or (
        error.__cause__ if isinstance(error, RayError) else None
    )
    return root_cause(inner) if isinstance(inner, BaseException) else error


def is_disk_full(error: BaseException) -> bool:
    cause = root_cause(error)
    return isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT)


def describe_error(error: BaseException) -> str:
    cause = root_cause(error)
    if isinstance(cause, UserError):
        return str(cause)
    if is_out_of_memory(cause):
        return "out of memory; use a smaller model or batch, or give a worker more of the machine"
    if isinstance(cause, ModuleNotFoundError):
        return f"{cause}; install thenwhat's dependencies on every node"
    return f"{type(cause).__name__}: {' '.join(str(cause).split())[:500]}"


@contextmanager
def worker_errors() -> Iterator[None]:
    """Re-raise Ray's errors as `UserError` or `OSError`, without the worker's traceback."""
    try:
        yield
    except RayError as error:
        if isinstance(root_cause(error), UserError):
            raise UserError(describe_error(error)) from error
        raise OSError(f"a Ray worker failed ({describe_error(error)})") from error
