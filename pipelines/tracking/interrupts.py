"""Keeping Ctrl-C and SIGTERM out of database transactions."""

import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

RETRY_SECONDS = 0.01
MAX_DELAY_SECONDS = 5  # A database server may never answer.

Handler = Callable[[int, FrameType | None], Any]


@contextmanager
def stops_between_transactions() -> Iterator[None]:
    """Delay a stop signal while MLflow's SQL store is at work.

    A KeyboardInterrupt in there can leave SQLite locked, and then the run cannot be closed.
    """
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {
        number: handler
        for number in (signal.SIGINT, signal.SIGTERM)
        if is_main and callable(handler := signal.getsignal(number))
    }
    for number, handler in handlers.items():
        signal.signal(number, _delayed(handler))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _delayed(handler: Handler) -> Handler:
    deadline: float | None = None

    def handle(number: int, frame: FrameType | None) -> None:
        nonlocal deadline
        deadline = deadline or time.monotonic() + MAX_DELAY_SECONDS
        if _is_in_store(frame) and time.monotonic() < deadline:
            again = threading.get_ident(), number
            threading.Timer(RETRY_SECONDS, signal.pthread_kill, again).start()
            return
        deadline = None
        handler(number, frame)

    return handle


def _is_in_store(frame: FrameType | None) -> bool:
    modules = (caller.f_globals.get("__name__", "") for caller, _ in traceback.walk_stack(frame))
    return any("sqlalchemy" in module for module in modules)
