"""The papers' tables at the smoke budget. That of context is a stopped one, on two nodes."""

import csv
import json
import shutil

import pytest
import torch

import thenwhat as api
from pipelines import tracking
from pipelines.data.sources import Sources
from pipelines.runs.workspace import Workspace
from tests.cluster.sweeps import V1
from tests.support import CPU, FIXTURES, model_weights
from tuning.reproduce.plan import TABLES, plan_reproduction
from tuning.trials import ray_tune

PARSER = {
    "parser.model": str(FIXTURES / "v2/models/e1-e2-t2/parser"),
    "corpus.limit": 60,
    "scoring.limit": 20,
}
FILES = (".md", ".csv", ".tex", ".png", "-claims.csv")


def children(store, run_id, tag):
    runs = tracking.children(store, store.get_run(run_id))
    return {run.info.run_name: run for run in runs if tag in run.data.tags}


def networks(store, run_id):
    runs = children(store, run_id, "trial").values()
    assert {run.info.status for run in runs} == {"FINISHED"}
    return sorted(run.data.params["search.network"] for run in runs)


def test_the_cloze_table(store, tmp_path):
    settings = {"encoder.name": V1 / "encoder", "stories.limit": 24, "items.valid_limit": 12}
    items, output = V1 / "items.jsonl", tmp_path / "new" / "tables"
    done = api.reproduce("cloze", data="sample", test=items, settings=settings, output=output)
    parent, rows = store.get_run(done.run_id), TABLES["cloze"].rows
    assert parent.info.status == "FINISHED" and parent.data.metrics.items() >= done.metrics.items()
    assert {f"claim/{name}": one for name, one in done.verdicts.items()}.items() <= (
        parent.data.tags.items()
    )
    assert len(done.verdicts) == 7 and "mean nothing" in done.notes[0]
    logged = {
        one.path.removeprefix("tables/") for one in store.list_artifacts(done.run_id, "tables")
    }
    assert logged == {one.name for one in done.output.iterdir()} == {f"cloze{end}" for end in FILES}
    trained = networks(store, done.run_id)
    assert len(trained) == len(set(trained)) == 18 and not Workspace(done.run_id).folder.exists()

    with (done.output / "cloze.csv").open(newline="") as file:
        figures = {(one["row"], one["split"]): one for one in csv.DictReader(file)}
    assert list(figures) == [(row.label, split) for row in rows for split in ("valid", "test")]
    assert all(float(f["low"]) < float(f["high"]) for f in figures.values())
    shifted = figures["GRU, shifted ending", "valid"]
    assert [shifted[key] for key in ("regime", "items", "published")] == [
        *("cloze-labelled", "12", "0.682")
    ]
    assert figures["Cosine, untrained", "test"]["regime"] == "zero-shot" and "cosine" not in trained
    assert "For all but cosine: 286 stories lie beyond stories.limit." in done.notes

    # A row's model opens by its URI, with the encoders that the run trained, and scores the same.
    both = figures["GRU on both skips", "test"]
    model = api.load(both["model_uris"])
    scored = model._predictor.evaluate(str(items)).scores["test"]["accuracy"]
    assert len(model._predictor.family.embedder.encoders) == 2
    assert scored.value == float(both["value"])


def test_the_next_sentence_tables_train_shared_networks_once(thenwhat, store, tmp_path):
    words = [f"--{key}={value}" for key, value in PARSER.items()]
    done = thenwhat("reproduce", "--table=text,events", *words, "--json").json
    assert networks(store, done["run_id"]) == [
        *("e1-e2-attention", "e1-e2-t2", "e1-e2first", "e1-e2first-attention"),
        *("t1-t2", "t1-t2-attention"),
    ]
    assert len(done["figures"]) == 5 * 3 + 5 * 2
    assert all(None not in (one["value"], one["published"]) for one in done["figures"])
    checks = [check for claim in done["claims"] for check in claim["checks"]]
    assert len(checks) == 14 and all(check["value"] is not None for check in checks)

    # The row that two trainings make up is the model that its own preset would train.
    name = "e1-e2-t2-attention"
    trainer = plan_reproduction("text", None, PARSER, Sources.of(None)).job(name).trainer(CPU)
    trainer.preprocess()
    list(trainer.prepare().fit(trainer.config, CPU, tmp_path))
    _, own = next(trainer.kept_checkpoints(tmp_path))
    uri = next(one["model_uris"] for one in done["figures"] if one["model"] == name)
    weights = torch.nn.ModuleDict(own.model.networks).state_dict()
    torch.testing.assert_close(model_weights(uri), dict(weights), atol=1e-3, rtol=0)


def restore(store, stored):
    """In an experiment other than the one that the resuming command is set to."""
    parent, *others = json.loads((stored / "runs.json").read_text())
    experiment = store.create_experiment("reproductions")
    run_id = store.create_run(experiment, tags=parent["tags"]).info.run_id
    store.log_artifact(run_id, stored / "reproduction.json")
    for child in others:
        run = store.create_run(experiment, tags=child["tags"] | {tracking.PARENT: run_id})
        for name, step, value in child["metrics"]:
            store.log_metric(run.info.run_id, name, value, step=step)
        if "scores" in child["tags"]:
            store.log_artifact(run.info.run_id, stored / "scores.json")
        store.update_run(run.info.run_id, child["status"])
    shutil.copytree(stored / "storage", Workspace(run_id).folder / f"reproduce-{run_id}")
    return run_id


def test_a_version_1_stopped_reproduction(thenwhat, store, cluster, tmp_path, monkeypatch):
    """Of two rows with two seeds, one is scored, two are trained, and one has not started."""

    def broken(_):
        raise ModuleNotFoundError("No module named 'spacy'")

    stored = V1 / "stopped-reproduction"
    run_id = restore(store, stored)
    monkeypatch.chdir(V1)
    command = ["reproduce", "--resume", run_id, cluster.flag, f"--output={tmp_path}", "--json"]
    command += ["--cpus-per-trial=1"]  # In place of the two that it started with.
    with monkeypatch.context() as patch:
        patch.setattr(ray_tune, "run_trial", broken)
        patch.setattr(ray_tune, "MAX_RESTARTS", 0)
        refusal = thenwhat(*command).refusal
    assert "context-3 could not be trained" in refusal and f"--resume {run_id}" in refusal
    page = (tmp_path / "context.md").read_text()
    assert "| 3 sentences | failed |" in page and "| 1 sentence | 0.00 (" in page
    assert "use `thenwhat reproduce --resume`" in thenwhat("train", "--resume", run_id).refusal

    done, expected = thenwhat(*command).json, json.loads((stored / "expected.json").read_text())
    assert expected["metrics"] and done["metrics"].items() >= expected["metrics"].items()
    runs = tracking.children(store, store.get_run(run_id))
    assert [run.info.status for run in runs] == ["FINISHED"] * 8
    assert [run.info.run_name[:3] for run in runs if "node" in run.data.tags] == ["1.2"]
    scored = {name: run.data.metrics for name, run in children(store, run_id, "scores").items()}
    found = {name: metrics["valid/perplexity"] for name, metrics in scored.items() if metrics}
    assert found == pytest.approx(expected["perplexities"], abs=1e-3)
    assert cluster.used_files == [] and "has finished" in thenwhat(*command).refusal
