import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling.metrics.intervals import Estimate
from pipelines.report.axes import Axis
from pipelines.report.blocks import Card, Grid, Line, Section, Span, Table, Text, Tile, Tiles
from pipelines.report.charts import Bar, Bars, HeatMap, Histogram, LineChart, Point, Series
from pipelines.report.page import render_page
from tests.report.pages import Page


def page_of(*blocks):
    return Page(render_page("Title", {}, [Section("Section", blocks)]))


def everything(text):
    axis = Axis(text)
    blocks = [
        Text(text),
        Table([text, text], [[text, [Span(text), Span(text, "match")]]]),
        Tiles([Tile(text, text, text)]),
        Card([(text, text, [Line(text, text, 0.5, text)])]),
        LineChart(text, [Series(text, [Point(1, 1)])] * 2, axis, axis, (1, text)),
        Histogram(text, [text], {text: [1], "other": [0]}, text),
        Bars(text, [Bar(text, 1, detail=text)], axis, marker=(1, text)),
        HeatMap(text, [text], [text], [[1]]),
    ]
    return Page(render_page(text, {text: text}, [Section(text, [Grid(blocks)], text)]))


@pytest.mark.parametrize(
    "text", ['"><script>', "</svg><b>", "&lt; $x^2$ {{1}}", "猫が寝た", "نامت القطة"]
)
def test_any_text_is_shown_as_it_is_and_never_becomes_markup(text):
    page, plain = everything(text), everything("plain")
    assert [tag for tag, _ in page.elements] == [tag for tag, _ in plain.elements]
    assert page.text == plain.text.replace("plain", text)
    assert page.is_inert


def test_bytes_that_are_no_text_do_not_keep_a_page_from_being_written():
    assert b"caf?" in everything("caf\udce9").html.encode()


@given(st.lists(st.floats(-1e12, 1e12).map(lambda x: round(x, 9)), min_size=1), st.booleans())
def test_an_axis_holds_its_values_between_a_few_distinct_ticks(values, whole):
    scale = Axis(whole=whole).fit(values)
    slack = 1e-6 * (scale.ticks[-1] - scale.ticks[0])
    assert scale.ticks[0] - slack <= min(values) <= max(values) <= scale.ticks[-1] + slack
    assert 2 <= len({label for _, label in scale.marks}) == len(scale.ticks) <= 8


def test_doubling_moves_a_point_equally_far_on_a_log_axis_and_error_bars_widen_the_other():
    points = [Point(x, 0.5, 0.2, 0.9) for x in (1, 2, 4, 8)]
    chart = LineChart("", [Series("", points)], Axis(log2=True), Axis(percent=True))
    page = page_of(chart)
    assert [float(dot["cx"]) for dot in page.all("circle")] == [0, 105.3, 210.7, 316]
    assert sum(path["class"] == "error" for path in page.all("path")) == 4
    assert "20% 40% 60% 80% 100% 1 2 4 8" in page.text


def test_points_that_cannot_be_drawn_are_left_out():
    points = [Point(1, math.nan), Point(2, math.inf), Point(0, 1), Point(4, 1)]
    page = page_of(LineChart("", [Series("", points), Series("none", [])], Axis(log2=True)))
    assert len(page.all("circle")) == 1
    assert "nan" not in page.html


def test_bars_start_at_zero_in_either_direction():
    page = page_of(Bars("", [Bar("up", 3), Bar("down", -1)]))
    styles = [bar["style"] for bar in page.all("i") if bar["class"] == "bar"]
    assert styles == ["left:25.00%;width:75.00%", "left:0.00%;width:25.00%"]


def test_a_table_writes_estimates_with_their_intervals():
    row = [Estimate(0.5, 0.4, 0.6), Estimate(1234.5, 2, 3e7, is_share=False)]
    assert "50.0% 40.0 to 60.0 1,234.50 2.00 to 3.00e+07" in page_of(Table(["", ""], [row])).text


def test_wide_letters_count_double_in_a_heat_maps_labels():
    assert HeatMap.shorten("猫" * 9) == "猫" * 7 + "…"
    assert HeatMap.shorten("a" * 16) == "a" * 16
    assert HeatMap.widest(["猫猫", "abc"]) == 4
