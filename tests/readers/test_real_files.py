import os
from pathlib import Path

import pytest

from modeling.errors import UserError
from pipelines.data.readers import read_records
from pipelines.data.records import Story

FOLDER = os.environ.get("THENWHAT_REAL_DATA")
pytestmark = [
    pytest.mark.realdata,
    pytest.mark.skipif(not FOLDER, reason="THENWHAT_REAL_DATA is not set"),
]


def read(name):
    return list(read_records(str(Path(FOLDER, "stories", name))))


@pytest.mark.parametrize(
    ("name", "count"), [("rocstories.csv.gz", 70_657), ("wild/rocstories_noheader_1k.csv", 1_000)]
)
def test_stories(name, count):
    stories = read(name)
    assert len(stories) == count
    assert all(isinstance(s, Story) and len(s.context) == 4 and s.id for s in stories)


@pytest.mark.parametrize(
    ("name", "count", "labels"),
    [
        ("cloze_test_val__spring2016.csv", 1_871, {1, 2}),
        ("cloze_test_test__spring2016.csv", 1_871, {1, 2}),
        ("cloze_test_val__winter2018.csv", 1_571, {1, 2}),
        ("cloze_test_test__winter2018.csv", 1_571, {None}),
        ("wild/eth2018_test_noheader_utf8.csv", 2_343, {None}),
        ("wild/eth2019_test_noid_nolabel_quoted.csv", 2_343, {None}),
        ("wild/xstory_cloze_en_train.jsonl", 360, {1, 2}),
    ],
)
def test_cloze_items(name, count, labels):
    items = read(name)
    assert len(items) == count
    assert {item.label for item in items} == labels
    assert {(len(item.context), len(item.endings)) for item in items} == {(4, 2)}


def test_a_byte_order_mark_changes_nothing():
    # The copies differ in how a few characters were garbled, so their text is not compared.
    marked, plain = read("wild/spring2016_test_bom.csv"), read("cloze_test_test__spring2016.csv")
    assert [(item.id, item.label) for item in marked] == [(item.id, item.label) for item in plain]


def test_another_encoding_is_named():
    with pytest.raises(UserError, match=r"nonutf8\.csv, row 800: .*save the file again as UTF-8"):
        read("wild/eth2018_test_noheader_nonutf8.csv")
