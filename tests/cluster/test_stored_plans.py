"""Sweeps and reproductions of format version 2, stopped before their first trial."""

import json

import pytest

from tests.support import FIXTURES

V3 = FIXTURES / "v3"


@pytest.mark.parametrize(("verb", "noun"), [("tune", "sweep"), ("reproduce", "reproduction")])
def test_a_version_2_plan_ends_as_it_did(
    verb, noun, thenwhat, store, cluster, tmp_path, monkeypatch
):
    run_id = store.create_run("0", tags={"verb": verb}).info.run_id
    store.log_artifact(run_id, V3 / f"{noun}.json")
    monkeypatch.chdir(FIXTURES / "v1")
    done = thenwhat(verb, "--resume", run_id, cluster.flag, f"--output={tmp_path}/out", "--json")
    expected = json.loads((V3 / "expected.json").read_text())[noun]
    assert {key: done.json["metrics"][key] for key in expected} == pytest.approx(expected, abs=1e-3)
