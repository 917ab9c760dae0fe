"""Draws chart blocks with matplotlib, as inline SVG that takes the page's colours and font."""

import io
import re
import warnings
from typing import Any, cast

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pipelines.report.blocks import Bars, Chart, HeatMap, Histogram, LineChart, clip

# Placeholders, which `to_svg` replaces with the variables of style.css, for light and dark pages.
VARIABLES = ("c0", "c1", "c2", "ink", "soft", "rule", "axis")
COLOURS = {name: f"#01010{number}" for number, name in enumerate(VARIABLES)}
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "report",
    "text.parse_math": False,
    "font.family": "DejaVu Sans",
    "font.size": 11.5,
    "axes.prop_cycle": f"cycler(color={[COLOURS[name] for name in VARIABLES[:3]]})",
    "axes.edgecolor": COLOURS["axis"],
    "grid.color": COLOURS["rule"],
} | dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), COLOURS["soft"])
MAX_MARKERS, MAX_BINS, MAX_LABEL_CHARACTERS = 40, 20, 16
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def to_svg(chart: Chart) -> str:
    """Return the chart as an `<svg>` element, whose `--width` is its natural width."""
    buffer = io.StringIO()
    with style.context(["default", STYLE]), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        DRAW[type(chart)](chart).savefig(
            buffer,
            format="svg",
            transparent=True,
            bbox_inches="tight" if isinstance(chart, HeatMap) else None,  # It draws twice.
            metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")),
        )
    svg = re.sub(r'(?s)^.*? width="(.*?)pt"', r'<svg style="--width:\1px"', buffer.getvalue())
    svg = re.sub(r'(?s)<style.*?</style>|(?<=<g) id=".*?"', "", svg)  # These are global in a page.
    return re.sub("<[^>]*>", lambda tag: _recolour(tag[0]), svg)


def bar_ticks(chart: Bars) -> list[float]:
    """Return round numbers that span the chart's values. Bars start at zero; dots need not."""
    values = [v for bar in chart.bars for v in (bar.value, bar.low, bar.high) if v is not None]
    values += ([chart.marker[0]] if chart.marker else []) + ([] if chart.dots else [0])
    low = min(*values, 0.99)
    return [float(tick) for tick in _locator().tick_values(low, max(*values, low + 0.01))]


def _recolour(tag: str) -> str:
    return re.sub(r"#01010(\d)", lambda colour: f"var(--{VARIABLES[int(colour[1])]})", tag)


def _line_chart(chart: LineChart) -> Figure:
    axes = _axes(380, chart.height, chart.x.label, chart.y.label)
    for series in chart.series:
        # Leaves out NaN and infinity, which MLflow stores as the largest float.
        points = [point for point in series.points if abs(point.y) < 1e300]
        x, y, low, high = np.array(points, float).reshape(-1, 4).T
        look: dict[str, Any] = {"marker": "o" if len(points) <= MAX_MARKERS else "", "ms": 4.5}
        if series.dashed:
            look = {"color": COLOURS["soft"], "linestyle": "--", "linewidth": 1}
        (line,) = axes.plot(x, y, label=series.name, **look)
        if np.isfinite(low).any():
            axes.vlines(x, low, high, line.get_color(), linewidth=1)
    if chart.marker:
        place, label = chart.marker
        axes.axvline(place, color=COLOURS["soft"], linestyle="--", linewidth=1)
        axes.text(place, 1.02, label, ha="center", transform=axes.get_xaxis_transform())
    if not axes.dataLim.intervaly.any():  # All values are zero.
        axes.set_ylim(-0.05, 1)
    if chart.x.max_step:
        axes.set_xlim(-0.03 * chart.x.max_step, 1.03 * chart.x.max_step)
    for axis, spec in ((axes.xaxis, chart.x), (axes.yaxis, chart.y)):
        axis.set_major_locator(_locator(integer=bool(spec.max_step)))
        axis.set_major_formatter(_percent if spec.percent else _number)
    return _with_legend(axes)


def _histogram(chart: Histogram) -> Figure:
    samples = [np.array(sample, int) for sample in chart.samples.values()]
    most = int(max(np.percentile(sample, 98) for sample in samples if len(sample)))
    width = most // MAX_BINS + 1
    edges = np.arange(0, most + width + 1, width) - 0.5
    label = chart.unit
    if np.concatenate(samples).max() > edges[-1]:  # A rare long one does not stretch the axis.
        label += f" (the last bin is {edges[-2] + 0.5:.0f} or more)"
    axes = _axes(chart.width, 220, label)
    weights = [np.ones(len(sample)) / max(len(sample), 1) for sample in samples]
    clipped = [sample.clip(max=most) for sample in samples]
    axes.hist(clipped, edges.tolist(), weights=weights, label=list(chart.samples))
    axes.set_xlim(edges[0], edges[-1])
    axes.xaxis.set_major_locator(MaxNLocator(10, steps=[1, 2, 5], integer=True, min_n_ticks=1))
    axes.yaxis.set(major_locator=_locator(), major_formatter=_percent)
    return _with_legend(axes)


def _heat_map(chart: HeatMap) -> Figure:
    height, width = len(chart.rows), len(chart.columns)
    cell = 22 if width <= 12 else 17
    figure = Figure(figsize=(width * cell / 72, height * cell / 72))
    axes = figure.add_axes((0, 0, 1, 1), xticks=[], yticks=[])
    axes.set(xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5))
    peak = np.max(chart.shares) or 1
    opacity = np.array(chart.shares) / peak
    rows, columns = np.nonzero(opacity >= 0.01)
    if len(rows):
        axes.scatter(columns, rows, (cell - 1) ** 2, marker="s", alpha=opacity[rows, columns], lw=0)

    def label(x: float, y: float, text: str, **placing: Any) -> None:
        text = clip(UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", text), MAX_LABEL_CHARACTERS)
        axes.text(x, y, text, color=COLOURS["ink"], rotation_mode="anchor", **placing)

    for row, token in enumerate(chart.rows):
        label(-0.8, row + 0.2, token, ha="right")
    for column, token in enumerate(chart.columns):
        label(column + 0.1, -0.75, token, rotation=60)
    axes.text(-0.5, height + 0.4, f"Full colour is {peak:.1%}")
    return figure


DRAW: dict[type, Any] = {LineChart: _line_chart, Histogram: _histogram, HeatMap: _heat_map}


def _axes(width: int, height: int, x_label: str, y_label: str = "") -> Axes:
    """Return gridded axes in a figure of so many pixels. A layout engine would double the time."""
    box = 60 / width, 38 / height, 1 - 76 / width, 1 - 62 / height
    axes = Figure(figsize=(width / 72, height / 72)).add_axes(box, axisbelow=True)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.spines[["left", "right", "top"]].set_visible(False)
    axes.tick_params(left=False)
    axes.grid(axis="y")
    return axes


def _with_legend(axes: Axes) -> Figure:
    if (count := len(axes.get_legend_handles_labels()[1])) > 1:
        spacing = {"handlelength": 1.2, "handletextpad": 0.5, "columnspacing": 1, "borderpad": 0}
        axes.legend(loc=(0, 1.04), ncols=count, frameon=False, **spacing)
    return cast(Figure, axes.figure)


def _locator(integer: bool = False) -> MaxNLocator:
    return MaxNLocator(6, steps=[1, 2, 5], integer=integer)


def _percent(share: float, _: float) -> str:
    return f"{round(100 * share, 9):zg}%" if 0 <= round(share, 9) <= 1 else ""


def _number(value: float, _: float) -> str:
    return f"{value / 1000:,g}k" if 10_000 <= value < 1e6 else f"{round(value, 12):z,g}"
