"""With no address, the product starts a Ray of its own."""

import io
import ipaddress
import socket
from contextlib import redirect_stdout
from pathlib import Path

import psutil
import pytest
from mlflow.artifacts import load_dict

from pipelines.tasks.cloze.predictor import ClozePredictor
from pipelines.tasks.cloze.trainer import ClozeTrainer
from tests.cluster.sweeps import DIVERGING, V1, curve, ends, logged_leaderboard, space_file, trials
from tests.support import model_weights, same_weights
from thenwhat import tune
from tuning.trials.leaderboard import Leaderboard

PARAMETERS = {
    "negatives.random": {"grid": [1, 4]},
    "training.learning_rate": {"grid": [0.01, DIVERGING]},
}


def unroutable_attempts():
    """In a sealed network, the kernel counts each attempt to reach another address."""
    names, counts = Path("/proc/net/snmp").read_text().splitlines()[:2]
    six = dict(line.split() for line in Path("/proc/net/snmp6").read_text().splitlines())
    four = dict(zip(names.split(), counts.split(), strict=True))
    return int(four["OutNoRoutes"]) + int(six["Ip6OutNoRoutes"])


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


@pytest.fixture(scope="module")
def swept(store, tmp_path_factory):
    """One sweep through the Python function, and what was seen while it ran."""
    seen = {"listening": set(), "prepared": 0, "scored": [], "attempts": -unroutable_attempts()}

    def spy(patch, owner, name, note):
        original = getattr(owner, name)
        patch.setattr(owner, name, lambda *given: (note(*given), original(*given))[1])

    def note_sockets(*_):
        sockets = psutil.net_connections()
        seen["listening"] |= {sock.laddr.ip for sock in sockets if sock.laddr and not sock.raddr}

    space = space_file(tmp_path_factory.mktemp("sweep"), PARAMETERS, seeds=2)
    settings = {"encoder.name": V1 / "encoder", "model.hidden_size": 4, "training.epochs": 3}
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(io.StringIO()) as stdout:
        spy(patch, Leaderboard, "log_trial_end", lambda _, trial: print(trial.name))
        spy(patch, Leaderboard, "log_trial_end", note_sockets)
        spy(patch, ClozeTrainer, "prepare", lambda _: seen.update(prepared=seen["prepared"] + 1))
        spy(patch, ClozePredictor, "score_split", lambda *given: seen["scored"].append(given[2]))
        result = tune(space, preset="cloze/gru", settings=settings, name="swept", cpus_per_trial=1)
    seen["attempts"] += unroutable_attempts()
    return result, seen | {"stdout": stdout.getvalue()}


def test_it_listens_on_loopback_and_contacts_nothing_else(swept):
    _, seen = swept
    assert seen["listening"] and all(map(is_loopback, seen["listening"]))
    assert seen["attempts"] == 0


def test_the_kernel_would_count_an_attempt():
    before = unroutable_attempts()
    with socket.socket(type=socket.SOCK_DGRAM) as probe, pytest.raises(OSError):
        probe.connect(("192.0.2.1", 9))  # Only looks for a route, to an address kept for examples.
    assert unroutable_attempts() == before + 1


def test_the_callers_standard_output_has_what_it_printed_while_ray_ran(store, swept):
    result, seen = swept
    assert sorted(seen["stdout"].splitlines()) == list(trials(store, result.run_id))


def test_each_trial_is_a_child_with_its_true_end(store, swept):
    result, _ = swept
    runs = trials(store, result.run_id)
    assert store.get_run(result.run_id).info.status == "FINISHED"
    for name, end in zip(runs, ends(store, result.run_id), strict=True):
        assert end == (("finished", "FINISHED") if name[0] in "13" else ("failed", "FAILED"))
    assert {"1.1", "1.2", "2.1", "3.1", "3.2", "4.1"} <= runs.keys()
    assert "lower training.learning_rate" in runs["2.1"].data.tags["error"]
    params = runs["3.2"].data.params
    assert (params["config.negatives.random"], params["config.seed"]) == ("4", "1")
    assert [step for step, _ in curve(store, runs["3.2"], "valid/curve/accuracy")] == [4, 8, 12]


def test_data_and_workers_are_made_once(store, swept):
    result, seen = swept
    runs = trials(store, result.run_id).values()
    assert seen["prepared"] == 1
    assert len({run.data.tags["process"] for run in runs}) <= psutil.cpu_count()
    assert {run.data.tags["threads"] for run in runs} == {"1"}


def test_the_mean_over_seeds_picks_the_one_model_that_is_tested(store, swept):
    result, seen = swept
    runs = trials(store, result.run_id)
    scores = {p: [runs[f"{p}.{s}"].data.metrics["valid/accuracy"] for s in (1, 2)] for p in (1, 3)}
    best = max(scores, key=lambda point: sum(scores[point]))
    assert result.leaderboard[0]["point"] == best
    assert result.leaderboard[0]["valid/accuracy"] == pytest.approx(sum(scores[best]) / 2)
    assert result.metrics["valid/accuracy"] == max(scores[best])
    assert seen["scored"].count("test") == 1
    assert not [key for run in runs.values() for key in run.data.metrics if key.startswith("test")]
    assert result.model_uri == "models:/swept/1"


def test_the_written_preset_trains_the_same_model(thenwhat, swept, one_thread):
    result, _ = swept
    assert result.preset.name == f"best-space-{result.run_id[:8]}.yaml"
    again = thenwhat("train", "--preset", result.preset, "--json").json
    assert same_weights(model_weights(again["model_uri"]), model_weights(result.model_uri))


def test_the_parent_has_a_leaderboard_plots_and_importances(store, swept):
    result, _ = swept
    run = store.get_run(result.run_id)
    logged = logged_leaderboard(store, result.run_id)
    assert [row["outcome"] for row in result.leaderboard] == ["finished"] * 2 + ["failed"] * 2
    assert [(row["point"], row["negatives/random"]) for row in logged] == [
        (row["point"], row["negatives.random"]) for row in result.leaderboard
    ]
    assert not [name for name in logged[0] if "." in name]  # The UI would show its cells blank.
    plots = {Path(file.path).stem for file in store.list_artifacts(result.run_id, "plots")}
    assert plots == {*PARAMETERS, "importances"}
    shares = load_dict(f"{run.info.artifact_uri}/importances.json")["shares"]
    assert shares == pytest.approx({"negatives.random": 1, "training.learning_rate": 0})
    assert "negatives.random" in run.data.tags["mlflow.note.content"]
    assert result.metrics["trials/finished"] == 4
