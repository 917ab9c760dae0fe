"""A stopped run on running text ends as it did in the release that began it.

Each job-N fixture was stopped and then finished by the code that wrote version N of a job. The
texts are model-written.
"""

import json
import os
import shutil

import pytest

from pipelines.migrations import migrate
from pipelines.runs.resume import inputs_of
from pipelines.runs.workspace import Workspace
from tests.support import CPU, FIXTURES
from tuning.reproduce.plan import ReproductionPlan
from tuning.sweep.plan import SweepPlan

V4 = FIXTURES / "v4"
EXPECTED = json.loads((V4 / "expected.json").read_text())


@pytest.fixture
def stopped(store, monkeypatch, empty_cache):
    def restore(name, with_cache=True):
        run_id = store.create_run("0", tags={"verb": "train"}).info.run_id
        if with_cache and (V4 / name / "cache").exists():
            shutil.copytree(V4 / name / "cache", empty_cache, copy_function=shutil.copyfile)
        os.utime(shutil.copytree(V4 / name / "run", Workspace(run_id).folder))
        monkeypatch.chdir(V4)
        return run_id

    return restore


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stopped_run_ends_as_it_would_have_even_after_a_prune(thenwhat, store, stopped, name):
    run_id = stopped(name)
    assert thenwhat("cache", "--prune").code == 0
    result, expected = thenwhat("train", "--resume", run_id, "--json").json, EXPECTED[name]
    losses = [point.value for point in store.get_metric_history(result["run_id"], "train/loss")]
    assert losses == pytest.approx(expected["losses"], abs=1e-3)
    scores = {key: result["metrics"][key] for key in expected["metrics"]}
    assert scores == pytest.approx(expected["metrics"], rel=1e-3)
    data = "books" if "books" in name else "stories.jsonl"
    refusal = thenwhat("evaluate", "--model", result["model_uri"], "--data", data).refusal
    assert "--score-seen" in refusal


def test_old_shards_are_freed_with_their_run(thenwhat, stopped):
    stopped("job-2-books")
    assert thenwhat("cache", "--prune", "--discard", "all", "--json").json["size"] == 0


def test_books_whose_shards_are_gone_are_refused_with_the_reason(thenwhat, stopped):
    refusal = thenwhat("train", "--resume", stopped("job-1-books", with_cache=False)).refusal
    assert "this release reads them otherwise" in refusal


@pytest.mark.parametrize(("folder", "text_version"), [("v3", 2), ("v4", 3)])
def test_a_stored_plan_finds_its_data_unchanged(folder, text_version, monkeypatch):
    monkeypatch.chdir(FIXTURES / "v1")
    sweep, reproduction = (
        migrate(kind, json.loads((FIXTURES / folder / f"{kind}.json").read_text()), kind)
        for kind in ("sweep", "reproduction")
    )
    plan = SweepPlan.from_json(sweep["plan"])
    row = ReproductionPlan.from_json(reproduction["plan"]).job("context-1")
    jobs = (plan.job(plan.base), sweep["inputs"]), (row, reproduction["inputs"]["context-1"])
    for job, inputs in jobs:
        assert job.sources.text_version == text_version
        assert inputs_of(job.trainer(CPU)) == inputs
