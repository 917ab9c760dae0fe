import math
import re
import sys

import matplotlib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modeling.metrics.intervals import Estimate
from pipelines.report import charts
from pipelines.report.blocks import (
    Axis,
    Bar,
    Bars,
    Card,
    CardLine,
    Grid,
    HeatMap,
    Histogram,
    LineChart,
    Point,
    Section,
    Series,
    Span,
    Table,
    Text,
    Tile,
    Tiles,
)
from pipelines.report.page import render_page
from tests.report.pages import Page

pytestmark = pytest.mark.filterwarnings("error")


def axes_of(chart):
    (axes,) = charts.DRAW[type(chart)](chart).axes
    return axes


def curve(*values, y=None):
    points = [Point(step, value) for step, value in enumerate(values)]
    return LineChart("", [Series("", points)], Axis(max_step=len(values)), y or Axis())


def page_of(*blocks):
    return Page(render_page("Title", {}, [Section("Section", blocks)]))


def everything(text):
    axis = Axis(text)
    blocks = [
        Text(text),
        Table([text, text], [[text, [Span(text), Span(text, "match")]]]),
        Tiles([Tile(text, text, text)]),
        Card([(text, text, [CardLine(text, text, 0.5, text)])]),
        LineChart(text, [Series(text, [Point(1, 1)])] * 2, axis, axis, (1, text)),
        Histogram(text, text, {text: [1], "other": [0]}),
        Bars(text, [Bar(text, 1, detail=text)], marker=(1, text)),
        HeatMap(text, [text], [text], [[1]]),
    ]
    return Page(render_page(text, {text: text}, [Section(text, [Grid(blocks)], text)]))


@pytest.fixture(scope="module")
def plain():
    return everything("plain")


@pytest.mark.parametrize(
    "text", ['"></svg><script>', "&lt; $x^$ {{1}}", "猫が寝た نامت", '#010101 id="a"']
)
def test_any_text_is_shown_as_it_is_and_never_becomes_markup(text, plain):
    page = everything(text)
    assert [tag for tag, _ in page.elements] == [tag for tag, _ in plain.elements]
    assert page.text == plain.text.replace("plain", text)
    assert page.is_inert


def test_bytes_that_are_no_text_do_not_keep_a_page_from_being_written():
    assert b"caf?" in page_of(Text("caf\udce9")).html.encode()


def test_a_heat_map_shortens_long_tokens_and_replaces_unprintable_characters():
    page = page_of(HeatMap("", ["a\0\n\x1b\udce9b"], ["猫" * 17], [[0]]))
    assert f"a{chr(0xFFFD) * 4}b {'猫' * 15}…" in page.text


def test_charts_take_every_colour_from_the_page_which_has_it_in_light_and_dark(plain):
    css, body = plain.html.split("</style>")
    assert not re.search(r"(fill|stroke): (?!var|none)", body)
    assert all("fill: var" in text["style"] for text in plain.all("text"))
    used = set(re.findall(r"var\((--\w+)\)", body))
    assert used >= {"--c0", "--c1", "--ink", "--soft", "--rule", "--axis"}
    assert {css.count(f"{name}:") for name in used} == {2}


def test_the_callers_matplotlib_settings_neither_matter_nor_change(plain):
    own = {"text.usetex": True, "lines.linewidth": 9, "font.size": 30}
    with matplotlib.rc_context(own):
        assert everything("plain").html == plain.html
        assert {key: matplotlib.rcParams[key] for key in own} == own


def test_a_curve_leaves_out_values_that_cannot_be_drawn():
    chart = curve(math.nan, 2, math.inf, sys.float_info.max, 3)
    assert axes_of(chart).lines[0].get_xydata().tolist() == [[1, 2], [4, 3]]
    assert "0 1 " in page_of(curve(math.nan)).text


def test_no_tick_is_above_100_percent():
    ticks = re.findall(r"([\d.]+)%", page_of(curve(1, 1, y=Axis(percent=True))).text)
    assert max(map(float, ticks)) == 100


def test_a_curve_of_zeros_has_no_negative_tick():
    assert page_of(curve(0, 0)).text.endswith("0 0.2 0.4 0.6 0.8 1")


def test_error_bars_are_drawn_and_widen_the_axis():
    axes = axes_of(LineChart("", [Series("", [Point(1, 0.5, 0.2, 0.9)])], Axis(), Axis()))
    assert axes.collections[0].get_segments()[0].tolist() == [[1, 0.2], [1, 0.9]]
    assert axes.get_ylim()[0] < 0.2 < 0.9 < axes.get_ylim()[1]


def test_a_histogram_shows_shares_and_puts_rare_long_ones_in_its_last_bin():
    axes = axes_of(Histogram("", "tokens", {"a": [0] * 25 + [2] * 74 + [900], "none": []}))
    heights = [bar.get_height() for bar in axes.patches]
    assert heights == pytest.approx([0.25, 0, 0.75, 0, 0, 0])
    assert axes.get_xlabel() == "tokens (the last bin is 2 or more)"


def test_a_heat_map_puts_each_weight_by_its_row_and_column():
    axes = axes_of(HeatMap("", ["r0", "r1"], ["c0", "c1", "c2"], [[0, 0, 0.8], [0.4, 0, 0]]))
    (cells,) = axes.collections
    assert cells.get_offsets().tolist() == [[2, 0], [0, 1]]
    assert cells.get_alpha().tolist() == [1, 0.5]
    places = {text.get_text(): text.get_position() for text in axes.texts}
    assert (round(places["c2"][0]), round(places["r1"][1])) == (2, 1)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.floats(0, 1), min_size=1), st.booleans())
def test_a_bar_charts_ticks_span_its_values(values, dots):
    ticks = charts.bar_ticks(Bars("", [Bar("", value) for value in values], dots))
    assert 0 <= ticks[0] <= min(values) + 1e-9 and max(values) - 1e-9 <= ticks[-1] <= 1 + 1e-9
    assert 2 <= len(ticks) <= 8 and (dots or ticks[0] == 0)


def test_bars_start_at_zero_and_dots_have_their_intervals():
    def styles(chart, *kinds):
        return [mark["style"] for mark in page_of(chart).all("i") if mark["class"] in kinds]

    assert styles(Bars("", [Bar("", 1), Bar("", 0.5)]), "bar") == ["width:100.00%", "width:50.00%"]
    dots = Bars("", [Bar("", 0.8, 0.6, 1)], dots=True, marker=(0.5, "chance"))
    marks = styles(dots, "marker", "error", "dot")
    assert marks == ["left:0.00%", "left:20.00%;width:80.00%", "left:60.00%"]


def test_a_table_writes_estimates_with_their_intervals():
    row = [Estimate(0.5, 0.4, 0.6), Estimate(1234.5, 2, 3e7, is_share=False)]
    assert "50.0% 40.0 to 60.0 1,234.50 2.00 to 3.00e+07" in page_of(Table(["", ""], [row])).text
