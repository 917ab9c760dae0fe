"""Whose code a registered model runs, also for one that commit f237663 registered."""

import json
import tarfile
from zipfile import ZipFile

import pytest

import thenwhat as api
from benchmarks.serving import post, served
from tests.support import FIXTURES, ROOT, python, with_scripts_on_path

ITEM = {"context": ["Eva ran.", "She led."], "endings": ["She won.", "It sank.", "NA"]}
FLAGS = [f"--context={json.dumps(ITEM['context'])}", f"--ending={json.dumps(ITEM['endings'])}"]
EXPECTED = pytest.approx(
    json.loads((FIXTURES / "v2/expected-registered.json").read_text()), abs=1e-5
)
LOAD = f"""
import json, sys
import mlflow.pyfunc
answers = [mlflow.pyfunc.load_model(uri).predict([{ITEM}]).probabilities[0] for uri in sys.argv[1:]]
print(json.dumps({{"answers": answers, "code": sys.modules["modeling"].__file__}}), flush=True)
"""

slow = pytest.mark.slow(reason="a process of its own imports MLflow and torch")


@pytest.fixture(scope="module")
def old_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("registered")
    with tarfile.open(FIXTURES / "v2/registered.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def test_an_old_version_opens_in_python_and_in_the_commands(thenwhat, store, old_model):
    store.create_registered_model("old")
    store.create_model_version("old", str(old_model))
    assert list(api.load("models:/old/1").choose(**ITEM).probabilities) == EXPECTED
    assert thenwhat("predict", "--model=models:/old/1", *FLAGS).json["probabilities"] == EXPECTED


@slow
def test_an_old_version_runs_its_own_code_and_thenwhat_then_says_so(old_model, tmp_path):
    done = python("-c", f"{LOAD}import thenwhat", old_model, cwd=tmp_path, code=1)
    loaded = json.loads(done.stdout)
    assert loaded["answers"] == [EXPECTED] and loaded["code"].startswith(str(old_model))
    assert "load that with thenwhat.load, or in a process of its own" in done.stderr


@slow
def test_an_old_version_is_served(old_model, tmp_path):
    with served(str(old_model), tmp_path / "log", with_scripts_on_path()) as port:
        _, body = post(port, {"inputs": [ITEM]})
    assert [row["probabilities"] for row in body["predictions"]] == [EXPECTED]


@slow
def test_a_new_version_runs_the_installed_release(thenwhat, trained, tmp_path):
    from mlflow.artifacts import download_artifacts

    model = download_artifacts(trained["model_uri"], dst_path=str(tmp_path / "model"))
    with ZipFile(tmp_path / "model/artifacts/code.zip", "w") as code:
        for package in ("thenwhat", "pipelines", "modeling"):
            code.writestr(f"{package}/__init__.py", "1 / 0")
    done = python("-c", f"{LOAD}import thenwhat", model, model, cwd=tmp_path)
    expected = thenwhat("predict", "--model", model, *FLAGS).json["probabilities"]
    assert json.loads(done.stdout) == {
        "answers": [pytest.approx(expected, abs=1e-5)] * 2,
        "code": str(ROOT / "modeling/__init__.py"),
    }


@pytest.mark.parametrize(
    ("name", "call"), [("modeling", ""), ("pipelines", ""), ("tuning", "; thenwhat.tune('x')")]
)
def test_a_users_module_with_an_internal_name_is_pointed_out(tmp_path, name, call):
    (own := tmp_path / f"{name}.py").touch()
    said = python("-c", f"import thenwhat{call}", cwd=tmp_path, code=1).stderr
    assert f"that name is taken by {own}. If that is your own code, rename it" in said


def test_a_users_tuning_module_does_not_hinder_the_rest(tmp_path):
    (tmp_path / "tuning.py").touch()
    assert "Train" in python("-m", "thenwhat", "--help", cwd=tmp_path).stdout
