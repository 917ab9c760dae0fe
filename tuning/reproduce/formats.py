"""A reproduced table as files: Markdown, LaTeX, CSV and a plot."""

from pathlib import Path

from matplotlib.figure import Figure

from pipelines import tables
from tuning.reproduce.cells import claim_grid, column_title, figure_grid
from tuning.reproduce.table_results import TableResults
from tuning.sweep.plots import BLUE, GREY

CLAIM_COLUMNS = r"p{.16\linewidth}lp{.24\linewidth}lll"
OFFSET = 0.12  # Of a row's height, so that equal figures do not hide each other.


def write_files(results: TableResults, folder: Path) -> None:
    name, title, notes = results.table.name, results.table.title, results.notes
    figures, claims = figure_grid(results), claim_grid(results)
    # In LaTeX a table floats away from the notes, so its caption names the budget.
    caption = f"{title}, at the {results.plan.budget} budget"
    floats = [
        tables.latex_table(figures, caption),
        tables.latex_table(claims, f"{caption}: claims", CLAIM_COLUMNS),
    ]
    checks = [
        {key: value for key, value in claim.items() if key != "checks"} | check
        for claim in results.claim_records()
        for check in claim["checks"]
    ]
    texts = {
        ".md": tables.markdown_page(title, map(tables.markdown_table, (figures, claims)), notes),
        ".tex": tables.latex_page(floats, notes),
        ".csv": tables.csv_text(results.figure_records()),
        "-claims.csv": tables.csv_text(checks),
    }
    for suffix, text in texts.items():
        (folder / f"{name}{suffix}").write_bytes(tables.encoded(text))
    plot(results).savefig(folder / f"{name}.png")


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
