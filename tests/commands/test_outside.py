"""The product from outside this process: through `mlflow run` and from a wheel."""

import json
import os

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support import QUICK, ROOT, python
from thenwhat.environment import QUIET


@pytest.mark.slow(reason="it starts `mlflow run`, which starts another Python")
def test_mlflow_run_trains_in_the_one_run_that_it_started(trained, tmp_path, monkeypatch):
    from mlflow import MlflowClient

    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    parameters = [flag.removeprefix("--") for flag in QUICK]
    parameters += ["seed=3", "training.learning_rate=1e-3", "json=true"]
    command = ["-m", "mlflow", "run", ROOT, "-e", "train", "--env-manager=local"]
    done = python(*command, *(f"-P{p}" for p in parameters), cwd=tmp_path)
    assert "Failed to log" not in done.stderr
    result = json.loads(done.stdout)
    (run,) = MlflowClient(f"sqlite:///{tmp_path}/mlflow.db").search_runs(["0"])
    assert (run.info.run_id, run.info.status) == (result["run_id"], "FINISHED")
    assert run.info.run_name == "train gru"
    assert result["model_uri"] == "models:/story-cloze/1"
    assert result["metrics"] == trained["metrics"]
    assert list((tmp_path / "mlruns").rglob("weights.safetensors"))


@pytest.mark.slow(reason="it builds the wheel, and trains in another Python")
def test_the_wheel_trains_outside_the_checkout(store, trained, wheel, tmp_path):
    site, path = wheel
    assert (site / "thenwhat" / "py.typed").is_file()
    train = ["-m", "thenwhat", "train", *QUICK, "--seed=3", "--json"]
    result = json.loads(python(*train, cwd=tmp_path, PYTHONPATH=path).stdout)
    assert result["metrics"] == trained["metrics"]
    assert store.get_run(result["run_id"]).data.tags["mlflow.source.name"].startswith(str(site))


@pytest.mark.slow(reason="it starts a Jupyter kernel, which trains")
def test_the_example_notebook_runs_from_the_wheel_and_shows_tables(wheel, tmp_path):
    notebook = nbformat.read(ROOT / "examples/quickstart.ipynb", as_version=4)
    environment = {k: v for k, v in os.environ.items() if k not in (*QUIET, "MLFLOW_TRACKING_URI")}
    client = NotebookClient(notebook, resources={"metadata": {"path": tmp_path}})
    client.execute(env=environment | {"PYTHONPATH": wheel[1]})

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    results = [output.data for output in outputs if output.output_type == "execute_result"]
    assert len(results) == 7 and all("<table" in result["text/html"] for result in results)
    assert any("image/png" in output.get("data", ()) for output in outputs)
    assert "%|" not in "".join(output.get("text", "") for output in outputs)  # No bar as text.
    (state,) = notebook.metadata.widgets.values()
    widgets = [widget["state"] for widget in state["state"].values()]
    labels = " ".join(str(widget.get("value")) for widget in widgets)
    assert "Training" in labels and "artifacts" not in labels
    assert "danger" not in [widget.get("bar_style") for widget in widgets]


@pytest.mark.parametrize("words", [["--help"], ["train", "--help"], ["presets"]])
def test_help_imports_no_slow_library(words):
    done = python("-X", "importtime", "-m", "thenwhat", *words, cwd=ROOT)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "thenwhat.cli" in imported
    assert not imported & {"torch", "mlflow", "numpy", "spacy", "transformers", "pyarrow", "gradio"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train --valid=no.csv", "found no file or folder"),
        ("predict --model=cloze/nli --input=no/*.csv", "found no file or folder"),
        ("train --training.stepz=3", "no setting training.stepz. Did you mean training.steps"),
        ("train --data=odd.csv --columns.context=tale", "--columns.context"),
        ("evaluate --model=cloze/nli --data=odd.csv", "--columns.context"),
        ("predict --model=next/language-model --input=odd.csv", "--columns.context"),
    ],
)
def test_a_wrong_path_setting_or_column_is_refused_before_torch_loads(words, message, tmp_path):
    (tmp_path / "odd.csv").write_text("plot,left,right\nEva ran.,She won.,She lost.\n")
    code = "import sys, thenwhat.cli as cli; print(cli.main(sys.argv[1:]), 'torch' in sys.modules)"
    done = python("-c", code, *words.replace("odd.", f"{tmp_path}/odd.").split(), cwd=ROOT)
    assert done.stdout == "2 False\n"
    assert message in done.stderr
