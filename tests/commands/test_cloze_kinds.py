"""The cloze presets beyond the report's: trained, registered, served, resumed and refused."""

import json
import shutil

import mlflow
import pytest
from mlflow.artifacts import load_text

from pipelines.data.readers import read_records
from pipelines.presets import bundled_presets
from pipelines.store.model_folder import load_model
from pipelines.store.registry import fetch_folder
from pipelines.tasks.cloze import diagnostics
from tests.backbones import NLI_LABELS, write_backbone
from tests.support import CPU, FIXTURES, REPORTS_PRESETS, model_weights, same_weights

V1 = FIXTURES / "v1"
ITEMS, LSTM = V1 / "items.jsonl", V1 / "models/t1-t2-attention"
VECTORS = [f"--encoder.name={V1}/encoder", "--model.hidden_size=4"]
FEW = ["--data=sample", "--stories.limit=24", "--items.valid_limit=12", f"--test={ITEMS}"]
TUNING = ["--backbone.frozen_layers=1", "--backbone.layers=null", "--training.precision=float32"]
PRESETS = {
    "cosine": ("zero-shot", VECTORS),
    "linear": ("cloze-labelled", VECTORS),
    "ending-only": ("cloze-labelled", []),
    "ranker": ("stories-only", [*VECTORS, "--training.epochs=2"]),
    "gru-antonym": ("stories-only", [*VECTORS, "--training.epochs=2"]),
    "gru-roemmele-mix": (
        "stories-only",
        [*VECTORS, "--training.epochs=2", f"--negatives.writer={LSTM}"],
    ),
    "next-model": ("stories-only", [f"--backbone.name={LSTM}"]),
    "language-model": ("zero-shot", ["--backbone.name={llama}", "--training.precision=float32"]),
    "language-model-tuned": ("stories-only", ["--backbone.name={llama}", *TUNING]),
    "best": ("stories-only", ["--backbone.name={nli}", *TUNING]),
    "cross-encoder": ("stories-only", ["--backbone.name={roberta}", *TUNING]),
    "cross-encoder-labelled": ("cloze-labelled", ["--backbone.name={roberta}", *TUNING]),
}
VARIANTS = ("ranker", "gru-antonym", "language-model-tuned", "cross-encoder-labelled")
VARIANT = pytest.mark.slow(reason="another preset of its family is among the quick tests")


@pytest.fixture(scope="module")
def backbones(tmp_path_factory):
    plain = {k: write_backbone(tmp_path_factory.mktemp(k), k) for k in ("roberta", "llama")}
    return plain | {"nli": write_backbone(tmp_path_factory.mktemp("nli"), "deberta-v2", NLI_LABELS)}


@pytest.fixture(scope="module")
def words(backbones):
    def of(name):
        return [f"--preset=cloze/{name}", *FEW, *(w.format(**backbones) for w in PRESETS[name][1])]

    return of


@pytest.fixture(scope="module")
def result_of(thenwhat, words):
    results = {}

    def train(name):
        if name not in results:
            results[name] = thenwhat("train", *words(name), f"--name={name}", "--json").json
        return results[name]

    return train


@pytest.mark.parametrize(
    "name",
    [
        "ranker",
        "best",
        pytest.param("gru-roemmele-mix", marks=VARIANT),
        pytest.param("cross-encoder", marks=VARIANT),
        pytest.param("language-model-tuned", marks=VARIANT),
    ],
)
def test_a_family_learns_from_every_step(thenwhat, words, name):
    few = ["--stories.limit=6", "--stories.every_step=true", "--name=steps", "--json"]
    result = thenwhat("train", *words(name), *few).json
    assert (result["items"]["train"], result["counts"]["train_stories"]) == (24, 6)
    assert result["labels"] == {"train": "every step"}


def test_no_preset_goes_untrained():
    elsewhere = {
        *REPORTS_PRESETS,
        "gru-skip-thought",
        "nli-small",
        "nli",
        "nli-large",
        "nli-multilingual",
    }
    bundled = {preset.name for preset in bundled_presets() if preset.task == "cloze"}
    assert bundled == {f"cloze/{name}" for name in PRESETS.keys() | elsewhere}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[VARIANT] * (name in VARIANTS)) for name in PRESETS]
)
def test_a_preset_is_registered_and_served_with_the_answers_that_it_was_scored_on(name, result_of):
    result = result_of(name)
    assert result["regime"] == PRESETS[name][0]
    assert "test/accuracy_swapped_context" in result["metrics"]
    assert "Does it read the story?" in load_text(f"runs:/{result['run_id']}/report.html")

    items = [json.loads(line) for line in ITEMS.read_text().splitlines()]
    requests = [{key: item[key] for key in ("context", "endings")} for item in items]
    served = mlflow.pyfunc.load_model(result["model_uri"]).predict(requests)
    served = served if isinstance(served, list) else served.to_dict("records")
    table = mlflow.load_table("test-samples.json", [result["run_id"]])
    assert [max(row["probabilities"]) for row in served] == pytest.approx(
        list(table["probability"]), abs=1e-3
    )


def test_a_slow_model_is_diagnosed_on_a_part_of_the_items_and_says_so(
    thenwhat, result_of, monkeypatch
):
    monkeypatch.setattr(diagnostics, "SLOW_MODEL_ITEMS", 2)
    model = result_of("language-model")["model_uri"]
    result = thenwhat("evaluate", "--model", model, "--data", ITEMS, "--json").json
    assert result["metrics"]["test/accuracy_swapped_context"] in (0, 0.5, 1)
    assert any("on 2 evenly spaced items of the 3 in test" in note for note in result["notes"])


def test_labelled_models_choose_on_items_that_they_do_not_train_on(result_of):
    with fetch_folder(result_of("linear")["model_uri"]) as folder:
        model = load_model(folder, CPU)
    assert (len(model.seen.trained_on), len(model.seen.chosen_on)) == (127, 12)
    assert not set(model.seen.trained_on.keys) & set(model.seen.chosen_on.keys)


def test_the_ending_only_model_is_the_same_with_any_story(result_of):
    metrics = result_of("ending-only")["metrics"]
    assert metrics["valid/accuracy"] == metrics["valid/accuracy_swapped_context"]


def test_a_model_that_learns_nothing_names_no_training_data(result_of, store):
    result = result_of("cosine")
    assert list(result["items"]) == ["valid", "test"]
    assert "not trained here" in store.get_model_version("cosine", "1").description


@pytest.mark.parametrize("name", ["next-model", "best"])
@pytest.mark.slow(reason="trains and registers a model of its own")
def test_a_registered_model_outlives_the_folder_that_it_stands_on(
    name, thenwhat, words, backbones, tmp_path, empty_cache
):
    source = shutil.copytree(LSTM if name == "next-model" else backbones["nli"], tmp_path / "a")
    result = thenwhat("train", *words(name), f"--backbone.name={source}", "--json").json
    shutil.rmtree(source)
    shutil.rmtree(empty_cache)
    again = thenwhat("evaluate", "--model", result["model_uri"], "--data", ITEMS, "--json").json
    assert again["metrics"]["test/accuracy"] == result["metrics"]["test/accuracy"]


@pytest.mark.parametrize("name", ["cross-encoder", "best"])
@pytest.mark.slow(reason="trains three times")
def test_a_stopped_fine_tuning_goes_on_to_the_same_weights(
    name, thenwhat, words, stop_after_a_checkpoint
):
    longer = ["--training.epochs=2", "--negatives.near=1", "--negatives.neighbours=3"]
    settings = [*words(name), *longer, "--model.dropout=0.1"]
    whole = thenwhat("train", *settings, "--json").json
    resumed = thenwhat("train", "--resume", stop_after_a_checkpoint(*settings), "--json").json
    assert same_weights(*(model_weights(run["model_uri"]) for run in (whole, resumed)))
    assert resumed["metrics"] == whole["metrics"]


def test_labels_can_follow_stories(thenwhat, result_of):
    start = result_of("best")["model_uri"]
    tiny_step = ["--training.learning_rate=1e-9", "--training.steps=1"]
    more = ["--data=sample", "--items.train=true", *tiny_step, "--json"]
    result = thenwhat("train", "--init-from", start, *more).json
    assert result["regime"] == "cloze-labelled"
    before, after = model_weights(start), model_weights(result["model_uri"])
    assert before and all((before[name] - after[name]).abs().max() < 1e-6 for name in before)
    assert "did not learn step by step" in (
        thenwhat("train", "--data=sample", "--init-from", result_of("linear")["model_uri"]).refusal
    )


def test_a_writer_that_was_saved_with_a_beam_still_samples(thenwhat, words, tmp_path):
    header = shutil.copytree(LSTM, tmp_path / "writer") / "config.json"
    content = json.loads(header.read_text())
    content["config"]["decoding"] |= {"beam_size": 3, "n_best": 2}
    header.write_text(json.dumps(content))
    settings = [*words("gru-roemmele-mix"), f"--negatives.writer={header.parent}"]
    counts = thenwhat("preprocess", *settings, "--json").json["counts"]
    assert counts["stories_without_lm_endings"] < 24


def test_a_pool_is_written_and_embedded_once(thenwhat, empty_cache):
    command = ["preprocess", "--preset=cloze/gru", *VECTORS, "--stories.limit=40", "--json"]
    thenwhat(*command)
    first, second = (thenwhat(*command, "--negatives.negated=1") for _ in range(2))
    assert "Writing the negated" in first.err
    assert "Writing" not in second.err
    assert first.json["counts"]["newly_embedded"] > second.json["counts"]["newly_embedded"] == 0


@pytest.mark.parametrize(
    ("name", "more", "message"),
    [
        ("cross-encoder", "--backbone.name={llama}", "must be an encoder"),
        ("best", "--backbone.name={roberta}", "must be an entailment model"),
        ("best", "--backbone.name=null", "needs a backbone.name"),
        ("best", "--backbone.frozen_layers=2", "must be below 2"),
        ("best", "--negatives.shifted=1", "cannot learn from negatives.shifted"),
        ("language-model", "--backbone.name={roberta}", "must be a causal language model"),
        ("linear", f"--valid={V1}/stories.jsonl", "learns from labelled cloze items"),
        ("ranker", "--model.kind=gru", "cannot learn from negatives.shared"),
        ("next-model", f"--backbone.name={V1}/models/recurrent", "no next-sentence model"),
        ("next-model", f"--backbone.name={V1}/models/most-common", "is a baseline"),
        ("next-model", "--backbone.name=models:/absent/latest", "--preset next/t1-t2"),
        ("gru-roemmele-mix", "--negatives.writer=null", "needs a next-sentence model"),
        ("gru-roemmele-mix", f"--negatives.writer={V1}/models/most-common", "writes events"),
    ],
)
def test_what_cannot_work_is_refused(thenwhat, words, backbones, name, more, message):
    assert message in thenwhat("train", *words(name), more.format(**backbones)).refusal


@pytest.mark.parametrize(
    "name", ["ending-only", "cosine", "cross-encoder", "language-model", "next-model"]
)
def test_a_stored_model_gives_the_answers_that_it_gave(name, empty_cache):
    stored = json.loads((FIXTURES / "v2/expected-kinds.json").read_text())[name]
    model = load_model(FIXTURES / "v2/models" / f"cloze-{name}", CPU)
    # Without the calibration, which flattens the answers of so poor a model.
    found = (model.logits(list(read_records(str(ITEMS)))) * model.temperature).softmax(1)
    assert found.tolist() == [pytest.approx(row, abs=1e-4) for row in stored]
