"""Frames and standard input, in place of files."""

import io
import json

import pandas as pd
import pyarrow as pa
import pytest

import thenwhat as api
from pipelines.runs.progress import MetricJournal
from tests.support import FIXTURES

STORIES, ITEMS = FIXTURES / "v1/stories.jsonl", FIXTURES / "v1/items.jsonl"
MODEL = FIXTURES / "v2/models/recurrent"
TINY = {"encoder.name": FIXTURES / "v1/encoder", "model.hidden_size": 4, "training.epochs": 2}


def frame_of(path):
    return pd.read_json(path, lines=True)


def inputs(store, run_id):
    datasets = (given.dataset for given in store.get_run(run_id).inputs.dataset_inputs)
    return {dataset.name: dataset.digest for dataset in datasets}


def test_a_stopped_run_on_frames_resumes_to_the_result_of_files(store, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    on_files = api.train("cloze/gru", data=STORIES, valid=ITEMS, name="frames", settings=TINY)
    frames = {"data": frame_of(STORIES), "valid": pa.table(frame_of(ITEMS))}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt) as stop:
        patch.setattr(MetricJournal, "append", interrupt)
        api.train("cloze/gru", **frames, name="frames", settings=TINY)
    resumed = api.train(resume=stop.value.__notes__[0].split()[-1])

    assert resumed.metrics == on_files.metrics
    digests = inputs(store, on_files.run_id)
    assert inputs(store, resumed.run_id) == {
        "data frame (train)": digests["stories.jsonl (train)"],
        "validation data frame (valid)": digests["items.jsonl (valid)"],
    }


def test_a_frame_and_standard_input_get_the_answers_of_a_file(thenwhat, monkeypatch, tmp_path):
    expected = list(api.predict(MODEL, input=ITEMS))
    assert list(api.predict(MODEL, input=frame_of(ITEMS))) == expected
    loaded = api.load(MODEL).predict(pa.table(frame_of(ITEMS)).to_pandas())
    assert [row["ending"] for row in loaded] == [row["ending"] for row in expected]

    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(ITEMS.read_bytes())))
    output = tmp_path / "answers.jsonl"
    assert thenwhat("predict", "--model", MODEL, "--input", "-", "--output", output).code == 0
    written = map(json.loads, output.read_text().splitlines())
    assert [row["scores"] for row in written] == [row["scores"] for row in expected]
