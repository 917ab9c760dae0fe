import re
import shutil
import signal
import subprocess
import sys

import mlflow
import pytest

from modeling.training.checkpoints import Checkpoints
from pipelines import tracking
from pipelines.runs.workspace import Workspace
from tests.support import FIXTURES, QUICK, ROOT, TINY, model_weights, overridden, same_weights

LONG = [
    *QUICK,
    "--training.epochs=12",
    "--training.batch_size=10",
    "--training.validate_every=13",
    "--model.input_dropout=0.1",
    "--negatives.near=1",
]


def loss_curve(store, run_id):
    return {point.step: point.value for point in store.get_metric_history(run_id, "train/loss")}


@pytest.fixture(scope="module")
def unbroken(thenwhat):
    return thenwhat("train", *LONG, "--json").json


@pytest.mark.parametrize(
    ("stop", "code", "status"),
    [(signal.SIGINT, 130, "KILLED"), (signal.SIGKILL, -9, "RUNNING")],
    ids=["ctrl-c", "kill -9"],
)
@pytest.mark.slow(reason="it signals a training in another process")
def test_a_stopped_run_goes_on_to_the_same_weights(thenwhat, store, unbroken, stop, code, status):
    with subprocess.Popen(
        [sys.executable, "-m", "thenwhat", *overridden(["train", *LONG])],
        cwd=ROOT,
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background jobs inherit an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        said = ""
        while "step 13:" not in said:
            line = process.stderr.readline()
            assert line, said
            said += line
        process.send_signal(stop)
        said += process.stderr.read()
    assert process.returncode == code and "Traceback" not in said
    old = re.search(r"--resume (\w+)", said)[1]
    assert store.get_run(old).info.status == status

    result = thenwhat("train", "--resume", old, "--json").json
    assert same_weights(model_weights(result["model_uri"]), model_weights(unbroken["model_uri"]))
    assert result["metrics"] == unbroken["metrics"]
    assert loss_curve(store, result["run_id"]) == loss_curve(store, unbroken["run_id"])
    old_run, new_run = store.get_run(old), store.get_run(result["run_id"])
    assert (old_run.info.status, old_run.data.tags["resumed_as"]) == ("KILLED", result["run_id"])
    assert old_run.data.tags["outcome"] == "stopped"
    assert (new_run.info.status, new_run.data.tags["resumed_from"]) == ("FINISHED", old)
    assert "has finished" in thenwhat("train", "--resume", old).refusal


def test_a_run_from_another_model_survives_two_stops(thenwhat, store, stop_after_a_checkpoint):
    words = [*TINY[:2], f"--init-from={FIXTURES}/v1/models/recurrent"]
    first = stop_after_a_checkpoint(*words)
    second = stop_after_a_checkpoint("--resume", first)
    resumed = thenwhat("train", "--resume", first, "--json").json
    whole = thenwhat("train", *words, "--json").json
    assert store.get_run(resumed["run_id"]).data.tags["resumed_from"] == second
    assert loss_curve(store, resumed["run_id"]) == loss_curve(store, whole["run_id"])


def test_resuming_needs_the_same_data_and_a_stopped_run(
    thenwhat, stop_after_a_checkpoint, tmp_path
):
    data = shutil.copy(FIXTURES / "v1" / "stories.jsonl", tmp_path / "stories.jsonl")
    run_id = stop_after_a_checkpoint(*TINY, "--data", data)
    with Workspace(run_id).in_use():
        assert "still training" in thenwhat("train", "--resume", run_id).refusal
    data.write_text(data.read_text().replace("kite", "ball"))
    assert "the train data changed" in thenwhat("train", "--resume", run_id).refusal
    Workspace(run_id).remove()
    assert "nothing to resume" in thenwhat("train", "--resume", run_id).refusal


@pytest.mark.parametrize("seeds", [1, 2])
def test_a_run_stopped_just_after_registering_registers_once(thenwhat, store, monkeypatch, seeds):
    def interrupt(*_):
        raise KeyboardInterrupt

    name = f"once-{seeds}"
    with monkeypatch.context() as patch:
        patch.setattr(mlflow.MlflowClient, "update_model_version", interrupt)
        said = thenwhat("train", *TINY, f"--name={name}", f"--seeds={seeds}").err
        run_id = re.search(r"--resume (\w+)", said)[1]
        assert thenwhat("train", "--resume", run_id).code == 130
    result = thenwhat("train", "--resume", run_id, "--json").json
    (version,) = store.search_model_versions(f"name = '{name}'")
    assert result["model_uri"] == f"models:/{name}/1" and "Validation" in version.description
    last = store.get_run(result["run_id"])
    curves = [
        loss_curve(store, run.info.run_id) for run in tracking.children(store, last) or [last]
    ]
    assert [list(curve) for curve in curves] == [[1, 2]] * seeds


def test_a_run_stopped_before_its_first_checkpoint_starts_over(thenwhat, store, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device", "latest.safetensors")

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoints, "save", full)
        outcome = thenwhat("train", *TINY)
    assert outcome.code == 1 and "No space left on device" in outcome.err
    run_id = re.search(r"--resume (\w+)", outcome.err)[1]
    assert store.get_run(run_id).info.status == "FAILED"
    resumed = thenwhat("train", "--resume", run_id, "--json").json
    assert list(loss_curve(store, resumed["run_id"])) == [1, 2]
