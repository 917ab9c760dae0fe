"""A sweep's figures."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tuning.sweep.plan import SweepPlan
from tuning.sweep.space import Dimension
from tuning.trials.trial import SearchPoint, format_value

BLUE, GREY = "#1f5fa8", "#8a94a0"
AXIS_NAMES = {"negatives.random": "random wrong endings for each true one"}
WIDE_RANGE = 16  # From least to greatest, for a logarithmic axis.


def plot_scores(dimension: Dimension, points: Sequence[SearchPoint], plan: SweepPlan) -> Figure:
    """Plot each trial's score by a dimension, with the mean and range for each listed option."""
    figure, axes = _new_figure()
    options = dimension.options
    is_number = all(type(option) in (int, float) for option in options)
    scores: dict[float, list[float]] = {}
    for point in points:
        value = point.values[dimension.name]
        scores.setdefault(value if is_number else options.index(value), []).extend(point.scores)
    xs = sorted(scores)
    dots = [(x, score) for x in xs for score in scores[x]]
    axes.plot(*zip(*dots, strict=True), "o", color=GREY, markersize=4, label="one trial")
    if is_number and min(options) > 0 and max(options) >= WIDE_RANGE * min(options):
        axes.set_xscale("log")
    if not dimension.is_range:
        means = [fmean(scores[x]) for x in xs]
        lows, highs = ([end(scores[x]) for x in xs] for end in (min, max))
        name = "mean and range" + (f" of {plan.seeds} seeds" if len(plan.dimensions) == 1 else "")
        axes.plot(xs, means, "s-" if is_number else "s", color=BLUE, label=name)
        axes.vlines(xs, lows, highs, color=BLUE, alpha=0.3, linewidth=6)
        labels = [_escape(format_value(option)) for option in options]
        axes.set_xticks(options if is_number else range(len(options)), labels)
        axes.minorticks_off()
        if sum(map(len, labels)) > 60:
            figure.autofmt_xdate()
        axes.legend(frameon=False)
    if "accuracy" in plan.metric:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel(_escape(AXIS_NAMES.get(dimension.name, dimension.name)))
    axes.set_ylabel(f"validation {plan.metric.replace('_', ' ')}")
    axes.grid(axis="y", alpha=0.3)
    return figure


def plot_importances(shares: Mapping[str, float], target: str, points: int) -> Figure:
    figure, axes = _new_figure()
    axes.barh([_escape(name) for name in shares], list(shares.values()), color=BLUE)
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel(f"share of the variance of\n{target} (fANOVA, {points} points)")
    return figure


def _new_figure() -> tuple[Figure, Axes]:
    figure = Figure((7, 4), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _escape(text: str) -> str:
    """Escape dollar signs, between which Matplotlib would read a formula."""
    return text.replace("$", r"\$")
