"""Standard input and frames, stored in the cache under their content's hash.

From there on they are files: read several times, logged, and found again by a resumed run.
"""

import hashlib
import logging
import re
import sys
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from xopen import xopen

from modeling.errors import require
from pipelines.cache import cache_entry, make_private_folder
from pipelines.data.frames import Frame, json_lines
from pipelines.data.readers.files import reading

STANDARD_INPUT = "standard input"
_SAMPLE_BYTES, _SAMPLE_LINES = 1 << 16, 30
# How each format begins. The readers of .txt tell the other kinds of text apart.
_SIGNATURES = {
    ".parquet": r"PAR1",
    ".xlsx": r"PK\x03\x04",
    ".jsonl": r'\{\s*"',
    ".json": r"\[\s*\{",
    ".xml": r"<(?!doc )[?!a-z]",
    ".tsv": r'"?sep=\t',
    ".txt": r"(?:#.*\n)*.*\S\t",
    ".csv": r'(?i)"?sep=|"?(?:con)?text"?\n|"?[\w-]*"?(?:[,;|] ?"?[\w-]+"?)+\n',
    ".md": r"#{1,6} |---\n|```",
}
# In prose a comma has a space after it, or stands inside a number. Nor does <|endoftext|> count.
_CELL_BOUNDARY = re.compile(r'(?<!<)[,;|](?:"\w|[^\W\d])|[^\d\s][,;|]\d')

logger = logging.getLogger(__name__)


def store_frame(frame: Frame, name: str) -> Path:
    """Store a frame's rows. `name` is what messages and records call it."""
    return _store(json_lines(frame, name), name, lambda _: ".jsonl")


def store_standard_input() -> Path:
    require(sys.stdin is not None, "standard input is closed; pipe the data in, or name a file")
    return _store_stream(sys.stdin.buffer)


@cache  # A command looks a source up several times, and a pipe can be read once.
def _store_stream(stream: BinaryIO) -> Path:
    if stream.isatty():
        logger.info("Reading standard input; end it with Ctrl-D.")
    return _store(iter(partial(stream.read, 1 << 20), b""), STANDARD_INPUT, _sniff_format)


def _store(chunks: Iterable[bytes], name: str, suffix_of: Callable[[Path], str]) -> Path:
    """Write HASH.FORMAT/NAME, so that the file's own name reads well wherever it is shown."""
    folder, digest = make_private_folder(cache_entry("inputs", "")), hashlib.sha256()
    with TemporaryDirectory(".partial", ".", folder) as scratch:
        with (partial_file := Path(scratch, name)).open("wb") as file:
            for chunk in chunks:
                digest.update(chunk)
                file.write(chunk)
            require(file.tell() > 0, f"{name} is empty; give at least one row")
        entry = cache_entry("inputs", f"{digest.hexdigest()[:32]}{suffix_of(partial_file)}")
        return partial_file.replace(make_private_folder(entry) / name)


def _sniff_format(path: Path) -> str:
    """Return the suffix that a file with this beginning would have."""
    with reading(Path(path.name)), xopen(path, "rb", threads=0) as file:
        start = file.read(_SAMPLE_BYTES).decode("utf-8-sig", "replace").lstrip()
    start = re.sub(r"\r\n?", "\n", start)
    suffix = next((s for s, signature in _SIGNATURES.items() if re.match(signature, start)), None)
    lines = [line for line in start.split("\n") if line.strip()][:_SAMPLE_LINES]
    with_cells = sum("\t" not in line and bool(_CELL_BOUNDARY.search(line)) for line in lines)
    if suffix in (None, ".md") and with_cells > len(lines) / 2:  # No header, or a title above it.
        suffix = ".csv"
    logger.info("Reading %s as a %s file.", STANDARD_INPUT, suffix or ".txt")
    return suffix or ".txt"
