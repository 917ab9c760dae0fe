import statistics

import pytest

from pipelines import tracking
from tests.support import FIXTURES, GRU, model_weights, same_weights

WORDS = [
    GRU,
    f"--encoder.name={FIXTURES}/v1/encoder",
    "--model.hidden_size=4",
    "--training.epochs=2",
]


@pytest.fixture(scope="module")
def repeated(thenwhat):
    return thenwhat("train", *WORDS, "--seed=5", "--seeds=3", "--name=repeated", "--json").json


def test_seeds_give_a_mean_a_spread_and_one_model(thenwhat, store, repeated):
    runs = tracking.children(store, store.get_run(repeated["run_id"]))
    by_seed = {int(run.data.params["config.seed"]): run.data.metrics for run in runs}
    tests = [metrics["test/accuracy"] for metrics in by_seed.values()]
    assert by_seed.keys() == {5, 6, 7} and len(set(tests)) > 1
    assert repeated["metrics"]["test/accuracy_mean"] == pytest.approx(statistics.mean(tests))
    assert repeated["metrics"]["test/accuracy_std"] == pytest.approx(statistics.stdev(tests))

    best = max(sorted(by_seed), key=lambda seed: by_seed[seed]["valid/accuracy"])
    alone = thenwhat("train", *WORDS, f"--seed={best}", "--json").json
    assert repeated["model_uri"] == "models:/repeated/1"
    assert same_weights(model_weights(repeated["model_uri"]), model_weights(alone["model_uri"]))


def test_stopped_seeds_are_resumed(thenwhat, store, repeated, stop_after_a_checkpoint):
    run_id = stop_after_a_checkpoint(*WORDS, "--seed=5", "--seeds=3")
    assert [run.info.status for run in tracking.children(store, store.get_run(run_id))] == [
        "KILLED"
    ]
    assert thenwhat("train", "--resume", run_id, "--json").json["seeds"] == repeated["seeds"]


@pytest.mark.parametrize("count", ["0", "101", "two"])
def test_a_bad_number_of_seeds_is_refused(thenwhat, count):
    assert "--seeds" in thenwhat("train", *WORDS, "--seeds", count).refusal
