"""The `thenwhat` command: run a verb, and turn what stops it into one message and an exit code."""

import logging
import math
import os
import signal
import sys
import time
from collections.abc import Sequence

from modeling.errors import UserError, is_out_of_memory
from thenwhat import verbs
from thenwhat.arguments import parse
from thenwhat.environment import NO_TELEMETRY, QUIET

# Libraries read these as they are imported.
ENVIRONMENT = NO_TELEMETRY | QUIET
SETTLING_SECONDS = 10


class _ProgressHandler(logging.Handler):
    """Writes to standard error, above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(self.format(record), file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    for package in ("modeling", "pipelines", "tuning"):
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [_ProgressHandler()], False
        logger.setLevel(logging.INFO)
    _stop_on_signals()
    try:
        arguments = parse(argv)
        code: int = getattr(verbs, arguments.verb)(arguments) or 0
        sys.stdout.flush()
    except UserError as error:
        return _stop(f"error: {error}", 2)
    except BrokenPipeError:
        # The reader has gone, as after `| head`, and the flush at exit must not complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        return _stop(f"error: {error}", 1)
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        return _stop("error: out of memory; use a smaller model, batch or data set", 1)
    except KeyboardInterrupt:
        return _stop("stopped", 130)
    return code


def _stop_on_signals() -> None:
    """A scheduler's polite stop settles the runs just as Ctrl-C does.

    `mlflow run` follows a Ctrl-C with such a stop at once, which must not cut that short.
    """
    last = -math.inf

    def interrupt(*_: object) -> None:
        nonlocal last
        if time.monotonic() - last > SETTLING_SECONDS:
            last = time.monotonic()
            raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, interrupt)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # As it is for a background job.
        signal.signal(signal.SIGINT, interrupt)


def _stop(message: str, code: int) -> int:
    print(f"thenwhat: {message}", file=sys.stderr)
    return code
