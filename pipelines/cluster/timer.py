"""Things to do now and then."""

import time

CHECKPOINT_SECONDS = 60.0  # The least time between checkpoints that leave a worker.


class IntervalTimer:
    """Says when so many seconds have passed since it was made, or since it last said so."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.last = seconds, time.monotonic()

    def due(self) -> bool:
        if due := time.monotonic() - self.last >= self.seconds:
            self.last = time.monotonic()
        return due
