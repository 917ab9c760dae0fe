"""CSV and its relatives -> numbered lists of cells."""

import re
from collections.abc import Iterator
from importlib.util import find_spec, module_from_spec
from itertools import chain, islice
from pathlib import Path
from types import ModuleType

from pipelines.data.readers.files import (
    MAX_DOCUMENT_CHARACTERS,
    MAX_ROW_CHARACTERS,
    read_lines,
    row_error,
)
from pipelines.data.readers.sources import format_of

_SAMPLE_LINES = 30
_MAX_CELL_CHARACTERS = 131_072
_DECLARATION = re.compile(r'"?sep=([^\w\r\n"])"?[,;\t]*\s*', re.IGNORECASE)
_QUOTED = re.compile(r'(?<![^,;|\t\r\n])"(?:[^"]|"")*+"(?![^,;|\t\r\n])')
# In prose a comma or semicolon follows a word and has a space after it.
_SEPARATOR_USES = {",": r",(?![ \"])|[.!?],|\B,", "\t": r"\t", ";": r";(?! )|\B;", "|": r"\|"}
# A CSV writer doubles every quote inside a cell, so it never produces this.
_LITERAL_QUOTE = re.compile(r'[^\t"]"[^\t"\r\n]')
_QUOTE_REMEDY = 'put the whole cell in quotes and double each quote inside it ("")'


def read_delimited(path: Path, corpus_header: str = "") -> Iterator[tuple[int, list[str]]]:
    """Yield each row with its number, as in a spreadsheet: a cell of several lines adds none.

    A corpus has whole documents in its cells, so only its header line shows the separator.
    """
    limit = MAX_DOCUMENT_CHARACTERS if corpus_header else MAX_ROW_CHARACTERS
    lines = read_lines(path, limit)
    sample = list(islice(lines, _SAMPLE_LINES))
    if sample and (declared := _DECLARATION.fullmatch(sample[0])):
        separator, sample[0] = declared[1], "\n"
    else:
        separator = _guess_separator(corpus_header or "".join(sample))
        if separator not in (corpus_header or separator) and format_of(path) != ".csv":
            separator = "\t"  # one column
    literal = separator == "\t" and any(map(_LITERAL_QUOTE.search, read_lines(path, limit)))
    csv = _private_csv(limit if corpus_header else _MAX_CELL_CHARACTERS)
    first_line, length = 1, 0

    def bounded_lines() -> Iterator[str]:
        nonlocal length
        for line in chain(sample, lines):
            length += len(line)
            if length > limit:
                raise csv.Error(f"row larger than limit ({limit})")
            yield line

    reader = csv.reader(
        bounded_lines(),
        delimiter=separator,
        quoting=csv.QUOTE_NONE if literal else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    try:
        for number, cells in enumerate(reader, 1):
            spans_lines = reader.line_num > first_line
            if spans_lines and not corpus_header and _swallows_rows(cells, separator):
                raise csv.Error(f"it runs on to row {reader.line_num}")
            yield number, cells
            first_line, length = reader.line_num + 1, 0
    except csv.Error as error:
        problem = f"a quote is unbalanced ({error}); {_QUOTE_REMEDY}"
        if "limit" in str(error):
            problem = f"the row is too long: {error}; shorten it, or close a quote left open"
        # With a broken quote there are no rows to count, so these are lines.
        raise row_error(path, first_line, problem) from error


def _private_csv(field_size_limit: int) -> ModuleType:
    """Load a new instance of csv's C module. Each has its own limit; `csv` shares the process's."""
    spec = find_spec("_csv")
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(field_size_limit)
    return module


def _guess_separator(sample: str) -> str:
    """Return the mark that stands between cells on most lines, and then most often."""
    lines = _QUOTED.sub("x", sample).splitlines()

    def uses(separator: str) -> tuple[int, int]:
        counts = [len(re.findall(_SEPARATOR_USES[separator], line)) for line in lines]
        return sum(map(bool, counts)), sum(counts)

    return max(_SEPARATOR_USES, key=uses)


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Whether two stray quotes, which is valid CSV, have made one cell of several rows."""
    boundary = re.compile(re.escape(separator) + r"\w")
    return any(
        len(cell.splitlines()) > 1 and len(boundary.findall(cell)) >= max(2, len(cells) // 2)
        for cell in cells
    )
