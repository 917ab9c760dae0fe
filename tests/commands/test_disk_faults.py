"""Full and read-only disks, a moved folder and an old store: one message, whose remedy works."""

import re
import shlex
import shutil
import subprocess
import sys

import mlflow
import pytest

from tests.support import FIXTURES, TINY, with_scripts_on_path
from thenwhat import relocate

UNSHARE = ["unshare", "--map-root-user", "--mount"]
PREDICT = ["predict", "--model=models:/story-cloze/1", f"--input={FIXTURES}/v1/items.jsonl"]


@pytest.fixture
def project(store, tmp_path, monkeypatch):
    """An empty folder to work in, with MLflow's default store."""
    (folder := tmp_path / "project").mkdir()
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    monkeypatch.chdir(folder)
    yield folder
    mlflow.set_tracking_uri(None)


@pytest.fixture
def train_on_tmpfs(project, empty_cache):
    mount = ["mount", "-t", "tmpfs", "tmpfs"]
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, *mount, project]).returncode:
        pytest.skip("this account cannot mount a tmpfs in a namespace of its own")

    def run(folder, options):
        folder.mkdir(exist_ok=True)
        steps = [
            [*mount, str(folder), "-o", options],
            ["cd", str(project)],
            [sys.executable, "-m", "thenwhat", "train", *TINY],
        ]
        command = [*UNSHARE, "sh", "-c", " && ".join(map(shlex.join, steps))]
        done = subprocess.run(command, capture_output=True, text=True)
        assert "Traceback" not in done.stderr and done.stderr.count("thenwhat: error:") == 1
        return done.returncode, done.stderr.splitlines()[-1]

    return run


@pytest.mark.slow(reason="it trains in a mount namespace of its own")
def test_a_full_disk(train_on_tmpfs, project):
    code, message = train_on_tmpfs(project, "size=1500k")
    assert code == 1 and f"cannot use {project}/ml" in message and "make room" in message


@pytest.mark.slow(reason="it trains in a mount namespace of its own")
def test_a_read_only_folder(train_on_tmpfs, project):
    code, message = train_on_tmpfs(project, "ro")
    assert code == 2 and f"{project}, which is read-only" in message


@pytest.mark.slow(reason="it trains in a mount namespace of its own")
def test_a_read_only_cache(train_on_tmpfs, empty_cache):
    code, message = train_on_tmpfs(empty_cache, "ro")
    assert code == 2 and f"{empty_cache} is read-only; set THENWHAT_CACHE" in message


@pytest.mark.slow(reason="it makes a store of its own, and trains there twice")
def test_a_moved_folder(thenwhat, project, monkeypatch):
    assert thenwhat("train", *TINY).code == 0
    answers = thenwhat(*PREDICT).rows
    monkeypatch.chdir(shutil.copytree(project, project.with_name("new place")))
    assert thenwhat(*PREDICT).rows == answers
    assert "moved or copied here" in thenwhat("train", *TINY).refusal
    shutil.rmtree(project)
    assert f"looks for its models in {project}/mlruns" in thenwhat(*PREDICT).refusal

    monkeypatch.setattr(sys, "argv", ["relocate"])
    relocate.main()
    assert thenwhat(*PREDICT).rows == answers
    assert thenwhat("train", *TINY, "--json").json["model_uri"] == "models:/story-cloze/2"
    assert not project.exists()


@pytest.mark.slow(reason="it runs MLflow's migration")
def test_an_old_mlruns_folder(thenwhat, project, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
        old = mlflow.MlflowClient(str(project / "mlruns")).create_run("0").info.run_id
    command = re.search(r"`(.*)`", thenwhat("train", *TINY).refusal)[1]
    subprocess.run(shlex.split(command), env=with_scripts_on_path(), check=True)
    new = thenwhat("train", *TINY, "--json").json["run_id"]
    runs = mlflow.MlflowClient(f"sqlite:///{project}/mlflow.db").search_runs(["0"])
    assert [run.info.run_id for run in runs] == [new, old]
