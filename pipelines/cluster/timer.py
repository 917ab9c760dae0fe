"""A timer for periodic work."""

import time

CHECKPOINT_SECONDS = 60.0  # The least time between checkpoints that leave a worker.


class IntervalTimer:
    """Timer whose `due()` is true at most once an interval."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.last = seconds, time.monotonic()

    def due(self) -> bool:
        if due := time.monotonic() - self.last >= self.seconds:
            self.last = time.monotonic()
        return due
