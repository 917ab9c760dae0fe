"""Outcomes, names and hints under `mlflow run`."""

import json
import subprocess
import sys

import pytest

from pipelines import tracking
from pipelines.runs.progress import MetricJournal
from tests.support import ROOT, TINY, with_scripts_on_path


@pytest.fixture
def launched(store, monkeypatch):
    """Start a run as the launcher does, for the next command in this process."""

    def start(verb, name=None):
        run = store.create_run("0", tags={"mlflow.project.entryPoint": verb}, run_name=name)
        monkeypatch.setenv("MLFLOW_RUN_ID", run.info.run_id)
        monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", "0")
        return run.info.run_id

    return start


@pytest.mark.slow(reason="it starts `mlflow run`, which starts another Python")
def test_a_refused_resume_is_plain_in_the_run_and_to_a_script(store):
    command = [sys.executable, "-m", "mlflow", "run", ROOT, "-e", "train", "--env-manager=local"]
    done = subprocess.run(
        [*command, "--run-name=mine", "-Presume=abc", "-Pjson=true"],
        env=with_scripts_on_path(),
        capture_output=True,
        text=True,
    )
    said = json.loads(done.stdout)
    assert (done.returncode, said["outcome"], said["exit_code"]) == (1, "refused", 2)
    run = store.get_run(said["run_id"])
    assert run.info.run_name == "mine"
    assert run.data.tags["mlflow.note.content"].startswith("**Outcome: refused.** cannot resume")
    assert (run.data.tags["outcome"], run.data.tags["exit_code"]) == ("refused", "2")
    assert run.data.tags["outcome_message"] == said["message"]
    assert "cannot resume abc" in said["message"]


@pytest.mark.parametrize(("given", "name"), [("gru-seed-3", "gru-seed-3"), (None, "train gru")])
def test_a_stopped_training_keeps_a_given_name_and_hints_at_a_parameter(
    thenwhat, store, launched, monkeypatch, given, name
):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(MetricJournal, "append", interrupt)
    run_id = launched("train", given)
    said = thenwhat("train", *TINY).err
    assert f"-P resume={run_id}" in said and "outcome stopped, exit code 130" in said
    assert f"http://127.0.0.1:5000/#/experiments/0/runs/{run_id}" in said
    run = store.get_run(run_id)
    assert (run.info.status, run.data.tags["outcome"]) == ("KILLED", "stopped")
    assert run.info.run_name == name
    assert tracking.resume_hint("abc") == "--resume abc"


def test_a_run_of_the_users_own_project_stays_open(thenwhat, store, launched):
    run_id = launched("their-pipeline")
    assert "cannot resume" in thenwhat("train", "--resume=abc").refusal
    run = store.get_run(run_id)
    assert run.info.status == "RUNNING" and "outcome" not in run.data.tags
    store.set_terminated(run_id)


def test_a_declared_outcome_lasts_until_the_run_is_reopened(store):
    def ending():
        run = store.get_run(run_id)
        return run.info.status, run.data.tags["outcome"], run.data.tags.get("outcome_message")

    with tracking.open_run({}) as run_id:
        tracking.set_outcome("refused", "no gain")
    assert ending() == ("FINISHED", "refused", "no gain")
    with pytest.raises(ValueError, match="late"), tracking.open_run({}, again=run_id):
        tracking.set_outcome("stopped", "out of time")
        raise ValueError("late")
    assert ending() == ("KILLED", "stopped", "out of time")
    with tracking.open_run({}, again=run_id):
        pass
    assert ending() == ("FINISHED", "finished", None)
