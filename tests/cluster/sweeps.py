"""Helpers for the tests of sweeps."""

import re

import yaml
from mlflow.artifacts import load_dict

from pipelines import tracking
from tests.support import FIXTURES, GRU

V1 = FIXTURES / "v1"
CLOZE = [GRU, f"--encoder.name={V1}/encoder", "--model.hidden_size=4"]  # On the bundled sample.
DIVERGING = 1e38


def space_file(folder, parameters, **search):
    path = folder / "space.yaml"
    path.write_text(yaml.safe_dump({"parameters": parameters, **search}, sort_keys=False))
    return path


def space(folder, parameters, **search):
    return f"--space={space_file(folder, parameters, **search)}"


def trials(store, parent_id):
    """The child runs by their trial's name, of which no two may share one."""
    runs = tracking.children(store, store.get_run(parent_id))
    named = {run.info.run_name.partition(":")[0]: run for run in runs}
    assert len(named) == len(runs)
    return dict(sorted(named.items()))


def ends(store, parent_id):
    return [
        (run.data.tags["outcome"], run.info.status) for run in trials(store, parent_id).values()
    ]


def curve(store, run, name="train/loss"):
    history = store.get_metric_history(run.info.run_id, name)
    return sorted((point.step, point.value) for point in history)


def logged_leaderboard(store, run_id):
    table = load_dict(f"{store.get_run(run_id).info.artifact_uri}/leaderboard.json")
    return [dict(zip(table["columns"], row, strict=True)) for row in table["data"]]


def sweep_id(stderr):
    return re.search(r"--resume (\w+)", stderr)[1]
