"""Flags that name columns, and several right endings, from the command line."""

import pytest

from pipelines.data.records import ClozeItem
from pipelines.tasks.cloze.table import SentenceTable
from tests.support import FIXTURES, write_rows

OWN = ["--columns.context=story", "--columns.endings=options", "--columns.label=gold"]


def test_a_model_learns_from_own_columns_and_does_not_keep_their_names(thenwhat, tmp_path):
    endings = ["It went well.", "A goat sang.", "All was fine.", "The moon fell."]
    rows = [{"story": [f"Box {n} came.", "We saw."], "options": endings} for n in range(30)]
    data = write_rows(tmp_path / "own.jsonl", [row | {"gold": [0, 2]} for row in rows])
    fresh = [
        row | {"story": [f"Van {n} left.", "Ok."], "gold": [0, 2]} for n, row in enumerate(rows)
    ]
    test = write_rows(tmp_path / "test.jsonl", fresh)
    command = ["train", "--preset=cloze/ending-only", "--items.train=true", "--data", data]
    trained = thenwhat(*command, "--test", test, *OWN, "--language=de", "--json").json
    metrics = [trained["metrics"][f"test/{name}"] for name in ("accuracy", "recall_at_2", "mrr")]
    assert metrics == pytest.approx([1, 1, 1])
    command = ["predict", "--model", trained["model_uri"], "--input", test]
    assert "--columns.context" in thenwhat(*command).refusal
    assert {row["choice"] for row in thenwhat(*command, *OWN).rows} <= {1, 3}


def test_a_corpus_is_read_again_when_its_flags_change(thenwhat, tmp_path):
    rows = [{"a": ["I sat.", "I ate."], "b": ["I ran.", "I won.", "I slept."]}]
    command = ["evaluate", "--model", FIXTURES / "v1/models/t1-t2-attention", "--json", "--data"]
    command.append(write_rows(tmp_path / "own.jsonl", rows))
    items = [thenwhat(*command, f"--columns.text={name}").json["items"]["test"] for name in "ab"]
    assert items == [1, 2]


def test_no_right_ending_is_learnt_as_a_wrong_one():
    item = ClozeItem(("Go.",), ("A.", "B.", "C."), 1, also_right=(3,))
    assert SentenceTable([item]).true_first([item]).endings.tolist() == [[1, 2], [3, 2]]
