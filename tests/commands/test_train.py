import json
import shlex
import shutil
from pathlib import Path

import pytest
import torch
from mlflow.artifacts import download_artifacts

from pipelines.data.readers import read_records
from pipelines.data.sources import SAMPLE
from pipelines.tasks.cloze.keys import story_keys
from tests.support import (
    FIXTURES,
    QUICK,
    REPORTS_PRESETS,
    SMALL_ENCODER,
    TINY,
    model_weights,
    same_weights,
)


def test_a_run_records_how_it_was_made_and_how_it_did(store, trained):
    run = store.get_run(trained["run_id"])
    assert (run.info.status, run.info.run_name) == ("FINISHED", "train gru")
    assert trained["model_uri"] == "models:/trained/1"
    assert trained["items"] == {"train": 310, "valid": 150, "test": 80}
    assert run.data.tags["regime"] == trained["regime"] == "stories-only"
    assert run.data.params["config.seed"] == "3"
    assert run.data.params["config.training.learning_rate"] == "0.001"
    assert f"{SMALL_ENCODER}@" in run.data.params["config.encoder.name"]
    datasets = {i.tags[0].value: i.dataset.digest for i in run.inputs.dataset_inputs}
    assert datasets.keys() == {"train", "valid", "test"} and len(set(datasets.values())) == 3

    metrics = run.data.metrics
    assert metrics.items() >= trained["metrics"].items()
    assert metrics["test/accuracy_low"] < metrics["test/accuracy"] < metrics["test/accuracy_high"]
    assert metrics["train/examples_per_second"] > 0
    assert metrics["system/peak_memory_megabytes"] > 100
    curve = store.get_metric_history(run.info.run_id, "valid/curve/accuracy")
    assert [point.step for point in curve] == [4, 8, 12, 16]
    assert metrics["valid/accuracy"] == max(point.value for point in curve)
    assert len(store.get_metric_history(run.info.run_id, "test/accuracy")) == 1
    assert store.get_model_version("trained", "1").run_id == run.info.run_id


def test_the_best_three_checkpoints_are_models_and_the_best_is_registered(store, trained):
    kept = [file.path for file in store.list_artifacts(trained["run_id"], "checkpoints")]
    best = f"checkpoints/{trained['tags']['checkpoint']}"
    registered = model_weights(trained["model_uri"])
    assert len(kept) == 3
    for path in kept:
        weights = model_weights(f"runs:/{trained['run_id']}/{path}")
        assert same_weights(weights, registered) == (path == best)


def test_the_logged_configuration_is_a_preset_that_gives_the_same_model(thenwhat, trained):
    preset = download_artifacts(f"runs:/{trained['run_id']}/config.yaml")
    again = thenwhat("train", "--preset", preset, "--json").json
    assert again["counts"]["newly_embedded"] == 0
    assert again["metrics"] == trained["metrics"]
    assert same_weights(model_weights(again["model_uri"]), model_weights(trained["model_uri"]))


@pytest.mark.parametrize("preset", [f"cloze/{name}" for name in REPORTS_PRESETS])
def test_each_preset_trains_a_model_that_predicts_as_it_was_scored(thenwhat, preset):
    sizes = ["--model.filters=4", "--model.dense_size=4", "--negatives.shift_items=1"]
    result = thenwhat("train", *TINY, "--preset", preset, *sizes, "--json").json
    shifted = preset == "cloze/gru-shifted"
    assert result["regime"] == ("cloze-labelled" if shifted else "stories-only")
    assert result["items"] == {
        "train": 6,
        **({"shift": 1, "valid": 2} if shifted else {"valid": 3}),
    }
    items = FIXTURES / "v1" / "items.jsonl"
    rows = thenwhat("predict", "--model", result["model_uri"], "--input", items).rows
    hits = [row["choice"] == label for row, label in zip(rows, (1, 3, 2), strict=True)]
    if shifted:  # The item with the least hash gives the shift.
        keys = story_keys(read_records(str(items)))
        del hits[keys.index(min(keys))]
    assert result["metrics"]["valid/accuracy"] == sum(hits) / len(hits)


def test_own_stories_are_scored_on_the_same_sampled_endings_whatever_the_run(thenwhat, store):
    data = ["--data", SAMPLE / "stories.csv", *QUICK]
    first = thenwhat("train", *data, "--json").json
    second = thenwhat("train", *data, "--seed=5", "--negatives.near=2", "--negatives.backward=1")
    assert first["labels"] == {"valid": "sampled endings", "test": "sampled endings"}
    assert first["items"] == {"train": 279, "valid": 16, "test": 15}
    assert "16 items, sampled endings" in second.out
    runs = store.search_runs(["0"], "tags.`valid/label` = 'sampled endings'")[:2]  # The newest.
    digests = [sorted(i.dataset.digest for i in run.inputs.dataset_inputs) for run in runs]
    assert runs[1].info.run_id == first["run_id"] and digests[0] == digests[1]


def test_the_sample_says_so_and_its_next_commands_work(thenwhat):
    printed = thenwhat("train", *QUICK).out
    assert "95% interval" in printed and "This is the bundled sample" in printed
    predict, evaluate = (shlex.split(line) for line in printed.split("Next:\n")[1].splitlines()[:2])
    assert thenwhat(*predict[1:]).json["choice"] in (1, 2)
    tested = printed.partition("\ntest ")[2].splitlines()[1].strip()
    assert tested.startswith("accuracy") and tested in thenwhat(*evaluate[1:]).out


def test_init_from_starts_at_the_models_weights_and_keeps_its_regime(thenwhat, tmp_path):
    encoder = shutil.copytree(FIXTURES / "v1" / "encoder", tmp_path / "encoder")
    shifted = ["--preset=cloze/gru-shifted", "--negatives.shift_items=1"]
    start = thenwhat("train", *TINY, f"--encoder.name={encoder}", *shifted, "--json").json
    shutil.rmtree(encoder)
    plain = ["--negatives.shifted=0", "--negatives.random=2", "--training.learning_rate=1e-7"]
    result = thenwhat("train", *TINY[:2], "--init-from", start["model_uri"], *plain, "--json").json
    before, after = model_weights(start["model_uri"]), model_weights(result["model_uri"])
    torch.testing.assert_close(after, before, atol=1e-5, rtol=0)
    assert not same_weights(after, before)
    assert result["regime"] == "cloze-labelled"
    assert result["counts"]["valid_items_trained_on"] == 1


def test_init_from_a_model_of_another_shape_is_refused(thenwhat, trained):
    start = ["train", "--data=sample", "--init-from", trained["model_uri"]]
    assert "model.kind gru" in thenwhat(*start, *QUICK, "--preset=cloze/lstm").refusal
    assert f"encoder.name {SMALL_ENCODER}" in thenwhat(*start, TINY[2]).refusal


def test_a_run_that_diverges_fails_with_a_message(thenwhat, store):
    outcome = thenwhat("train", *TINY, "--training.learning_rate=1e38", "--name=diverged")
    assert "stopped being finite" in outcome.refusal
    assert store.search_runs(["0"], max_results=1)[0].info.status == "FAILED"
    assert not store.search_registered_models("name = 'diverged'")


def test_a_missing_experiment_and_a_model_too_large_get_a_message(thenwhat, monkeypatch):
    outcome = thenwhat("train", *TINY, "--model.hidden_size=3000000")
    assert outcome.code == 1 and "out of memory" in outcome.err
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", "99")
    assert "MLFLOW_EXPERIMENT_ID" in thenwhat("train", *TINY).refusal


def test_preprocess_fills_the_cache_that_train_reads(thenwhat, empty_cache):
    assert thenwhat("preprocess", *TINY, "--json").json["counts"] == {
        "stories_read": 6,
        "stories_also_in_valid": 0,
        "valid_items_trained_on": 0,
        "distinct_sentences": 31,
        "newly_embedded": 31,
    }
    assert thenwhat("train", *TINY, "--json").json["counts"]["newly_embedded"] == 0
    assert not list((empty_cache / "runs").iterdir())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--data", "absent.csv"], "absent.csv"),
        (["--dta", "x.csv"], "Did you mean --data?"),
        (["--init_from", "x"], "Did you mean --init-from?"),
        (["--encoder.name", "x"], "add --preset cloze/gru"),
        (["--valid", SAMPLE / "valid.csv"], "give the data to train on as --data"),
        (["--init-from", FIXTURES / "v2/models/recurrent"], "give the data to train on as --data"),
        (["--epochs", "3"], "Did you mean training.epochs?"),
        (["--training.epochs"], "needs a value"),
        (["stories.csv"], "does not take stories.csv"),
        (["--seed", "one"], "seed cannot be 'one'"),
        (["--device", "cuda:99"], "there is no cuda:99"),
        (["--name", "a/b"], "cannot be a registered model's name"),
        (["--resume", "abc", "--seed", "0"], "leave out --seed"),
        (["--resume", "abc"], "cannot resume abc"),
    ],
)
def test_a_mistake_gets_one_message_and_starts_no_run(thenwhat, store, words, message):
    before = len(store.search_runs(["0"]))
    assert message in thenwhat("train", *words).refusal
    assert len(store.search_runs(["0"])) == before


def test_presets_lists_them_and_shows_one_in_full(thenwhat):
    *groups, spaces, _ = (part.splitlines() for part in thenwhat("presets").out.split("\n\n"))
    names = [[line.split()[0] for line in lines[1:] if line[2] != " "] for lines in groups]
    listed = thenwhat("presets", "--json").json
    assert groups[0][0].startswith("Ready") and "cloze/nli-small" in names[0]
    assert sorted(name for group in names for name in group) == list(listed["presets"])
    for name in (*names[0], *names[1]):
        assert listed["listings"][name].keys() == {"purpose", "score", "download", "speed"}
    assert [line.split()[0] for line in spaces[1:]] == list(listed["spaces"])
    assert "negative-ratio" in listed["spaces"]
    Path("shown.yaml").write_text(thenwhat("presets", "--preset", "cloze/tcnn").out)
    shown = json.loads(thenwhat("presets", "--preset", "shown.yaml", "--json").out)
    assert (shown["training"]["epochs"], shown["model"]["filters"]) == (30, 512)
