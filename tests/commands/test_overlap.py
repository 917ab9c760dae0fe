"""Scores leave out what a model has seen, and no order or repeat of the rows changes them."""

import pytest

from modeling.metrics.intervals import proportion
from pipelines.data.readers import read_records
from pipelines.data.sources import SAMPLE
from tests.support import FIXTURES, GRU, write_rows

STORIES, VALID, TEST = (
    list(read_records(str(SAMPLE / f"{name}.csv"))) for name in ("stories", "valid", "test")
)
FAST = [
    GRU,
    f"--encoder.name={FIXTURES}/v1/encoder",
    "--model.hidden_size=4",
    "--training.epochs=1",
]
WRITER = ["--preset=next/t1-t2", "--model.hidden_size=4", "--model.embedding_size=4"]


def row(item, **changes):
    return {"context": item.context, "endings": item.endings, "label": item.label} | changes


def item_of(story):
    """With one word added."""
    context = [f"{story.context[0][:-1]} today.", *story.context[1:]]
    return {"context": context, "endings": [story.ending, "It snowed."], "label": 1}


@pytest.fixture(scope="module")
def models(thenwhat):
    command = ["train", *FAST, "--name=overlap", "--json", "--seed"]
    return [thenwhat(*command, seed).json["model_uri"] for seed in (0, 1)]


@pytest.fixture
def evaluate(thenwhat, models, tmp_path):
    def run(rows, *words):
        data = write_rows(tmp_path / "items.jsonl", rows)
        return thenwhat("evaluate", "--model", models[0], "--data", data, "--json", *words)

    return run


def test_near_copies_of_the_test_stories_are_left_out_of_training(thenwhat, tmp_path):
    copies = [{"context": item_of(item)["context"], "ending": item.ending} for item in TEST]
    data = ["--data", SAMPLE / "stories.csv", "--data", write_rows(tmp_path / "more.jsonl", copies)]
    result = thenwhat("preprocess", *FAST, *data, "--valid=sample", "--test=sample", "--json").json
    assert result["items"] == {"train": 310, "valid": 150, "test": 80}
    assert result["left_out"]["stories_also_in_test"] == [
        f"more.jsonl, row {number}" for number in range(1, 81)
    ]


def test_a_seen_item_is_left_out_and_named_by_every_command(thenwhat, models, evaluate, tmp_path):
    clean = evaluate([row(item) for item in TEST]).json
    mixed = evaluate([*map(row, TEST[:9]), item_of(STORIES[0]), *map(row, TEST[9:])]).json
    assert mixed["metrics"] == clean["metrics"]
    data = ["--data", tmp_path / "items.jsonl", "--json"]
    compared = thenwhat("compare", "--models", *models, *data).json
    promoted = thenwhat("promote", "--model", models[0], "--force", *data).json
    assert compared["items"] == promoted["items"] == 80
    for result, split in ((mixed, "test"), (compared, "test"), (promoted, "valid")):
        assert result["left_out"] == {f"{split}_items_trained_on": ["items.jsonl, row 10"]}
        assert any("items.jsonl, row 10" in note for note in result["notes"])
    assert promoted["models"][0]["metrics"]["valid/accuracy"] == clean["metrics"]["test/accuracy"]


def test_what_one_model_has_seen_is_left_out_for_all(thenwhat, models, tmp_path):
    rows = [*map(row, TEST), *map(item_of, STORIES[:50])]
    other, data = FIXTURES / "v2/models/recurrent", write_rows(tmp_path / "items.jsonl", rows)
    result = thenwhat("compare", "--models", other, models[0], "--data", data, "--json").json
    assert (result["items"], result["counts"]["test_items_trained_on"]) == (80, 50)


def test_too_few_unseen_items_are_refused_unless_the_seen_are_wanted(evaluate):
    rows = [*map(item_of, STORIES[:60]), *map(row, TEST[:29])]
    assert "60 of the 89 items" in evaluate(rows).refusal
    result = evaluate(rows, "--score-seen").json
    assert (result["items"], result["labels"]) == ({"test": 89}, {"test": "copies in training"})


def test_the_items_that_chose_a_model_give_no_test_score(evaluate):
    assert evaluate([row(item) for item in VALID]).json["items"] == {"valid": 150}
    assert evaluate([row(item) for item in VALID + TEST]).json["items"] == {"test": 80}


@pytest.mark.slow(reason="trains and registers a model of its own")
def test_a_continued_model_is_scored_only_on_what_its_start_has_not_seen(
    thenwhat, models, tmp_path
):
    test = write_rows(tmp_path / "test.jsonl", [*map(row, TEST), *map(item_of, STORIES[:5])])
    data = [f"--data={FIXTURES}/v1/stories.jsonl", "--valid=sample", "--test", test]
    result = thenwhat("train", "--init-from", models[0], *data, "--name=further", "--json").json
    assert (result["items"]["test"], result["counts"]["test_items_trained_on"]) == (80, 5)


def test_one_file_cannot_both_choose_and_test(thenwhat):
    data = ["--data=sample", "--valid", SAMPLE / "test.csv", "--test", SAMPLE / "test.csv"]
    assert "too few" in thenwhat("train", *FAST, *data).refusal


@pytest.mark.slow(reason="trains and registers a model of its own")
def test_stories_are_found_in_the_plain_text_that_a_writer_learnt_from(thenwhat, tmp_path):
    lines = [" ".join([*item.context, item.ending]) for item in (*TEST[:10], *STORIES[:20])]
    (text := tmp_path / "stories.txt").write_text("\n".join(lines))
    valid = f"--valid={FIXTURES}/v1/stories.jsonl"
    command = ["train", *WRITER, "--training.steps=1", "--data", text, valid, "--json"]
    assert "--corpus.documents line" in thenwhat(*command).refusal
    by_line = thenwhat("preprocess", *command[1:], "--corpus.documents=line").json
    assert by_line["items"]["train"] == 30 * 4
    writer = thenwhat(*command, "--corpus.documents=file", "--name=plain-text").json["model_uri"]
    chooser = ["--preset=cloze/next-model", "--backbone.name", writer]
    result = thenwhat("preprocess", *chooser, "--json").json
    assert (result["items"]["test"], result["counts"]["test_items_trained_on"]) == (70, 10)


@pytest.mark.parametrize("label", [1, 2])
def test_equal_endings_share_the_credit(evaluate, label):
    rows = [row(item, endings=[item.ending] * 2, label=label) for item in TEST[:10]]
    assert evaluate(rows).json["metrics"]["test/accuracy"] == 0.5


@pytest.mark.slow(reason="evaluates six times")
def test_repeats_of_ten_items_have_the_intervals_of_ten(thenwhat, models, evaluate, tmp_path):
    def both(rows):
        metrics = evaluate(rows).json["metrics"]
        words = "compare", "--models", *models, "--data", tmp_path / "items.jsonl", "--json"
        return metrics, thenwhat(*words).json["differences"]

    ten = [row(item) for item in TEST[:10]]
    (once, gain), (repeated, repeated_gain) = both(ten), both(ten * 30)
    assert repeated["test/accuracy_low"] == proportion(10 * once["test/accuracy"], 10).low
    assert repeated_gain == gain


def test_each_file_has_its_score_beside_the_pooled_one(thenwhat, models, evaluate, tmp_path):
    alone = evaluate([row(item) for item in TEST[:50]]).json["metrics"]["test/accuracy"]
    write_rows(tmp_path / "set-a.jsonl", [row(item) for item in TEST[:50]])
    write_rows(tmp_path / "set-b.jsonl", [row(i, endings=[i.ending] * 2) for i in TEST[50:]])
    command = ["evaluate", "--model", models[0], "--data", tmp_path / "set-*.jsonl"]
    files = thenwhat(*command, "--json").json["files"]["test"]
    assert [(file["file"], file["items"], file["value"]) for file in files] == [
        ("set-a.jsonl", 50, alone),
        ("set-b.jsonl", 30, 0.5),
    ]
    assert "set-b.jsonl: accuracy 50.0%" in thenwhat(*command).out


@pytest.mark.slow(reason="trains and registers a model of its own")
def test_a_writer_has_each_files_score_too(thenwhat, tmp_path):
    for name, texts in {"a": [["It rained all day."] * 2], "b": [TEST[0].context]}.items():
        write_rows(tmp_path / f"{name}.jsonl", [{"text": " ".join(text)} for text in texts])
    data = ["--data=sample", "--test", tmp_path / "*.jsonl"]
    result = thenwhat("train", "--preset=next/t1-t1", *data, "--name=copy", "--json").json
    found = {file["file"]: round(file["value"]) for file in result["files"]["test"]}
    assert found == {"a.jsonl": 100, "b.jsonl": 0}
