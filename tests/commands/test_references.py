"""A writer's scores against several references."""

import json
import random

import mlflow
import numpy as np
import pytest
from mlflow.artifacts import load_text
from sacrebleu.metrics.bleu import BLEU

from modeling.metrics import text
from modeling.metrics.events import event_scores
from modeling.text.events import Event
from modeling.text.vocabulary import Vocabulary
from pipelines.data.corpus.shards import Corpus, CorpusConfig
from tests.support import FIXTURES, write_rows


def rows(other="Then Ann opened box {}."):
    return [
        {
            "context": [f"Ann found box {n}.", f"Then Ann opened box {n}."],
            "references": [f"The {n} coins inside were all made of gold.", other.format(n)],
        }
        for n in range(12)
    ]


@pytest.fixture(scope="module")
def copier(thenwhat):
    """The baseline that repeats the last sentence."""
    return thenwhat("train", "--preset=next/t1-t1", "--name=copier", "--json").json["model_uri"]


@pytest.mark.parametrize(("counts", "nrefs"), [([3], "3"), ([1, 2, 3], "var")])
def test_bleu_equals_that_of_sacrebleu(counts, nrefs):
    rng = random.Random(0)

    def sentence():
        return rng.choices("abcd", k=rng.randint(3, 14))

    outputs = [sentence()[:7] for _ in range(40)]
    references = [[sentence() for _ in range(rng.choice(counts))] for _ in outputs]
    found = text.text_scores(
        outputs, references, range(40), np.zeros(40, bool), Vocabulary(["a", "b"])
    )
    bleu = BLEU(tokenize="none", smooth_method="none")
    for name, unknown in (("strict_bleu", "d"), ("bleu", "c")):
        written = [
            [" ".join(s).replace("d", unknown) for s in group] for group in (outputs, *references)
        ]
        streams = [[group[n] if group[n:] else None for group in written[1:]] for n in range(3)]
        expected = bleu.corpus_score(written[0], streams)
        assert 0 < found[name].value == pytest.approx(expected.score)
        assert found[name].low < expected.score < found[name].high
    assert found["length_ratio"].value == pytest.approx(expected.ratio)
    assert text.signature(references) == str(bleu.get_signature())
    assert text.signature(references).startswith(f"nrefs:{nrefs}|")


def test_each_event_score_takes_the_best_reference():
    truths = [[Event("ran", "Ann"), Event("sat", "Tom", "it")]] * 2
    guesses = [Event("sat", "Tom", "it"), Event("sat", "Ann", "it")]
    beams = [[Event("ate")], [Event("ate"), Event("sat", "Tom", "it")]]
    found = event_scores(guesses, beams, 2, truths, [0, 1], Vocabulary(["ran", "sat", "ate", "it"]))
    strict = [
        found[f"strict_{n}"].value for n in ("event_accuracy", "partial_credit", "recall_at_2")
    ]
    assert strict == [0.5, 0.875, 0.5]
    assert found["event_accuracy"].value == 1


def test_only_references_change_a_corpus_digest(tmp_path):
    def identity(content):
        return Corpus(write_rows(tmp_path / "rows.jsonl", content), CorpusConfig()).identity

    assert identity(rows()) != identity(rows("It was empty."))
    plain = write_rows(tmp_path / "plain.jsonl", [{"steps": ["Ann ran.", "She won."]}])
    (shard,) = Corpus(plain, CorpusConfig()).shards
    assert "references" not in shard.read().column_names


def test_a_row_is_one_item_that_any_reference_can_match(thenwhat, store, copier, tmp_path):
    single = {"context": ["Bo lit a fire.", "It was warm."], "references": ["It was warm."]}
    data = write_rows(tmp_path / "rows.jsonl", [*rows(), single])
    result = thenwhat("evaluate", "--model", copier, "--data", data, "--json").json
    assert result["items"] == {"test": 13}
    assert result["counts"]["test_items_with_several_references"] == 12
    assert result["metrics"]["test/strict_bleu"] == pytest.approx(100)
    assert result["tags"]["bleu_signature"].startswith("nrefs:var|")
    samples = mlflow.load_table("test-samples.json", run_ids=[result["run_id"]])
    assert {len(json.loads(cell)) for cell in samples["references"]} == {1, 2}
    assert "or: Then Ann opened box" in load_text(f"runs:/{result['run_id']}/report.html")


def test_events_of_a_later_reference_count(thenwhat, copier, tmp_path, spacy_model):
    content = [row | {"references": ["Gold!", row["references"][1]]} for row in rows()]
    data = write_rows(tmp_path / "rows.jsonl", content)
    parser = ["--scoring.events=true", "--parser=spacy", f"--parser.model={spacy_model}"]
    result = thenwhat("evaluate", "--model", copier, "--data", data, *parser, "--json").json
    assert result["counts"]["test_targets_without_event"] == 0
    assert result["metrics"]["test/strict_event_accuracy"] == 1


def test_cached_outputs_are_scored_against_the_references_of_the_day(thenwhat, copier, tmp_path):
    def bleu(content):
        data = write_rows(tmp_path / "rows.jsonl", content)
        models = copier, FIXTURES / "v1/models/t1-t2-attention"
        result = thenwhat("compare", "--models", *models, "--data", data, "--json").json
        assert result["items"] == 12 and result["differences"]
        return result["models"][0]["metrics"]["test/strict_bleu"]

    assert bleu(rows()) == pytest.approx(100)
    assert bleu(rows("It was empty.")) == 0
