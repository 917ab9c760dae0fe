"""The rule for `--output`: a command replaces only its own kind of output, and never an input.

`--overwrite` lifts both parts. Commands check before their slow work, and write atomically.
"""

import glob
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from modeling.errors import require
from pipelines.data.readers.sources import parts_of

_LONGEST_LINE = 1 << 26  # Bytes. A row of sentence vectors can take several megabytes.
_REMEDY = "name another --output, or give --overwrite"
_JOIN_KEYS = {"id", "file", "row", "document"}
_ANSWER_KEYS = (
    {"choice", "ending", "probabilities", "scores"},
    {"choice", "ending", "probabilities"},  # As earlier releases wrote them.
    {"text", "score"},
    {"events", "score"},
    {"sentences", "vectors"},
)
# How each of a reproduced table's files begins.
_TABLE_FILES = {
    "-claims.csv": rb"table,claim,text,verdict,",
    ".csv": rb"table,row,model,regime,",
    ".md": rb"(?s)## .*\n\| Claim \| Verdict \|",
    ".tex": rb"(?s)\\begin\{table\*\}.*\nClaim & Verdict &",
    ".png": rb"(?s)\x89PNG.*Matplotlib",
}


class OutputKind(NamedTuple):
    """What a command writes, and the test of whether an existing file is such a thing."""

    name: str
    matches: Callable[[Path], bool]


def check_file(
    output: str | os.PathLike[str],
    kind: OutputKind,
    inputs: Iterable[str | None],
    overwrite: bool = False,
) -> Path:
    """Return the absolute path of `output`, or refuse it.

    `inputs` are all that the command reads, as the user named them: sources, models and presets.
    """
    path = _absolute(output)
    require(not path.is_dir(), f"--output must be a file, and {path} is a folder")
    if _is_stream(path):
        return path
    folder = Path(os.path.realpath(path)).parent
    require(folder.is_dir(), f"there is no folder {folder} for --output")
    require(_is_writable(folder), f"cannot write in {folder}; name another --output")
    if path.exists() and not overwrite:
        require(not _is_input(path, inputs), f"{path} is an input of this command; {_REMEDY}")
        require(os.access(path, os.R_OK | os.W_OK), f"{path} is write-protected; {_REMEDY}")
        require(
            not path.stat().st_size or kind.matches(path),
            f"{path} exists, and does not hold {kind.name}; {_REMEDY}",
        )
    return path


def check_tables(
    output: str | Path, tables: Iterable[str], inputs: Iterable[str | None], overwrite: bool = False
) -> Path:
    """Return the absolute path of the folder for the files of the named tables, or refuse it."""
    folder, inputs = _absolute(output), list(inputs)
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    require(
        nearest.is_dir() and _is_writable(nearest),
        f"cannot write the tables in {folder}; name a folder as --output",
    )
    for table in tables if nearest == folder else ():
        for suffix in _TABLE_FILES:
            check_file(folder / f"{table}{suffix}", _table_file(table, suffix), inputs, overwrite)
    return folder


def open_output(path: Path) -> AbstractContextManager[BinaryIO]:
    """Open a checked path. A file appears only once it is whole, and a link stays a link."""
    from modeling.files import atomic_file

    return path.open("wb") if _is_stream(path) else atomic_file(path.resolve())


def _absolute(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (pathlib raises on ~nobody)


def _is_stream(path: Path) -> bool:
    """Return whether the path is a pipe or a device, which holds nothing to lose."""
    return path.exists() and not path.is_file()


def _is_writable(folder: Path) -> bool:
    return os.access(folder, os.W_OK | os.X_OK)


def _is_input(path: Path, inputs: Iterable[str | None]) -> bool:
    return any(
        file.exists() and file.samefile(path)
        for source in inputs
        for part in parts_of(source)
        for file in _files_of(part)
    )


def _files_of(source: str) -> Iterator[Path]:
    """Yield every file that `source` names, whether or not a reader knows its format."""
    path = _absolute(source)
    matches = [path] if os.path.lexists(path) else glob.glob(str(path), recursive=True)  # noqa: PTH207
    walked = set()
    for match in map(Path, matches):
        yield match
        for folder, subfolders, names in os.walk(match, followlinks=True):
            if (real := os.path.realpath(folder)) in walked:  # A link may lead back up the tree.
                subfolders.clear()
            walked.add(real)
            yield from (Path(folder, name) for name in names)


def _starts(path: Path, pattern: bytes) -> bool:
    with path.open("rb") as file:
        return re.match(pattern, file.read(1 << 16)) is not None


def _every_line(path: Path, holds: Callable[[Any], bool]) -> bool:
    """Return whether every line is JSON that `holds` accepts, since a user may have added some."""
    with path.open("rb") as file:
        lines = iter(lambda: file.readline(_LONGEST_LINE), b"")
        try:
            return all(holds(json.loads(line)) for line in lines if line.strip())
        except (ValueError, RecursionError):
            return False


def _is_answer(row: Any) -> bool:
    if not isinstance(row, dict) or row.keys() - _JOIN_KEYS - {"candidates"} not in _ANSWER_KEYS:
        return False
    # Users' texts often have a score too, but seldom a log-probability.
    score = row.get("score")
    return score is None or (isinstance(score, float) and score <= 0)


def _is_events(row: Any) -> bool:
    return isinstance(row, dict) and row.keys() - _JOIN_KEYS == {"text", "events"}


def _table_file(table: str, suffix: str) -> OutputKind:
    def matches(path: Path) -> bool:
        # Nothing in a plot shows whose it is, so the table beside it has to.
        figures = path.with_name(f"{table}.csv")
        is_ours = suffix != ".png" or (figures.is_file() and _starts(figures, _TABLE_FILES[".csv"]))
        return is_ours and _starts(path, _TABLE_FILES[suffix])

    return OutputKind("a table from `reproduce`", matches)


ANSWERS = OutputKind("answers from `predict`", lambda path: _every_line(path, _is_answer))
EVENTS = OutputKind("the output of `events`", lambda path: _every_line(path, _is_events))
BEST_PRESET = OutputKind(
    "a preset from `tune`",
    lambda path: _starts(path, rb"(?s)task: \S+\ndescription: .{0,500}\bsweep\s+[0-9a-f]{32}"),
)
