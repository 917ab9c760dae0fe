"""A table as files. Paths, settings and errors are the user's text, and stay text in each."""

import csv
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from tuning.reproduce.cells import Grid, claim_grid, column_title, figure_grid
from tuning.reproduce.table_results import TableResults
from tuning.sweep.plots import BLUE, GREY

# With what would turn an address into a link. No line starts with the user's text.
MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&$#@]|:(?=//)|(?<=www)\.")
MINUS = re.compile(r"(?<![^ (])-(?=\d)")
LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # After a row's end, it would open an argument.
        "→": r"$\rightarrow$",
    }
)
OFFSET = 0.12  # Of a row's height, so that equal figures do not hide each other.


def write_files(results: TableResults, folder: Path) -> None:
    name = results.table.name
    for suffix, text in ((".md", markdown(results)), (".tex", latex(results))):
        (folder / f"{name}{suffix}").write_text(text, "utf-8", "backslashreplace")
    _write_csv(results.figure_records(), folder / f"{name}.csv")
    checks = [
        {key: value for key, value in claim.items() if key != "checks"} | check
        for claim in results.claim_records()
        for check in claim["checks"]
    ]
    _write_csv(checks, folder / f"{name}-claims.csv")
    plot(results).savefig(folder / f"{name}.png")


def markdown(results: TableResults) -> str:
    def table(grid: Grid) -> str:
        lines = [f"| {' | '.join(map(_escape_markdown, cells))} |" for cells in _lines(grid)]
        return "\n".join([lines[0], "|---" * len(grid[0]) + "|", *lines[1:]])

    parts = [
        f"## {_escape_markdown(results.table.title)}",
        table(figure_grid(results)),
        table(claim_grid(results)),
        "\n".join(f"- {_escape_markdown(note)}" for note in results.notes),
    ]
    return "\n\n".join(parts) + "\n"


def latex(results: TableResults) -> str:
    """Return a fragment to \\input, which needs no package."""

    def table(grid: Grid, caption: str, columns: str) -> str:
        head, *body = (" & ".join(map(_escape_latex, cells)) + r" \\" for cells in _lines(grid))
        caption = _escape_latex(caption)
        lines = [r"\begin{table*}", r"\centering\scriptsize", rf"\caption{{{caption}}}"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\hline", head, r"\hline", *body, r"\hline"]
        return "\n".join([*lines, r"\end{tabular}", r"\end{table*}"])

    figures = figure_grid(results)
    # A table floats away from the notes, so its caption names the budget.
    title = f"{results.table.title}, at the {results.plan.budget} budget"
    notes = (rf"\item {_escape_latex(note)}" for note in results.notes)
    parts = [
        table(figures, title, "l" * len(figures[0])),
        table(claim_grid(results), f"{title}: claims", r"p{.16\linewidth}lp{.24\linewidth}lll"),
        "\n".join([r"\begin{itemize}", *notes, r"\end{itemize}"]),
    ]
    return "\n\n".join(parts) + "\n"


def plot(results: TableResults) -> Figure:
    """Plot a panel for each column, with our intervals and the published figures."""
    rows, columns = results.table.rows, results.columns
    size = 3.5 + 2.6 * len(columns), 1.6 + 0.32 * len(rows)
    figure = Figure(size, dpi=110, layout="constrained")
    panels = figure.subplots(1, len(columns), sharey=True, squeeze=False)[0]
    for axes, column in zip(panels, columns, strict=True):
        scale = 100 if column.percent else 1
        for y, row in enumerate(rows):
            if ours := results.figures.get((row.model, column.key)):
                axes.hlines(y - OFFSET, scale * ours.low, scale * ours.high, color=BLUE)
                label = "here, with its 95% interval"
                axes.plot(scale * ours.value, y - OFFSET, "o", color=BLUE, label=label)
            if (theirs := row.published.get(column.key)) is not None:
                axes.plot(scale * theirs, y + OFFSET, "D", color=GREY, ms=5, label="published")
        axes.set_xlabel(column_title(column))
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(len(rows)), [row.label for row in rows])
    panels[0].set_ylim(len(rows) - 0.5, -0.5)
    handles = dict(zip(*panels[0].get_legend_handles_labels()[::-1], strict=True))
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=2, frameon=False)
    figure.suptitle(f"{results.table.title} ({results.plan.budget} budget)")
    return figure


def _lines(grid: Grid) -> list[list[str]]:
    return [list(grid[0]), *(list(row.values()) for row in grid)]


def _escape_markdown(text: str) -> str:
    return MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def _escape_latex(text: str) -> str:
    return MINUS.sub("$-$", " ".join(text.split()).translate(LATEX))


def _write_csv(records: Sequence[Mapping[str, Any]], path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.DictWriter(file, list(records[0]))
        writer.writeheader()
        writer.writerows(records)
