"""Keeping Ctrl-C and SIGTERM from Ray, so that they reach only the code that closes the runs."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pipelines.cluster.ray_internals import keeping_signal_handlers

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def defer_stop_signals() -> Iterator[None]:
    """Deliver a stop signal only after the block, and to the handler from before it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in STOP_SIGNALS
    }
    try:
        with keeping_signal_handlers():
            yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])


@contextmanager
def sigterm_blocked() -> Iterator[None]:
    """Make processes that start in the block inherit a blocked SIGTERM, as Ray does for SIGINT.

    `timeout`, Slurm and systemd signal every process of a job, and a driver whose Ray has died
    aborts with its runs open. Linux alone is sure to end Ray's processes with the driver.
    """
    blocked = {signal.SIGTERM} if sys.platform == "linux" else set()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, blocked)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
