"""Presets that need no training, as --model and in `thenwhat.load`, and the default preset."""

import json
import math

import pytest
from mlflow.artifacts import download_artifacts, load_text

import thenwhat as api
from modeling import devices
from modeling.encoders import pretrained as encoders
from pipelines.configuration import flatten
from pipelines.data.sources import Sources
from pipelines.presets import bundled_presets, load_preset
from pipelines.runs.job import plan_job
from pipelines.runs.resume import inputs_of, require_unchanged
from pipelines.store.model_folder import load_model, save_model
from pipelines.task import configure, find_task
from pipelines.tasks.cloze.families import entailment
from tests.backbones import NLI_LABELS, write_backbone
from tests.report.pages import Page
from tests.support import CPU, FIXTURES, SMALL_ENCODER, TINY, write_rows

ITEMS = FIXTURES / "v1/items.jsonl"
STORY, ENDINGS = "Eva ran a race. She led all the way.", ["She came last.", "She won."]
ASK = ["--context", STORY, *(f"--ending={ending}" for ending in ENDINGS)]


@pytest.fixture(scope="module")
def nli(tmp_path_factory):
    folder = write_backbone(tmp_path_factory.mktemp("nli"), "deberta-v2", NLI_LABELS)
    return [f"--backbone.name={folder}", "--training.precision=float32"]


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return write_backbone(tmp_path_factory.mktemp("llama"), "llama")


def test_the_default_answers_sensibly_with_no_run_and_no_store(thenwhat, tmp_path, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    monkeypatch.chdir(tmp_path)
    answer = thenwhat("predict", "--model=cloze/nli-small", *ASK).json
    assert answer["ending"] == "She won." and answer["probabilities"][1] > 0.8
    model = api.load("cloze/nli-small")
    assert model.choose(STORY, ENDINGS).scores == pytest.approx(answer["scores"])
    alone = model.choose(STORY, ENDINGS[1:])
    assert alone.scores == pytest.approx(answer["scores"][1:], abs=0.2)  # In bfloat16 or int8.
    assert not list(tmp_path.iterdir())


def test_the_presets_listed_as_ready_are_and_their_backbones_are_pinned():
    for preset in bundled_presets():
        config, stated = configure(preset), flatten(preset.settings)
        is_ready = bool(find_task(preset.task).load_ready and config.without_training(stated))
        # That one stands on a model which the user has trained.
        assert is_ready == (preset.listing["purpose"] == "ready" or "next-model" in preset.name)
        assert "/nli" not in preset.name or len(config.backbone.name.partition("@")[2]) == 40


def test_the_best_preset_is_the_training_of_the_large_one():
    assert configure(load_preset("cloze/best")) == configure(load_preset("cloze/nli-large"))


def test_probabilities_are_the_raw_scores_under_the_presets_temperature(thenwhat, nli, tmp_path):
    preset = tmp_path / "mine.yaml"
    preset.write_text("{task: cloze, temperature: 2, model.kind: entailment, backbone.name: x}")
    answer = thenwhat("predict", "--model", preset, *nli, *ASK).json
    lead = answer["scores"][0] - answer["scores"][1]
    assert answer["probabilities"][0] == pytest.approx(1 / (1 + math.exp(-lead / 2)))


def test_a_language_models_scoring_settings_are_given_with_it(llama):
    def scores(**likelihood):
        settings = {"backbone.name": llama, "training.precision": "float32"}
        model = api.load("cloze/language-model", settings=settings | {"likelihood": likelihood})
        return model.choose(STORY, ["Won."]).scores[0]

    plain = scores(prior_weight=0)
    assert scores(prior_weight=0, per_token=True) == pytest.approx(plain / 4)
    alone = scores(context=False)
    assert scores() == pytest.approx(plain - alone, abs=1e-4) and plain != pytest.approx(alone)


def test_the_other_ready_presets_answer(thenwhat, llama):
    encoder = f"--encoder.name={FIXTURES}/v1/encoder"
    cosines = thenwhat("predict", "--model=cloze/cosine", encoder, *ASK).json["scores"]
    assert len(cosines) == 2 and all(abs(cosine) <= 1 for cosine in cosines)
    settings = {"backbone.name": llama, "decoding.max_tokens": 4}
    written = api.load("next/language-model", settings=settings).generate(STORY)
    flags = [f"--{key}={value}" for key, value in settings.items()]
    command = ["predict", "--model=next/language-model", "--context", STORY, *flags]
    assert thenwhat(*command).json["text"] == written.text


def test_a_ready_writer_has_no_score_without_boilerplate_since_it_knows_none(llama):
    settings = {"backbone.name": llama, "decoding.max_tokens": 4, "scoring.limit": 4}
    metrics = api.evaluate("next/language-model", data="sample", settings=settings).metrics
    assert "test/strict_bleu" in metrics
    assert "test/strict_bleu_without_boilerplate" not in metrics


def test_a_ready_preset_is_evaluated_and_compared_as_its_registered_twin(thenwhat, nli, store):
    scored = thenwhat("evaluate", "--model=cloze/nli", *nli, "--data", ITEMS, "--json").json
    assert scored["regime"] == "zero-shot"
    assert store.get_run(scored["run_id"]).data.tags["model"] == "cloze/nli"
    twin = thenwhat("train", "--model.fine_tune=false", *nli, "--valid", ITEMS, "--json").json
    assert (twin["regime"], list(twin["items"])) == ("zero-shot", ["valid"])
    assert twin["metrics"]["valid/accuracy"] == scored["metrics"]["test/accuracy"]
    models = ["--models", "cloze/nli", "cloze/nli-small"]
    gaps = thenwhat("compare", *models, *nli, "--data", ITEMS, "--json").json["differences"]
    assert {gap["difference"] for gap in gaps} == {0}


def test_a_text_models_report_has_the_controls_of_its_test_split(thenwhat, nli):
    run = thenwhat("train", "--data=sample", "--model.fine_tune=false", *nli, "--json").json
    text = Page(load_text(f"runs:/{run['run_id']}/report.html")).text
    section = text.partition("Does it read the story?")[2].partition("Calibration")[0]
    assert "Test, 80 items" in section and "Another story" in section


@pytest.mark.slow(reason="trains and registers a model of its own")
def test_a_training_that_gains_nothing_registers_the_untrained_weights(thenwhat, nli, tmp_path):
    untrained = thenwhat("predict", "--model=cloze/nli-small", *nli, "--input", ITEMS).rows
    labelled = [
        json.loads(line) | {"label": answer["choice"]}
        for line, answer in zip(ITEMS.read_text().splitlines(), untrained, strict=True)
    ]
    valid = write_rows(tmp_path / "agreeing.jsonl", labelled)
    words = ["--backbone.frozen_layers=1", "--training.learning_rate=0.1", "--training.steps=1"]
    result = thenwhat(
        "train", TINY[0], "--valid", valid, *nli, *words, "--training.batch_size=4", "--json"
    ).json
    assert (result["tags"]["checkpoint"], result["metrics"]["valid/accuracy"]) == ("step-0", 1)
    notes = " ".join(result["notes"])
    assert "keeps its first weights" in notes and "after 4 stories. Give it more" in notes
    answers = thenwhat("predict", "--model", result["model_uri"], "--input", ITEMS).rows
    for answer, expected in zip(answers, untrained, strict=True):
        assert answer["scores"] == pytest.approx(expected["scores"], abs=1e-5)
    preset = download_artifacts(f"runs:/{result['run_id']}/config.yaml")
    assert "needs training" in thenwhat("predict", "--model", preset, *ASK).refusal


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--model=cloze/gru"], "cloze/gru needs training"),
        (["--model=cloze/best"], "cloze/best needs training"),
        (["--model=skip-thought/uni"], "needs training"),
        (["--model=cloze/nli-smal"], "Did you mean cloze/nli-small?"),
        (["--model=cloze/nli", "--training.epochs=2"], "is not a setting for scoring"),
    ],
)
def test_what_is_not_ready_is_refused(thenwhat, words, message):
    assert message in thenwhat("predict", *words, *ASK).refusal


@pytest.mark.parametrize(
    ("kind", "x86", "bfloat16", "precision", "expected"),
    [
        ("deberta-v2", True, False, "mixed", (True, "float32")),
        ("deberta-v2", True, True, "mixed", (False, "mixed")),
        ("deberta-v2", True, False, "float32", (False, "float32")),
        ("deberta-v2", False, False, "mixed", (False, "float32")),
        ("bert", True, False, "mixed", (False, "float32")),
    ],
)
def test_a_model_gets_the_machines_fastest_precision_and_keeps_it_on_another(
    kind, x86, bfloat16, precision, expected, tmp_path, monkeypatch
):
    def be_machine(x86, bfloat16):
        monkeypatch.setattr(entailment, "has_int8_kernels", lambda device: x86)
        monkeypatch.setattr(devices, "has_bfloat16", lambda device: bfloat16)

    be_machine(x86, bfloat16)
    backbone = write_backbone(tmp_path / "backbone", kind, NLI_LABELS)
    settings = {"backbone.name": backbone, "training.precision": precision}
    settings |= {"model.fine_tune": False, "items.valid_limit": 4}
    job = plan_job(None, settings, Sources.of("sample"))
    ((_, scored),) = job.trainer(CPU).kept_checkpoints(tmp_path)
    assert (scored.config.backbone.int8, scored.config.training.precision) == expected
    answers = list(scored.predict([scored.example]))
    save_model(scored, tmp_path / "model")
    be_machine(not x86, True)
    assert list(load_model(tmp_path / "model", CPU).predict([scored.example])) == answers


def test_an_encoders_precision_is_the_machines_and_does_not_bar_resuming_on_another(monkeypatch):
    job = plan_job("cloze/gru", {"encoder.name": SMALL_ENCODER}, Sources.of("sample"))
    inputs = []
    for x86 in (False, True):
        monkeypatch.setattr(encoders, "has_int8_kernels", lambda device, x86=x86: x86)
        trainer = job.trainer(CPU)
        assert trainer.config.encoder.int8 == ("int8" in trainer.revisions["encoder"]) == x86
        inputs.append(inputs_of(trainer))
    require_unchanged(*inputs, "RUN", job.sources)


def test_the_ready_writer_scores_a_files_unlabelled_endings(thenwhat, llama, tmp_path):
    (file := tmp_path / "own.jsonl").write_text(json.dumps({"context": STORY, "endings": ENDINGS}))
    words = ["--model=next/language-model", f"--backbone.name={llama}", "--decoding.max_tokens=4"]
    assert len(thenwhat("predict", *words, "--input", file).json["ending_scores"]) == 2
