"""A pretrained causal language model as a next-sentence model, as it is and fine-tuned."""

import json
import pickle
import shutil

import mlflow
import pytest
import torch
from mlflow.artifacts import load_text
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer

from modeling.errors import UserError
from pipelines.data.sources import Sources
from pipelines.embedding.trained_encoder import TrainedEncoder
from pipelines.runs.job import plan_job
from pipelines.store.model_folder import load_model, save_model
from pipelines.store.registry import fetch_folder
from tests.modeling.writers import STORY, tiny_writer
from tests.support import CPU, FIXTURES, same_weights, write_rows

V1, V2 = FIXTURES / "v1", FIXTURES / "v2"
BRIEF = ["--decoding.max_tokens=16", "--decoding.bfloat16=false", "--json"]
TUNED = ["--preset=next/language-model-tuned", "--training.precision=float32", *BRIEF]


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    # The output layer is never tuned, so it must start wide enough to be sure of a word.
    return tiny_writer(tmp_path_factory.mktemp("backbone"), spread=1.0)


@pytest.fixture(scope="module")
def given(backbone, tmp_path_factory):
    # With a third sentence in common, the documents would count as copies.
    rows = [{"text": " ".join([f"Day {number} began.", *STORY[:2]])} for number in range(120)]
    data = write_rows(tmp_path_factory.mktemp("days") / "days.jsonl", rows)
    return [f"--data={data}", f"--backbone.name={backbone}"]


@pytest.fixture(scope="module")
def as_it_is(thenwhat, given):
    return thenwhat("train", "--preset=next/language-model", *given, *BRIEF).json


@pytest.fixture(scope="module")
def tuned(thenwhat, given):
    settings = ["--training.steps=200", "--training.learning_rate=0.03"]
    return thenwhat("train", *TUNED, *given, *settings).json


def opened(result):
    with fetch_folder(result["model_uri"]) as folder:
        return load_model(folder, CPU)


def weights(result):
    return opened(result).model.transformer.model.state_dict()


@pytest.mark.slow(reason="needs 200 steps of fine-tuning")
def test_tuning_teaches_it_the_corpus_and_where_sentences_end(thenwhat, given, as_it_is, tuned):
    assert tuned["metrics"]["test/strict_bleu"] > 50 > as_it_is["metrics"]["test/strict_bleu"]
    assert tuned["metrics"]["test/perplexity"] < as_it_is["metrics"]["test/perplexity"] / 10
    assert "At the length limit" in load_text(f"runs:/{tuned['run_id']}/report.html")
    request = {"context": ["Day 3 began.", STORY[0]]}
    served = mlflow.pyfunc.load_model(tuned["model_uri"])
    assert list(served.predict([request])["text"]) == [STORY[1]]
    assert list(served.predict([request], {"consensus": 8})["text"]) == [STORY[1]]
    models = as_it_is["model_uri"], tuned["model_uri"]
    command = ["compare", "--models", *models, given[0], "--scoring.split=test", "--json"]
    gains = {row["metric"]: row["difference"] for row in thenwhat(*command).json["differences"]}
    assert gains["strict_bleu"] > 0 > gains["perplexity"]


@pytest.mark.slow(reason="trains and registers a model of its own")
def test_only_a_tuned_one_has_learnt_from_its_data(thenwhat, backbone, as_it_is):
    stories = [f"--data={V1}/stories.jsonl", f"--valid={V1}/trees.conllu", "--training.steps=1"]
    learnt = opened(thenwhat("train", *TUNED, *stories, f"--backbone.name={backbone}").json)
    assert (learnt.training_regime, len(learnt.seen.trained_on)) == ("stories-only", 6)
    untouched = opened(as_it_is)
    assert (untouched.training_regime, len(untouched.seen.trained_on)) == ("zero-shot", 0)


def test_likelihoods_are_the_librarys(backbone, as_it_is):
    predictor = opened(as_it_is)
    predictor.check_has_likelihood()
    model, tokenizer = (k.from_pretrained(backbone) for k in (AutoModelForCausalLM, AutoTokenizer))
    contexts, endings = [["Unread.", *STORY], []], ["A well - spaced end.", "Oh"]
    found = predictor.log_likelihoods(contexts, [endings] * 2)
    for context, row in zip(contexts, found, strict=True):
        read = len(tokenizer.encode(" ".join(context[1:]))) + 1
        for ending, (score, length) in zip(endings, row, strict=True):
            tokens = torch.tensor([0, *tokenizer.encode(" ".join([*context[1:], ending]))])
            scores = (
                model(tokens[None]).logits[0].log_softmax(1).gather(1, tokens.roll(-1)[:, None])
            )
            assert length == len(tokens) - read
            assert score == pytest.approx(scores[read - 1 : -1].sum().item(), abs=1e-3)


def test_samples_follow_their_seed(as_it_is):
    predictor = opened(as_it_is)

    def sampled(seed):
        sampler = predictor.for_request(
            {"sample": True, "unknown": False, "seed": seed, "n_best": 3}
        )
        return [row["text"] for row in next(sampler.predict([{"context": STORY}]))["candidates"]]

    assert sampled(0) == sampled(0) != sampled(1)
    assert len(set(sampled(0))) == 3


@pytest.mark.slow(reason="needs 200 steps of fine-tuning")
def test_it_resumes_exactly_and_frozen_layers_stay(thenwhat, given, tuned, stop_after_a_checkpoint):
    words = ["--init-from", tuned["model_uri"], given[0], "--backbone.frozen_layers=1", "--json"]
    words += ["--training.steps=4", "--training.validate_every=2"]
    whole, start = weights(thenwhat("train", *words).json), weights(tuned)
    resumed = thenwhat("train", "--resume", stop_after_a_checkpoint(*words), "--json").json
    assert same_weights(weights(resumed), whole)
    changed = {name for name in whole if not whole[name].equal(start[name])}
    assert changed and all(".layers.1." in name for name in changed)


def test_a_hub_backbone_is_packed_only_when_asked(as_it_is, tmp_path):
    predictor = opened(as_it_is)
    backbone, expected = predictor.model.backbone, list(predictor.predict([predictor.example]))
    backbone.name, backbone.revision, backbone.copy = "nobody/not-on-the-hub", "0" * 40, None
    save_model(predictor, tmp_path / "named")
    assert not (tmp_path / "named/backbone").exists()
    save_model(predictor, tmp_path / "bundle", bundle=True)
    assert list(load_model(tmp_path / "bundle", CPU).predict([predictor.example])) == expected


def test_a_worker_needs_only_what_it_is_sent(given, backbone, tmp_path):
    copy = shutil.copytree(backbone, tmp_path / "backbone")
    settings = {"backbone.name": str(copy), "training.steps": 2, "decoding.max_tokens": 4}
    sources = Sources.of(given[0].partition("=")[2])
    trainer = plan_job("next/language-model-tuned", settings, sources).trainer(CPU, None)
    sent = pickle.dumps(trainer.prepare())
    shutil.rmtree(copy)
    prepared, found = pickle.loads(sent), []
    for folder in (tmp_path / "first", tmp_path / "second"):  # One trial leaves the next nothing.
        list(prepared.fit(trainer.config, CPU, folder))
        found.append(load_file(folder / "text/step-2.safetensors"))
    assert same_weights(*found)
    assert (
        tuple(prepared.validation_scores(trainer.config, CPU, folder))
        == trainer.config.selection_metrics
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([f"--backbone.name={V1}/encoder"], "must be a causal language model"),
        (["--backbone.frozen_layers=2"], "must be below 2"),
        (["--decoding.max_tokens=300"], "lower decoding.max_tokens"),
    ],
)
def test_a_mistake_is_refused_before_any_work(thenwhat, given, words, message):
    assert message in thenwhat("preprocess", TUNED[0], *given, *words).refusal


def test_a_stored_one_gives_what_it_gave_and_is_no_encoder():
    folder = V2 / "models/language-model"
    stored = json.loads((V2 / "expected-language-model.json").read_text())
    rows = list(load_model(folder, CPU).predict_file(str(V1 / "items.jsonl")))
    answers = [{key: row[key] for key in stored[0]} for row in rows]
    assert answers == [pytest.approx(row, abs=1e-3) for row in stored]
    with pytest.raises(UserError, match="has no encoder of text"):
        TrainedEncoder.find(str(folder), CPU)
