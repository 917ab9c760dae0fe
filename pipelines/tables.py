"""Tables as Markdown, LaTeX and CSV. Users' text, such as a name or an error, stays text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

Grid = list[dict[str, str]]  # Rows, each by the columns' titles.

# With what would turn an address into a link.
MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&$#@]|:(?=//)|(?<=www)\.")
LIST_MARK = re.compile(r"^(\d*)([-+.)])")  # It would open a list within a note's own item.
MINUS = re.compile(r"(?<![^ (])-(?=\d)")
LIGATURE = re.compile(r"([-',])(?=\1)")
LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # After a row's end, this and a star would be its arguments.
        "*": "{*}",
        "→": r"$\rightarrow$",
    }
)
# A negative number that came from a CSV is a text, but runs nothing.
FORMULA = re.compile(r"(?!-\d+([.,]\d+)?([eE][-+]?\d+)?\Z)\s*[=+\-@]|[\t\r]")


def markdown_page(title: str, tables: Iterable[str], notes: Iterable[str]) -> str:
    items = ("- " + LIST_MARK.sub(r"\1\\\2", _escape_markdown(note)) for note in notes)
    parts = [f"## {_escape_markdown(title)}", *tables, "\n".join(items)]
    return "\n\n".join(filter(None, parts)) + "\n"


def markdown_table(grid: Grid, caption: str = "") -> str:
    head, *body = (f"| {' | '.join(map(_escape_markdown, cells))} |" for cells in _lines(grid))
    above = [f"### {_escape_markdown(caption)}", ""] if caption else []
    return "\n".join([*above, head, "|---" * len(grid[0]) + "|", *body])


def latex_page(tables: Iterable[str], notes: Iterable[str]) -> str:
    """Return a fragment to \\input, which needs no package."""
    items = [rf"\item {_escape_latex(note)}" for note in notes]
    listed = ["\n".join([r"\begin{itemize}", *items, r"\end{itemize}"])] if items else []
    return "\n\n".join([*tables, *listed]) + "\n"


def latex_table(grid: Grid, caption: str, columns: str = "") -> str:
    head, *body = (" & ".join(map(_escape_latex, cells)) + r" \\" for cells in _lines(grid))
    caption, columns = _escape_latex(caption), columns or "l" * len(grid[0])
    lines = [r"\begin{table*}", r"\centering\scriptsize", rf"\caption{{{caption}}}"]
    lines += [rf"\begin{{tabular}}{{{columns}}}", r"\hline", head, r"\hline", *body, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", r"\end{table*}"])


def csv_text(records: Sequence[Mapping[str, Any]]) -> str:
    names = list(dict.fromkeys(key for row in records for key in row))
    lines = csv_lines(names, (map(row.get, names) for row in records))
    return "".join(f"{line}\r\n" for line in lines)


def csv_lines(
    names: Iterable[str], rows: Iterable[Iterable[object]], separator: str = ","
) -> Iterator[str]:
    """Yield each row as CSV, with an apostrophe before a text that would run as a formula."""
    for cells in chain([names], rows):
        line = io.StringIO()
        csv.writer(line, delimiter=separator).writerow(map(_escape_formula, cells))
        yield line.getvalue().removesuffix("\r\n")


def encoded(text: str) -> bytes:
    """Encode a table's text, in which a file's name may have bytes that are not UTF-8."""
    return text.encode("utf-8", "backslashreplace")


def _lines(grid: Grid) -> list[list[str]]:
    return [list(grid[0]), *(list(row.values()) for row in grid)]


def _escape_markdown(text: str) -> str:
    return MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def _escape_latex(text: str) -> str:
    return LIGATURE.sub(r"\1{}", MINUS.sub("$-$", " ".join(text.split()).translate(LATEX)))


def _escape_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell
