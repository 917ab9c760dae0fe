"""A run records the very models that it used, and its config.yaml repeats it."""

from pathlib import Path

import pytest
import yaml
from mlflow.artifacts import download_artifacts

import thenwhat as api
from pipelines.store.versions import pin_version
from tests.support import FIXTURES, TINY, model_weights, same_weights

DATA = TINY[:2]
UNSEEN = f"--data={FIXTURES}/v1/items.jsonl"


def config_of(result):
    return Path(download_artifacts(f"runs:/{result['run_id']}/config.yaml"))


@pytest.fixture(scope="module")
def continued(thenwhat, store):
    """From version 1, by an alias that has since moved to the result, version 2."""
    assert thenwhat("train", *TINY, "--name=base").code == 0
    store.set_registered_model_alias("base", "champion", "1")
    words = ["--init-from=models:/base@champion", "--name=base", "--seeds=2", "--json"]
    result = thenwhat("train", *DATA, *words).json
    store.set_registered_model_alias("base", "champion", "2")
    return result


def test_the_config_of_a_continued_run_repeats_it(store, continued):
    tags = store.get_run(continued["run_id"]).data.tags
    assert tags["init_from"] == store.get_model_version("base", "2").tags["init_from"]
    assert tags["init_from"] == "models:/base/1"
    assert tags["init_from_as_given"] == "models:/base@champion"
    data, valid = (word.partition("=")[2] for word in DATA)
    again = api.train(config_of(continued), data=data, valid=valid)
    assert again.metrics == continued["metrics"]
    assert same_weights(model_weights(again.model_uri), model_weights("models:/base/2"))


def test_a_start_from_a_config_takes_no_sample_and_is_never_dropped(thenwhat, continued):
    for command in (api.train, api.preprocess):
        with pytest.raises(api.UserError, match="give the data to train on"):
            command(config_of(continued))
    sweep = thenwhat("tune", "--space=negative-ratio", "--preset", config_of(continued), *DATA)
    assert "continues models:/base/1" in sweep.refusal


@pytest.mark.parametrize("suffix", ["@champion", "/latest", "/Latest", "@latest", "/None", "/02"])
def test_every_way_to_name_a_version_gives_its_number(continued, suffix):
    assert pin_version(f"models:/base{suffix}") == "models:/base/2"


def test_evaluate_and_compare_record_the_version_behind_an_alias(thenwhat, store, continued):
    words = [UNSEEN, "--score-seen", "--json"]
    result = thenwhat("evaluate", "--model=models:/base@champion", *words).json
    assert result["model_uri"] == store.get_run(result["run_id"]).data.tags["model"]
    assert result["model_uri"] == "models:/base/2"
    assert yaml.safe_load(config_of(result).read_text())["init_from"] == "models:/base/1"
    compared = thenwhat("compare", "--models", "models:/base/1", "models:/base/latest", *words).json
    assert [one["model_uri"] for one in compared["models"]] == ["models:/base/1", "models:/base/2"]
    assert "models:/base/latest is models:/base/2." in compared["notes"]


@pytest.mark.parametrize(
    "words",
    [["train", "--init-from"], ["train", "--backbone.name"], ["evaluate", "--model"]],
    ids=" ".join,
)
def test_a_uri_with_a_password_is_not_recorded(thenwhat, words):
    refusal = thenwhat(*words, "nowhere://ann:hunter2@host/model", DATA[0]).refusal
    assert "nowhere://host/model is given with a password" in refusal and "hunter2" not in refusal
