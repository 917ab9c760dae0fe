"""The `thenwhat` command: run a verb, and turn what stops it into one message and an exit code."""

import io
import json
import logging
import math
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any, NamedTuple

from modeling.errors import UserError, is_out_of_memory
from modeling.redaction import redact
from thenwhat.arguments import parameters_of, parse
from thenwhat.early_checks import check_early
from thenwhat.environment import NO_TELEMETRY, QUIET

if TYPE_CHECKING:
    from pipelines.tracking.outcome import OutcomeName

# Libraries read these as they are imported.
ENVIRONMENT = NO_TELEMETRY | QUIET
SETTLING_SECONDS = 10


class _Exit(NamedTuple):
    code: int
    outcome: "OutcomeName"
    message: str = ""


class _ProgressHandler(logging.Handler):
    """Writes to standard error, above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(redact(self.format(record)), file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    for package in ("modeling", "pipelines", "tuning"):
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [_ProgressHandler()], False
        logger.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):  # Answers are UTF-8, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    sys.excepthook = _print_traceback
    _stop_on_signals()
    words = sys.argv[1:] if argv is None else argv
    if words and (run_id := os.environ.get("MLFLOW_RUN_ID")):
        return _run_launched(words, run_id)
    return _run(words).code


def _run(words: Sequence[str]) -> _Exit:
    try:
        command, arguments = parse(words)
        check_early(words[0], arguments)
        # Ray prints news of lost nodes to standard output, which is for the result.
        with redirect_stdout(io.StringIO()):
            result = _call(command.function, arguments)
        _call(command.show, arguments, result)
        code = command.exit_code(result)
        sys.stdout.flush()
    except UserError as error:
        return _report(_Exit(2, "refused", str(error)))
    except BrokenPipeError:
        # The reader has gone, as after `| head`, and the flush at exit must not complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _Exit(141, "stopped")
    except KeyboardInterrupt as stop:
        return _report(_Exit(130, "stopped", _with_notes("stopped", stop)))
    except Exception as error:
        if not (message := _explain(error)):
            raise
        return _report(_Exit(1, "failed", _with_notes(message, error)))
    return _Exit(code, "refused" if code else "finished")


def _call(function: Callable[..., Any], arguments: Mapping[str, Any], *first: object) -> Any:
    own = parameters_of(function)
    return function(*first, **{name: value for name, value in arguments.items() if name in own})


def _explain(error: Exception) -> str | None:
    """Return the message for a failure of the system, or None for a bug."""
    if isinstance(error, MemoryError | RuntimeError) and is_out_of_memory(error):
        return "out of memory; use a smaller model, batch or data set"
    if "mlflow" in sys.modules:
        from pipelines.tracking.store import explain

        fault = explain(error)
    else:
        from pipelines.disk import disk_fault

        fault = disk_fault(error)
    return redact(str(fault or error)) if fault or isinstance(error, OSError) else None


def _with_notes(message: str, error: BaseException) -> str:
    return ". ".join([message, *getattr(error, "__notes__", ())])


def _print_traceback(_kind: object, error: BaseException, _frames: object) -> None:
    sys.stderr.write(redact("".join(traceback.format_exception(error))))


def _run_launched(words: Sequence[str], run_id: str) -> int:
    """Run a command under `mlflow run`, which hides exit codes, and record its outcome."""
    try:
        from pipelines.tracking.launcher import LaunchedRun
        from pipelines.tracking.outcome import Outcome
    except KeyboardInterrupt:
        return _report(_Exit(130, "stopped", "stopped")).code
    with LaunchedRun(run_id, words[0]) as launched:
        try:
            end = _run(words)
        except Exception as error:
            launched.close(Outcome("failed", redact(repr(error))), 1)
            raise
        outcome = launched.close(Outcome(end.outcome, end.message), end.code)
    if end.code:
        print(f"thenwhat: outcome {outcome.name}, exit code {end.code}", file=sys.stderr)
    if end.message and "--json=true" in map(str.lower, words):  # The verb printed no result.
        facts = {"outcome": outcome.name, "message": outcome.message, "exit_code": end.code}
        print(json.dumps({"run_id": run_id, **facts}, ensure_ascii=False))
    return end.code


def _stop_on_signals() -> None:
    """Make SIGTERM close the runs just as Ctrl-C does.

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


def _report(end: _Exit) -> _Exit:
    prefix = "" if end.outcome == "stopped" else "error: "
    print(f"thenwhat: {prefix}{end.message}", file=sys.stderr)
    return end
