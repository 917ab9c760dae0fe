import csv
import json
import shutil
from pathlib import Path

import pytest

from pipelines.data import requests
from pipelines.data.sources import SAMPLE
from tests.support import FIXTURES, SMALL_ENCODER, write_rows

V1 = FIXTURES / "v1"
ITEMS = [
    {"id": "short", "context": ["Tom was thirsty."], "endings": ["He drank.", "null"]},
    {
        "id": "long",
        "context": [f"Day {n} went by." for n in range(12)],
        "endings": ["NA", "Ça va."],
    },
    {"id": "wide", "context": ["Eva ran.", "She led."], "endings": [f"No. {n}." for n in range(9)]},
]


@pytest.fixture
def model(trained):
    return ["--model", trained["model_uri"]]


def test_evaluate_repeats_the_runs_test_score_in_a_run_of_its_own(thenwhat, store, trained):
    store.set_registered_model_alias("trained", "champion", "1")
    data = SAMPLE / "test.csv"
    result = thenwhat("evaluate", "--model=models:/trained@champion", "--data", data, "--json").json
    assert result["metrics"] == {k: v for k, v in trained["metrics"].items() if "test/" in k}
    assert result["notes"] == []
    run = store.get_run(result["run_id"])
    assert (run.info.status, run.data.tags["regime"]) == ("FINISHED", "stories-only")
    assert run.data.metrics["test/accuracy"] == result["metrics"]["test/accuracy"]


def test_predicted_labels_give_the_test_accuracy(thenwhat, trained, model, tmp_path):
    output = tmp_path / "labels.txt"
    thenwhat(
        "predict", *model, "--input", SAMPLE / "test.csv", "--format=labels", "--output", output
    )
    with (SAMPLE / "test.csv").open() as file:
        gold = [row["AnswerRightEnding"] for row in csv.DictReader(file)]
    hits = [a == b for a, b in zip(output.read_text().splitlines(), gold, strict=True)]
    assert sum(hits) / 80 == trained["metrics"]["test/accuracy"]


def test_any_number_of_sentences_and_endings_in_input_order(thenwhat, model, tmp_path, monkeypatch):
    monkeypatch.setattr(requests, "CHUNK_ITEMS", 2)
    rows = thenwhat("predict", *model, "--input", write_rows(tmp_path / "in.jsonl", ITEMS)).rows
    assert [row["id"] for row in rows] == ["short", "long", "wide"]
    for row, item in zip(rows, ITEMS, strict=True):
        flags = [f"--context={s}" for s in item["context"]] + [
            f"--ending={s}" for s in item["endings"]
        ]
        alone = thenwhat("predict", *model, *flags).json
        assert row["probabilities"] == pytest.approx(alone["probabilities"], abs=1e-5)
        assert sum(row["probabilities"]) == pytest.approx(1)
        assert row["probabilities"][row["choice"] - 1] == max(row["probabilities"])
        assert row["ending"] == item["endings"][row["choice"] - 1]


def test_a_context_in_one_piece_is_split_into_sentences(thenwhat, model):
    command = ["predict", *model, "--ending", json.dumps(["She won.", "It sank."])]
    whole = thenwhat(*command, "--context", "Eva ran. She led.").json
    assert whole == thenwhat(*command, "--context", "Eva ran.", "--context", "She led.").json


def test_a_bad_row_leaves_an_earlier_output_as_it_was(thenwhat, model, tmp_path, monkeypatch):
    monkeypatch.setattr(requests, "CHUNK_ITEMS", 1)
    source = write_rows(tmp_path / "in.jsonl", [ITEMS[0], ITEMS[0] | {"endings": ["One.", ""]}])
    (output := tmp_path / "out.jsonl").write_text("earlier")
    command = ["predict", *model, "--input", source, "--output", output, "--overwrite"]
    assert "in.jsonl, row 2" in thenwhat(*command).refusal
    assert output.read_text() == "earlier"
    assert {path.name for path in tmp_path.iterdir()} == {"in.jsonl", "out.jsonl"}


def test_predict_replaces_its_own_answers_and_no_input(thenwhat, tmp_path):
    folder = shutil.copytree(V1 / "models" / "recurrent", tmp_path / "model")
    (data := tmp_path / "data").mkdir()
    first, second = (Path(write_rows(data / f"{name}.jsonl", ITEMS)) for name in "ab")
    command = ["predict", "--model", folder, "--input", first, "--input", data, "--output"]
    for taken in (second, folder / "config.json"):
        before = taken.read_bytes()
        assert "is an input of this command" in thenwhat(*command, taken).refusal
        assert taken.read_bytes() == before
    output = tmp_path / "out.jsonl"
    assert thenwhat(*command, output).code == 0
    output.chmod(0o600)
    assert thenwhat(*command, output).code == thenwhat(*command, second, "--overwrite").code == 0
    assert second.read_text() == output.read_text() and output.stat().st_mode & 0o777 == 0o600
    assert (
        "does not hold the output" in thenwhat("events", "--text=Hi.", "--output", output).refusal
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "give either --input"),
        (["--context", "Eva ran."], "give 1 to 100 endings"),
        (["--ending", "A.", "--ending", "B."], "the context needs 1 to 100 sentences"),
        (["--context", "a" * 1001, "--ending", "A.", "--ending", "B."], "over the limit"),
        (["--context", "Eva ran.", "--ending", "A.", "--ending", "caf\udce9"], "half a character"),
        (
            ["--input", "sample", "--decoding.beam_size", "2"],
            "takes columns.*, corpus.*, encoder.int8",
        ),
        (["--input", SAMPLE / "stories.csv"], "holds whole stories"),
        (["--input", "sample", "--format", "xml"], "use one of jsonl, json, csv, tsv, labels"),
        (["--input", "sample", "--output", "absent/out.txt"], "there is no folder"),
        (["--input", "sample", "--output", "mlflow.db"], "does not hold answers from `predict`"),
        (["--input", "sample", "--model", "models:/trained/99"], "cannot load models:/trained/99"),
        (["--input", "sample", "--model", "models:/trained@nobody"], "cannot load"),
        (["--input", "sample", "--model", "trained"], "give a model folder, a URI"),
        (["--input", "sample", "--model", SAMPLE], "is not a model folder"),
    ],
)
def test_a_mistake_in_predict_gets_one_message(thenwhat, model, words, message):
    assert message in thenwhat("predict", *model, *words).refusal


def test_a_wrong_store_is_named_and_not_created(thenwhat, model, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/other.db")
    assert "there is no MLflow store" in thenwhat("evaluate", *model).refusal
    assert not list(tmp_path.iterdir())
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "nonsense://x")
    assert "check MLFLOW_TRACKING_URI" in thenwhat("evaluate", *model).refusal


def test_int8_can_be_turned_on_after_training_and_is_kept_from_training(thenwhat, trained):
    def shares(model, *words):
        rows = thenwhat("predict", "--model", model["model_uri"], "--input=sample", *words).rows
        return [row["probabilities"][0] for row in rows]

    exact, quick = (shares(trained, f"--encoder.int8={on}") for on in ("false", "true"))
    assert quick != exact and quick == pytest.approx(exact, abs=0.05)
    cosine = ["--preset=cloze/cosine", f"--encoder.name={SMALL_ENCODER}", "--items.valid_limit=9"]
    model = thenwhat("train", *cosine, "--encoder.int8=true", "--json").json
    assert shares(model) == shares(model, "--encoder.int8=true")
    assert shares(model) != shares(model, "--encoder.int8=false")
