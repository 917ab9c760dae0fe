"""A table as a figure: a panel for each column, with our intervals and the published figures."""

from matplotlib.figure import Figure

from tuning.reproduce.cells import column_title
from tuning.reproduce.table_results import TableResults
from tuning.sweep.plots import BLUE, GREY

OFFSET = 0.12  # Of a row's height, so that equal figures do not hide each other.


def plot(results: TableResults) -> Figure:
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
