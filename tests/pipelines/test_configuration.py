import json

import pytest

from modeling.errors import UserError
from pipelines.configuration import flatten, resolve, settings_of
from pipelines.data.sources import Sources
from pipelines.presets import bundled_presets
from pipelines.runs.job import plan_job
from pipelines.tasks.cloze.config import ClozeConfig
from tests.support import REPORTS_PRESETS


def settings(preset="cloze/gru", **overrides):
    return flatten(plan_job(preset, overrides, Sources.of(None)).settings)


def test_the_grus_settings_are_the_reports():
    assert settings().items() >= {
        "encoder.name": "sentence-transformers/all-mpnet-base-v2",
        "model.kind": "gru",
        "model.hidden_size": 1000,
        "model.widths": [3, 4, 5],
        "model.filters": 512,
        "model.dense_size": 300,
        "negatives.random": 6,
        "negatives.shift_items": 100,
        "training.optimizer": "rmsprop",
        "training.learning_rate": 0.001,
        "training.clip_norm": 10,
        "training.batch_size": 100,
        "training.epochs": 10,
        "training.keep_checkpoints": 3,
    }.items()  # fmt: skip


def test_each_of_the_reports_presets_differs_from_the_gru_as_its_row_does():
    base = settings("cloze/gru")
    differences = {
        preset: {k: v for k, v in settings(preset).items() if v != base[k]}
        for preset in (f"cloze/{name}" for name in (*REPORTS_PRESETS, "gru-skip-thought"))
    }
    assert differences == {
        "cloze/gru": {},
        "cloze/lstm": {"model.kind": "lstm"},
        "cloze/vanilla": {"model.kind": "vanilla"},
        "cloze/bigru": {"model.bidirectional": True},
        "cloze/gru-bahdanau": {"model.attention": "bahdanau"},
        "cloze/gru-luong": {"model.attention": "luong"},
        "cloze/attention-only": {"model.kind": "attention", "model.attention": "bahdanau"},
        "cloze/gru-shifted": {"negatives.random": 0, "negatives.shifted": 1},
        "cloze/gru-skip-thought": {
            "encoder.name": ["models:/uni-skip/latest", "models:/bi-skip/latest"],
            "encoder.int8": False,
        },
        "cloze/tcnn": {
            "model.kind": "tcnn",
            "model.dropout": 0.5,
            "training.optimizer": "adam",
            "training.epochs": 30,
        },
    }


@pytest.mark.parametrize(
    ("preset", "overrides", "unused"),
    [
        ("cloze/best", {"stories.limit": 9, "encoder.name": "mine"}, "encoder.name"),
        (
            "cloze/linear",
            {"stories.limit": 9, "backbone.name": "mine"},
            "stories.limit, backbone.name",
        ),
        (
            "cloze/tcnn",
            {"training.momentum": 0.5, "model.attention": "luong"},
            "training.momentum, model.attention",
        ),
    ],
)
def test_settings_that_a_kind_does_not_use_are_named(preset, overrides, unused):
    config = plan_job(preset, overrides, Sources.of(None)).config
    assert config.unused_notes() == [f"This model makes no use of {unused}."]


def test_overrides_win_over_a_preset_file(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("task: cloze\ntraining: {epochs: 2, learning_rate: 1e-2, patience: 4}\nseed: 7")
    overrides = {"training.epochs": "5", "training.patience": "null", "encoder.name": "[a, b]"}
    assert settings(str(path), **overrides).items() >= {
        "seed": 7,
        "training.epochs": 5,
        "training.learning_rate": 0.01,
        "training.patience": None,
        "encoder.name": ["a", "b"],
    }.items()  # fmt: skip


def test_the_papers_recipe_applies_to_any_system():
    paper = {
        "model.embedding_size": 100,
        "model.hidden_size": 500,
        "model.output": "full",
        "corpus.vocabulary_size": 50_000,
        "decoding.beam_size": 1,
        "decoding.no_repeat": 0,
        "training.batch_size": 10,
        "training.optimizer": "sgd",
        "training.learning_rate": 0.1,
        "training.momentum": 0.95,
        "training.schedule": "plateau",
        "training.epochs": None,
        "training.minutes": None,
    }
    presets = {preset.name for preset in bundled_presets() if preset.task == "next"}
    for preset in presets - {"next/best", "next/language-model", "next/language-model-tuned"}:
        steps = {"training.steps": 150_000 if "context" in preset else 300_000}
        assert settings(preset, recipe="paper").items() >= (paper | steps).items()
        assert settings(preset)["recipe"] == "fast"
        assert settings(preset)["model.attention"] == preset.endswith(("attention", "pointer"))


def test_a_recipe_that_is_asked_for_wins_over_a_logged_configuration(tmp_path):
    logged = {"task": "next", **plan_job("next/t1-t2", {}, Sources.of(None)).settings}
    (tmp_path / "config.yaml").write_text(json.dumps(logged))
    assert settings(str(tmp_path / "config.yaml"), recipe="paper") == settings(
        "next/t1-t2", recipe="paper"
    )


def test_a_bound_that_is_given_replaces_the_presets():
    def bounds(**given):
        found = settings("next/t1-t2", **{f"training.{key}": v for key, v in given.items()})
        return [found[f"training.{key}"] for key in ("epochs", "steps", "minutes")]

    assert bounds() == [10, 3000, None]
    assert bounds(steps="5") == [None, 5, None]
    assert bounds(steps="5", minutes="2") == [None, 5, 2]
    assert bounds(steps="null") == [10, None, None]


def test_settings_survive_a_round_trip():
    config = resolve(ClozeConfig, {"training.learning_rate": "1e-7", "encoder.name": ["12", "b"]})
    assert config.training.learning_rate == 1e-7
    assert resolve(ClozeConfig, settings_of(config)) == config


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("training.epoch", "3", "no setting training.epoch. Did you mean training.epochs?"),
        ("epochs", "3", "Did you mean training.epochs?"),
        ("model.learning_rate", "1", "Did you mean training.learning_rate?"),
        ("training.epochs", "many", "training.epochs cannot be 'many'; it takes int"),
        ("training.epochs", "null", "training needs an end"),
        ("training.epochs", "0", "training.epochs must be above 0"),
        ("training.learning_rate", ".nan", "training.learning_rate must be above 0"),
        ("training.optimizer", "lion", "use one of rmsprop, adam, adadelta, sgd"),
        ("model.kind", "attention", "use one of bahdanau, luong"),
        ("model.input_dropout", "1", "at least 0 and below 1"),
        ("model.widths", "[]", "model.widths must list"),
        ("negatives.random", "0", "must add up to between 1 and 1000"),
        ("negatives.near", "-1", "must not be negative"),
        ("seed", "-1", "must not be negative"),
    ],
)
def test_a_bad_setting_is_named(key, value, message):
    with pytest.raises(UserError) as caught:
        settings(**{key: value})
    assert message in str(caught.value)


@pytest.mark.parametrize("name", ["cloze/lstn", "lstm"])
def test_a_misspelt_preset_gets_a_suggestion(name):
    with pytest.raises(UserError, match="Did you mean cloze/lstm"):
        settings(name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"seed: 1", "must name its task"),
        (b"task: [", "not valid YAML"),
        (b"task: \xe9", "not valid YAML"),
        (b"task: poem", "use one of cloze"),
        (b"task: cloze\nmodle: {kind: gru}", "Did you mean model.kind"),
    ],
)
def test_a_bad_preset_file_is_refused(text, message, tmp_path):
    (tmp_path / "bad.yaml").write_bytes(text)
    with pytest.raises(UserError, match=message):
        settings(str(tmp_path / "bad.yaml"))
