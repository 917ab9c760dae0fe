"""Sweeps over language models that write the next sentence."""

import pytest

from tests.cluster.sweeps import V1, space, trials
from tests.modeling.writers import tiny_writer

SWEEPS = {
    "language-model": {"decoding.max_tokens": {"grid": [4, 16]}},
    "language-model-tuned": {"training.learning_rate": {"grid": [1e-5, 0.01]}},
}


@pytest.mark.parametrize("preset", SWEEPS)
def test_the_best_writer_is_registered_with_its_score(preset, thenwhat, store, cluster, tmp_path):
    metric = "perplexity" if "tuned" in preset else "strict_unigram_precision"
    words = [f"--preset=next/{preset}", f"--backbone.name={tiny_writer(tmp_path / 'backbone')}"]
    words += [f"--data={V1}/stories.jsonl", f"--valid={V1}/trees.conllu"]
    if "tuned" in preset:
        words += ["--training.steps=4", "--decoding.max_tokens=4"]
    grid = space(tmp_path, SWEEPS[preset], metric=metric)
    done = thenwhat("tune", grid, *words, cluster.flag, "--json").json

    runs = trials(store, done["run_id"]).values()
    assert [run.info.status for run in runs] == ["FINISHED"] * 2
    scores = [run.data.metrics[f"valid/{metric}"] for run in runs]
    best = min(scores) if metric == "perplexity" else max(scores)
    assert done["metrics"][f"valid/{metric}"] == pytest.approx(best)
    assert done["model_uri"].startswith("models:/next-sentence/")
