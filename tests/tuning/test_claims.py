"""How claims are judged, and how findings are written."""

import csv
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from markdown_it import MarkdownIt
from scipy import stats

from modeling.metrics import text
from modeling.metrics.bootstrap import bootstrap
from modeling.metrics.intervals import Estimate, mean_credit, with_reference
from modeling.metrics.paired import difference
from pipelines.data.sources import Sources
from pipelines.results import Dataset
from pipelines.tables import _escape_latex
from tuning.reproduce.claims import judge_claim
from tuning.reproduce.cloze_table import CLOZE
from tuning.reproduce.formats import write_files
from tuning.reproduce.layout import SPEED, Check, Claim, Column, Row, Table
from tuning.reproduce.plan import PlannedModel, ReproductionPlan
from tuning.reproduce.scores import ModelScores, _estimate_from_json, _estimate_to_json
from tuning.reproduce.statistics import gain_over_seeds, mean_over_seeds, ratio_over_seeds
from tuning.reproduce.table_results import TableResults

ITEMS = 1000
HOSTILE = "=1+1|*b* <i>x</i> [a](http://b.c) `d`\n# $x_1^2$ & 5% ~ \\input{/e}"


def right_on(count):
    return mean_credit(np.arange(ITEMS) < count)


def seeds(*counts, speeds=(), hardware="cpu", source="items.csv"):
    """A model whose seeds are right on so many of the first items."""
    data = {"test": Dataset(source, "digest", ITEMS)}
    return [
        ModelScores(
            "uri", "stories-only", data, [], {"test/accuracy": right_on(n)}, speed, hardware
        )
        for n, speed in zip(counts, speeds or [None] * len(counts), strict=True)
    ]


def verdict(checks, premises=(), mixed=False, **scores):
    return judge_claim(Claim("claim", "", checks, list(premises), mixed), scores, "test").verdict


@pytest.mark.parametrize(
    ("mine", "bounds", "expected"),
    [
        ((720, 721, 722), {"above": 0}, "holds"),  # The two models' own intervals overlap.
        ((680, 681, 682), {"above": 0}, "fails"),
        ((660, 720, 783), {"above": 0}, "unresolved"),  # The first's mean, from scattered seeds.
        ((720, 721, 722), {"above": 0.05}, "fails"),
        ((703, 701, 702), {"below": 0.02}, "holds"),
        ((716, 717, 718), {"below": 0.02}, "unresolved"),
        ((703, 701, 702), {"above": -0.01, "below": 0.01}, "holds"),
        ((650, 651, 652), {"above": -0.01, "below": 0.01}, "fails"),
    ],
)
def test_a_verdict_needs_the_whole_interval_on_one_side(mine, bounds, expected):
    check = Check("accuracy", "a", "b", **bounds)
    assert verdict([check], a=seeds(*mine), b=seeds(700, 701, 699)) == expected


def test_how_checks_make_a_claim():
    scores = {"base": seeds(700), "up": seeds(750), "down": seeds(650), "near": seeds(701)}
    up, down, near = (Check("accuracy", name, "base", above=0) for name in ("up", "down", "near"))
    lists = [up, up], [up, near], [down, near], [up, down, near], [down, down]
    plain, mixed = ([verdict(one, mixed=m, **scores) for one in lists] for m in (False, True))
    assert plain == ["holds", "unresolved", "fails", "fails", "fails"]
    assert mixed == ["fails", "unresolved", "unresolved", "holds", "fails"]
    assert [verdict([up], [one], **scores) for one in (up, down)] == ["holds", "unresolved"]
    assert [verdict([down], [one], **scores) for one in (up, near)] == ["fails", "unresolved"]
    assert verdict([up, down], [down], mixed=True, **scores) == "unresolved"
    assert verdict([Check("accuracy", "down", below=0.6)], **scores) == "fails"


def test_models_at_chance_settle_no_cloze_claim():
    scores = {row.model: seeds(480 + number) for number, row in enumerate(CLOZE.rows)}
    assert {judge_claim(claim, scores, "test").verdict for claim in CLOZE.claims} == {"unresolved"}


def test_what_cannot_be_compared_stays_unresolved():
    no_help = [Check("accuracy", "a", "b", below=0.02)]
    (other,) = seeds(500)
    other.estimates["test/accuracy"] = with_reference("other words", right_on(500))
    assert verdict(no_help, a=seeds(500), b=seeds(700)) == "holds"
    assert verdict(no_help, a=[other], b=seeds(700)) == "unresolved"
    assert verdict(no_help, b=seeds(700)) == "unresolved"
    assert verdict(no_help, a=seeds(0, 0), b=seeds(0, 0)) == "unresolved"


def test_speeds_compare_over_seeds_on_like_hardware():
    check, gru = [Check(SPEED, "a", "b", below=1.1)], seeds(1, 1, 1, speeds=(99, 100, 101))
    slow, quick = (seeds(1, 1, 1, speeds=(n, n + 1, n + 2)) for n in (90, 130))
    elsewhere = [replace(one, hardware="cuda") for one in slow]
    found = [verdict(check, a=one, b=gru) for one in (slow, quick, elsewhere, slow[:1])]
    assert found == ["holds", "fails", "unresolved", "unresolved"]


def test_one_seed_is_the_paired_test_and_seeds_alone_are_welchs():
    first, second = right_on(720), right_on(700)
    assert gain_over_seeds([first], [second]) == difference(first, second).gain
    mine, theirs = [3, 4, 6], [2, 2.1, 2.5, 2.2]
    welch = stats.ttest_ind(np.log(mine), np.log(theirs), equal_var=False).confidence_interval()
    found = ratio_over_seeds(mine, theirs)
    assert [found.low, found.high] == pytest.approx(np.exp(welch))


def test_seeds_are_no_further_items_and_a_baseline_stands_for_each():
    one, three = (mean_over_seeds([right_on(700)] * count) for count in (1, 3))
    assert (three.low, three.high) == pytest.approx((one.low, one.high), abs=0.005)
    gain = gain_over_seeds([right_on(710), right_on(730)], [right_on(700)])
    assert gain.value == pytest.approx(0.02)


@pytest.mark.parametrize("metric", text.SCORES)
def test_a_stored_score_can_still_be_resampled(metric):
    outputs = [list("abcdefg"[: 4 + row % 3]) for row in range(12)]
    statistics = text.strict_statistics(outputs, [[list("abcdexyz")]] * 12)
    score = bootstrap(statistics, range(12), text.SCORES[metric], False)
    restored = _estimate_from_json(
        f"test/{metric}", json.loads(json.dumps(_estimate_to_json(score)))
    )
    assert restored == score
    assert mean_over_seeds([restored] * 2) == Estimate(score.value, score.low, score.high, False)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    rows = [Row("a → b", "a", {"test/accuracy": 0.675}), Row("Other", "b")]
    claim = Claim("ahead", "It is ahead", [Check("accuracy", "a", "b", above=0)])
    columns = [Column(split, "accuracy", split, percent=True) for split in ("valid", "test")]
    table = Table("mine", "Mine", "cloze", columns, rows, [claim])
    models = dict.fromkeys("ab", PlannedModel("cloze", "cloze/gru", {}, 1))
    plan = ReproductionPlan(
        [table], "cpu", {"encoder.name": HOSTILE}, models, {"cloze": Sources("x")}
    )
    folder = tmp_path_factory.mktemp("tables")
    write_files(
        TableResults(table, plan, {"a": seeds(700, source=HOSTILE)}, {"b": HOSTILE}), folder
    )
    return folder


def test_markdown_has_our_figure_beside_theirs_and_users_text_as_text(written):
    tokens = MarkdownIt("commonmark").enable("table").parse((written / "mine.md").read_text())
    spans = [span for token in tokens for span in token.children or ()]
    assert {span.type for span in spans} == {"text"}
    cells = [span.content for span in spans]
    assert cells[5:13] == [
        *("a → b", "stories-only", "70.0 (67.1 to 72.8)", "67.5"),
        *("Other", "-", "failed", "-"),
    ]
    assert sum(" ".join(HOSTILE.split()) in cell for cell in cells) == 3


def test_latex_keeps_users_text_as_text(written):
    source = (written / "mine.tex").read_text()
    assert r"a $\rightarrow$ b & stories-only & 70.0 (67.1 to 72.8) & 67.5 \\" in source
    assert r"\caption{Mine, at the cpu budget}" in source
    assert _escape_latex("-1 (-2 to -0.5), t1-2") == "$-$1 ($-$2 to $-$0.5), t1-2"
    items = [line.removeprefix(r"\item") for line in source.splitlines() if "input" in line]
    unescaped = [re.sub(r"\\[&%$#_{}]|\\text\w+\{\}|\{[\[*]?\}", "", line) for line in items]
    assert len(items) == 3 and not set("".join(unescaped)) & set("\\&%$#_{}^~<>|[")


def test_csv_has_exact_numbers_and_no_formula(written):
    with (written / "mine.csv").open(newline="") as file:
        mine, failed = csv.DictReader(file)
    assert [float(mine[key]) for key in ("low", "published")] == [right_on(700).low, 0.675]
    assert mine["budget"] == "cpu"
    assert failed["value"] == "" and failed["note"] == f"failed: {HOSTILE}"
    with (written / "mine-claims.csv").open(newline="") as file:
        (check,) = csv.DictReader(file)
    assert (check["verdict"], check["note"]) == ("unresolved", "a training failed")
