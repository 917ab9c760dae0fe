"""A setting that has no effect gets one note and changes nothing, in training and at load time."""

import pytest

from pipelines.data.sources import Sources
from pipelines.presets import bundled_presets, load_preset
from pipelines.runs.job import plan_job
from pipelines.store.model_folder import load_model
from pipelines.task import configure, find_task
from tests.backbones import NLI_LABELS, write_backbone
from tests.fitting import fit
from tests.parsers import TREEBANK
from tests.support import CPU, FIXTURES, TINY

V1, V2 = FIXTURES / "v1", FIXTURES / "v2"
NOTE = "This model makes no use of "
ASK = ["--context=Eva ran a race.", "--ending=She came last.", "--ending=She won."]

VECTORS = {"encoder.name": f"{V1}/encoder"}
STEPS = {"training.steps": 2}
LSTM = {"model.hidden_size": 4, "model.embedding_size": 4, "decoding.max_tokens": 4} | STEPS
BACKBONE = {"backbone.name": "absent", "backbone.layers": 1, "backbone.frozen_layers": 1}
HEADS = {"model.bidirectional": True, "model.attention": "luong", "model.hidden_size": 3}
LOOP = {"training.learning_rate": 0.5, "training.batch_size": 3, "model.dropout": 0.5}
# For each preset, the settings that make it small, and some that it has no use for.
CASES = {
    "cloze/gru": (
        VECTORS | STEPS | {"model.hidden_size": 4, "training.optimizer": "adam"},
        BACKBONE | {"model.filters": 3, "model.fine_tune": False, "training.momentum": 0.5},
    ),
    "cloze/tcnn": (VECTORS | STEPS | {"model.filters": 3}, HEADS | {"model.penalty": 9}),
    "cloze/linear": (VECTORS, LOOP | {"model.input_dropout": 0.5, "stories.limit": 2}),
    "cloze/cosine": (VECTORS, HEADS | LOOP | {"items.train": True, "negatives.shifted": 1}),
    "cloze/ending-only": ({}, {"encoder.name": "absent", "encoder.int8": True}),
    "cloze/nli-small": (
        STEPS | {"backbone.frozen_layers": 1, "training.precision": "float32"},
        {"backbone.layers": 1, "model.read_once": False, "likelihood.per_token": True},
    ),
    "next/t1-t2": (LSTM, BACKBONE | {"model.attention_size": 3}),
    "next/t1-t1": ({}, LOOP | {"system.subwords": 300, "decoding.max_tokens": 4}),
    "skip-thought/uni": (
        STEPS | {"model.hidden_size": 4, "model.embedding_size": 4},
        {"model.cutoffs": [10, 20]},
    ),
}


def train(preset, settings, folder):
    """Return the notes, the scores and an answer of a training that uses no store."""
    sources = Sources.of(str(TREEBANK))
    if preset in ("cloze/linear", "cloze/ending-only"):
        sources = Sources.of("sample")
    elif preset.startswith("cloze/"):
        sources = Sources.of(f"{V1}/stories.jsonl", f"{V1}/items.jsonl")
    trainer, model = fit(preset, settings, sources, folder)
    answer = next(model.predict([model.example]))
    return trainer.config.unused_notes(), trainer.score(model).metrics, answer


@pytest.mark.parametrize("preset", CASES)
def test_they_are_named_in_one_note_and_train_the_same_model(preset, tmp_path):
    small, unused = CASES[preset]
    if preset == "cloze/nli-small":
        small = small | {"backbone.name": write_backbone(tmp_path / "nli", "bert", NLI_LABELS)}
    notes, *plain = train(preset, small, tmp_path / "plain")
    (note,), *changed = train(preset, small | unused, tmp_path / "changed")
    assert not notes
    assert set(note.removeprefix(NOTE).removesuffix(".").split(", ")) == set(unused)
    assert changed == plain


@pytest.mark.parametrize(
    ("name", "key", "data"),
    [("recurrent", "model.filters", "sample"), ("t1-t2-attention", "backbone.layers", TREEBANK)],
)
def test_they_need_not_match_the_model_to_start_from(name, key, data):
    start = load_model(V1 / "models" / name, CPU)
    job = plan_job(None, {key: 3}, Sources.of(str(data)), start=start)
    assert job.trainer(CPU, start).config.unused_notes([key]) == [f"{NOTE}{key}."]


def test_the_commands_pass_the_note_on(thenwhat):
    for command in ("preprocess", "train"):
        notes = thenwhat(command, *TINY, "--model.penalty=2", "--json").json["notes"]
        assert [note for note in notes if NOTE in note] == [f"{NOTE}model.penalty."]


@pytest.mark.parametrize(
    ("model", "override"),
    [
        (V2 / "models/language-model", "retrieval.own_weight=0"),
        (V1 / "models/most-common", "decoding.temperature=2"),
        (V2 / "models/cloze-ending-only", "encoder.int8=true"),
        (V2 / "models/cloze-cosine", "training.precision=mixed"),
        ("cloze/cosine", "likelihood.per_token=true"),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_an_override_at_load_time_is_noted_and_changes_no_answer(thenwhat, model, override):
    command = ["predict", "--model", model, *(ASK if "cloze" in str(model) else ASK[:1])]
    command += [f"--encoder.name={V1}/encoder"] * (model == "cloze/cosine")
    plain, changed = thenwhat(*command), thenwhat(*command, f"--{override}")
    assert changed.json == plain.json
    assert NOTE not in plain.err
    assert changed.err.count(NOTE) == changed.err.count(NOTE + override.partition("=")[0]) == 1


@pytest.mark.parametrize(
    ("preset", "settings", "is_used"),
    [
        ("next/t1-t2", {"decoding.int8": True, "recipe": "paper"}, True),
        ("next/t1-t2-pointer", {"decoding.int8": True, "recipe": "paper"}, False),
        ("next/t1-t2", {"decoding.int8": True}, False),  # Its softmax is adaptive.
        ("cloze/nli", {"backbone.int8": True}, True),
        ("cloze/language-model", {"backbone.int8": True}, False),
        ("next/language-model", {"backbone.int8": True}, False),
        ("cloze/gru", {"encoder.int8": True}, True),
        ("cloze/gru-skip-thought", {"encoder.int8": True}, False),
    ],
)
def test_int8_counts_as_used_only_where_it_applies(preset, settings, is_used):
    assert configure(load_preset(preset), settings).uses(next(iter(settings))) == is_used


def test_no_bundled_preset_gets_a_note_under_any_recipe():
    notes = {
        (preset.name, *choice.values()): configure(preset, choice).unused_notes()
        for preset in bundled_presets()
        for choice in [{"recipe": name} for name in find_task(preset.task).recipes] or [{}]
    }
    assert {("cloze/gru",), ("next/t1-t1", "paper"), ("skip-thought/bi",)} <= notes.keys()
    assert {name: note for name, note in notes.items() if note} == {}
