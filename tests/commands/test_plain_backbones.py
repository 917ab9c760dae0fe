"""Backbones that cannot share a context, through the whole pipeline."""

import pytest

from tests.modeling.test_architectures import backbone
from tests.support import FIXTURES

FEW = ["--data=sample", "--stories.limit=8", "--items.valid_limit=12", "--training.epochs=1"]
WHOLE = ["--backbone.layers=null", "--backbone.frozen_layers=0", "--training.precision=float32"]


@pytest.mark.parametrize(
    ("preset", "name"), [("cross-encoder", "deberta-v2"), ("language-model-tuned", "bloom")]
)
@pytest.mark.slow(reason="trains and registers a model of its own")
def test_it_is_tuned_and_its_run_records_how_it_read(thenwhat, store, tmp_path, preset, name):
    words = [f"--preset=cloze/{preset}", f"--backbone.name={backbone(tmp_path, name).name}"]
    result = thenwhat("train", *words, *FEW, *WHOLE, "--json").json
    params = store.get_run(result["run_id"]).data.params
    (read_once,) = (value for key, value in params.items() if key.endswith("read_once"))
    assert (read_once.lower() == "false") == (preset == "cross-encoder")
    items = FIXTURES / "v1/items.jsonl"
    rows = thenwhat("predict", "--model", result["model_uri"], "--input", items).rows
    assert [sum(row["probabilities"]) for row in rows] == pytest.approx([1] * 3, abs=1e-3)
