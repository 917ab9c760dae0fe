import os
import subprocess
import sys
from pathlib import Path

import mlflow
import pytest
import torch
from mlflow.artifacts import load_text
from mlflow.entities import Metric

from modeling.encoders.pretrained import PretrainedEncoder
from pipelines.data.records import ClozeItem
from pipelines.data.sources import SAMPLE
from pipelines.report.curves import MAX_POINTS, curve_sections
from pipelines.results import DataSummary, Result
from pipelines.tasks.cloze import published, scoring
from pipelines.tasks.cloze.items import LabelledItems
from pipelines.tasks.cloze.report import _verdict
from pipelines.tasks.cloze.scoring import SwapLogits
from pipelines.tasks.next.families.lstm import LstmModel
from tests.report.pages import Page
from tests.support import FIXTURES, ROOT, write_rows

MODELS = FIXTURES / "v1" / "models"
TREES = FIXTURES / "v1" / "trees.conllu"
ODD = ["<script>alert(1)</script> ran.", 'It cost $5 & "$6".', "猫が寝た。", "نامت القطة."]


def report_of(result):
    page = Page(load_text(f"runs:/{result['run_id']}/report.html"))
    assert page.is_inert
    return page


@pytest.fixture
def evaluate(thenwhat, monkeypatch):
    monkeypatch.chdir(FIXTURES / "v1")  # Its models name their encoder by a relative path.
    return lambda model, data, *flags: (
        thenwhat("evaluate", "--model", model, "--data", data, *flags, "--json").json
    )


@pytest.fixture
def as_published(monkeypatch):
    """Lets a part of the sample stand in for a Story Cloze set, which cannot be redistributed."""

    def pretend(name, which):
        digest = LabelledItems.read(str(SAMPLE / name), "test").dataset.digest
        monkeypatch.setitem(published.STORY_CLOZE_2016, digest, which)
        return SAMPLE / name

    return pretend


def test_training_reports_both_scores_and_looks_only_into_validation(store, trained):
    text, metrics = report_of(trained).text, trained["metrics"]
    for split in ("valid", "test"):
        value, low, high = (
            100 * metrics[f"{split}/accuracy{end}"] for end in ("", "_low", "_high")
        )
        assert f"accuracy {value:.1f}% {low:.1f} to {high:.1f}" in text
    assert f"Another story {metrics['valid/accuracy_swapped_context']:.1%}" in text
    assert f"No story {metrics['valid/accuracy_without_context']:.1%}" in text
    assert store.get_run(trained["run_id"]).data.metrics.items() >= metrics.items()
    for expected in (*trained["notes"], "Not comparable", "Training loss", "kept", "Uncalibrated"):
        assert expected in text
    assert "Jendele" not in text
    for split, is_quoted in (("valid", True), ("test", False)):
        items = LabelledItems.read("sample", split).items
        assert any(item.context[0] in text for item in items) == is_quoted


def test_the_mistakes_shown_are_the_tables_most_confident_ones(trained):
    table = mlflow.load_table("valid-samples.json", run_ids=[trained["run_id"]])
    assert table["correct"].mean() == pytest.approx(trained["metrics"]["valid/accuracy"])
    wrong = table[~table["correct"]].sort_values("probability", ascending=False)
    shown = report_of(trained).text.partition("Most confident mistakes")[2]
    assert f"Wrong on {len(wrong)} of 150" in shown
    listed = wrong[[f"Item {number} " in shown for number in wrong["item"]]]
    assert list(listed["probability"]) == list(wrong["probability"][:6])
    assert len(listed) == 6
    assert all(f"{ending} chosen" in shown for ending in listed["prediction"])


def test_published_figures_are_those_of_the_same_set_and_regime(evaluate, as_published):
    text = report_of(evaluate(MODELS / "tcnn", as_published("test.csv", "test"))).text
    assert "GRU Jendele et al. 67.5%" in text
    assert "GPT-1" not in text
    assert "Learning curves" not in text
    text = report_of(evaluate(MODELS / "tcnn", as_published("test.csv", "validation"))).text
    assert "GRU Jendele et al. 70.3%" in text


@pytest.mark.parametrize(
    ("name", "flags", "reason"),
    [
        ("test.csv", [], "not the whole 2016 Story Cloze"),
        ("stories.csv", ["--score-seen"], "these items have sampled endings"),
        ("valid.csv", [], "helped to choose the model"),
        ("valid.csv", ["--score-seen"], "these items have copies in validation"),
    ],
)
def test_other_data_is_not_set_beside_them(evaluate, trained, as_published, name, flags, reason):
    as_published("valid.csv", "test")
    text = report_of(evaluate(trained["model_uri"], SAMPLE / name, *flags)).text
    assert reason in text.partition("Not comparable with published figures")[2]
    assert "Jendele" not in text


@pytest.mark.realdata
def test_the_real_sets_are_recognised():
    if not (folder := os.environ.get("THENWHAT_REAL_DATA")):
        pytest.skip("THENWHAT_REAL_DATA names no folder")
    for name, which in (("val", "validation"), ("test", "test")):
        path = next(Path(folder).rglob(f"cloze_test_{name}__spring2016.csv"))
        digest = LabelledItems.read(str(path), "test").dataset.digest
        assert published.STORY_CLOZE_2016[digest] == which


@pytest.mark.parametrize(
    ("model", "heading"), [("attention", "Attention over"), ("tcnn", "has no attention")]
)
def test_any_text_and_shape_of_item_is_shown_and_embedded_once(
    evaluate, tmp_path, monkeypatch, empty_cache, model, heading
):
    embedded = []

    def encode(encoder, sentences, real=PretrainedEncoder.encode):
        embedded.extend(sentences)
        return real(encoder, sentences)

    monkeypatch.setattr(PretrainedEncoder, "encode", encode)
    long = [f"Day {number} passed." for number in range(20)]
    rows = [
        {"id": "<i>", "context": ODD, "endings": ["Yes.", "No."], "label": 1},
        {"id": "long", "context": long, "endings": list("ABCDEFG"), "label": 7},
    ]
    text = report_of(evaluate(MODELS / model, write_rows(tmp_path / "odd.jsonl", rows))).text
    for expected in (*ODD, "<i>", "(12 before these)", heading, "Too few items to tell"):
        assert expected in text
    assert len(embedded) == len(set(embedded)) == 33


@pytest.mark.parametrize(
    ("right", "right_when_swapped", "verdict"),
    [
        (80, 50, "Yes. Its own story is worth +30.0 points"),
        (80, 79, "These items do not show it."),
        (52, 40, "It does no better than chance."),
    ],
)
def test_a_model_reads_the_story_only_if_it_beats_both_chance_and_the_swap(
    right, right_when_swapped, verdict
):
    def logits(hits):
        return torch.tensor([[1.0, 0]] * hits + [[0, 1]] * (100 - hits))

    items = [ClozeItem((str(number),), ("b", "c"), 1) for number in range(100)]
    swap = SwapLogits(items, logits(right), logits(right_when_swapped))
    assert _verdict(swap, chance=0.5).text.startswith(verdict)


def test_one_item_has_no_other_story_to_swap_with(evaluate, tmp_path):
    row = {"context": ["It rained."], "endings": ["Yes.", "No."], "label": 1}
    result = evaluate(MODELS / "recurrent", write_rows(tmp_path / "one.jsonl", [row]))
    assert "test/accuracy_without_context" in result["metrics"]
    assert "test/accuracy_swapped_context" not in result["metrics"]
    assert "Another story" not in report_of(result).text


def test_the_table_is_bounded_and_the_report_says_so(evaluate, monkeypatch):
    monkeypatch.setattr(scoring, "MAX_SAMPLES", 4)
    result = evaluate(MODELS / "tcnn", "sample")
    table = mlflow.load_table("test-samples.json", run_ids=[result["run_id"]])
    assert list(table["item"]) == [1, 21, 41, 61]
    assert "holds 4, evenly spaced, of the 80 predictions" in report_of(result).text


def test_a_text_model_shows_its_predictions_and_attention_from_one_decoding(
    evaluate, tmp_path, monkeypatch
):
    decoded = []

    def run_stage(model, stage, contexts, *settings, real=LstmModel.run_stage):
        decoded.extend(contexts)
        return real(model, stage, contexts, *settings)

    monkeypatch.setattr(LstmModel, "run_stage", run_stage)
    data = write_rows(tmp_path / "odd.jsonl", [{"text": "\n\n".join(ODD)}])
    result = evaluate(MODELS / "t1-t2-attention", data)
    page, table = report_of(result), mlflow.load_table("test-samples.json", [result["run_id"]])
    assert len(decoded) == len(table) == result["items"]["test"] > 0
    for row in table.itertuples():
        assert f"{row.context} {row.target} {row.prediction[:100]}" in page.text
    assert all(sentence[:-1] in page.text for sentence in ODD[1:])
    assert "t1 → t2 with attention" in page.text
    assert "4.68" in page.text
    assert "Full colour is" in page.text.partition("Attention")[2]


def test_the_sample_is_not_set_beside_the_paper(evaluate):
    text = report_of(evaluate(MODELS / "t1-t2-attention", "sample")).text
    assert "Not comparable" in text
    assert "Pichotta" not in text


def test_a_baseline_of_events_has_its_papers_row_and_no_curves_or_attention(evaluate):
    text = report_of(evaluate(MODELS / "most-common", TREES, "--score-seen")).text
    for expected in ("most common event (Table 2)", "26.5%", "Predicted first events: 1 distinct"):
        assert expected in text
    assert "Attention" not in text


def test_two_networks_have_curves_each_and_the_first_its_attention(thenwhat):
    small = ["--model.hidden_size=8", "--model.embedding_size=8", "--training.steps=2"]
    data = [f"--data={FIXTURES}/trees.conllu", f"--valid={TREES}"]
    result = thenwhat("train", "--preset=next/e1-e2-t2-attention", *small, *data, "--json").json
    text = report_of(result).text
    assert text.index("loss, events network") < text.index("Validation strict BLEU, text network")
    assert "a token that the events network wrote" in text
    assert "</e>" in text


def test_a_resumed_runs_curve_starts_in_the_stopped_run_and_a_long_one_is_averaged(store):
    stopped = store.create_run("0").info.run_id
    resumed = store.create_run("0", tags={"resumed_from": stopped}).info.run_id
    half = MAX_POINTS
    for run, steps, loss in ((stopped, range(half + 9), 2), (resumed, range(half, 2 * half), 1)):
        store.log_batch(run, [Metric("train/loss", loss, step, step) for step in steps])
        store.set_terminated(run)
    (section,) = curve_sections(resumed, Result(DataSummary(), tags={"checkpoint": "step-300"}))
    (chart,) = section.blocks[0].blocks
    assert [point.y for point in chart.series[0].points] == [2] * (half // 2) + [1] * (half // 2)
    assert chart.marker == (300, "kept")


def test_nothing_that_draws_is_imported_until_a_report_is_made():
    code = (
        "import sys, pipelines.store.model_folder, pipelines.report.page, pipelines.task as task;"
        "[task.find_task(name) for name in task.TASKS]; print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert "pipelines.tasks.cloze.report" in modules
    assert not {"pipelines.report.run", "jinja2", "matplotlib"} & set(modules)
