"""What each format version stored still opens, and gives the answers that it gave then.

The fixtures never change. A new format version adds a folder beside them.
"""

import json
import shutil

import pytest

from pipelines.workspace import Workspace
from tests.support import FIXTURES

V1 = FIXTURES / "v1"
EXPECTED = json.loads((V1 / "expected.json").read_text())


@pytest.mark.parametrize("name", ["recurrent", "attention", "tcnn"])
def test_a_version_1_model_folder(thenwhat, name, monkeypatch, empty_cache):
    monkeypatch.chdir(V1)
    rows = thenwhat("predict", "--model", f"models/{name}", "--input", "items.jsonl").rows
    for row, expected in zip(rows, EXPECTED[name], strict=True):
        assert row["probabilities"] == pytest.approx(expected, abs=1e-4)


def test_a_version_1_model_knows_what_it_has_seen(thenwhat):
    command = ["evaluate", "--model", V1 / "models" / "recurrent", "--json", "--data"]
    assert thenwhat(*command, V1 / "stories.jsonl").json["counts"]["test_items_trained_on"] == 6
    assert thenwhat(*command, V1 / "items.jsonl").json["counts"]["test_items_chosen_on"] == 3


@pytest.mark.parametrize("name", ["t1-t2-attention", "e1-e2-t2", "most-common"])
def test_a_version_1_next_model_folder(thenwhat, name):
    command = ["evaluate", "--model", V1 / "models" / name, "--data", V1 / "trees.conllu", "--json"]
    result = thenwhat(*command).json
    stored = EXPECTED[name]
    assert {key: result["metrics"][key] for key in stored["metrics"]} == pytest.approx(
        stored["metrics"], rel=1e-3
    )
    assert result["counts"].items() >= stored["counts"].items()


@pytest.mark.parametrize(
    ("folder", "losses"), [("stopped-run", "resumed_losses"), ("stopped-next-run", "next_losses")]
)
def test_a_version_1_stopped_run(thenwhat, store, monkeypatch, folder, losses):
    run_id = store.create_run("0").info.run_id
    shutil.copytree(V1 / folder, Workspace(run_id).folder)
    monkeypatch.chdir(V1)
    result = thenwhat("train", "--resume", run_id, "--json").json
    found = [point.value for point in store.get_metric_history(result["run_id"], "train/loss")]
    assert found == pytest.approx(EXPECTED[losses], abs=1e-3)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("config.json", lambda b: b.replace(b'version": 1', b'version": 2'), "upgrade thenwhat"),
        ("config.json", lambda b: b[:-20], "is damaged"),
        ("config.json", lambda b: b.replace(b'size": 2', b'size": 3'), "is damaged"),
        ("weights.safetensors", lambda b: b[:-4], "is damaged"),
        ("encoder-1/model.safetensors", lambda b: b[:-4], "cannot load the encoder"),
    ],
)
def test_a_newer_or_damaged_model_is_refused(
    thenwhat, name, change, message, tmp_path, empty_cache
):
    folder = shutil.copytree(V1 / "models" / "recurrent", tmp_path / "model")
    (folder / name).write_bytes(change((folder / name).read_bytes()))
    assert message in thenwhat("predict", "--model", folder, "--input", V1 / "items.jsonl").refusal
