import os
from pathlib import Path

import pytest

from pipelines.data.readers import read_documents

FOLDER = os.environ.get("THENWHAT_REAL_DATA")
pytestmark = [
    pytest.mark.realdata,
    pytest.mark.skipif(not FOLDER, reason="THENWHAT_REAL_DATA is not set"),
]


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("wikipedia/enwiki-*.jsonl.gz", 36_852),
        ("wikipedia/formats/wikiextractor-doc-2014.txt.gz", 334),
        ("wikipedia/formats/wikiextractor-json.jsonl.gz", 35),
        ("wikipedia/formats/wikitext-2-valid.txt.gz", 60),
        ("wikipedia/formats/enwiki-pages-articles-shortened.xml.bz2", 106),
        ("stories/rocstories.csv.gz", 70_657),
        ("stories/wild/spring2016_test_bom.csv", 1_871),
        ("stories/wild/rocstories_noheader_1k.csv", 1_000),
    ],
)
def test_documents(name, count):
    assert sum(1 for _ in read_documents(str(Path(FOLDER, name)))) == count


@pytest.mark.parametrize(
    ("name", "count"),
    [("ewt-ud-dev", 2_001), ("gum-ud-train", 3_707), ("gum-ud-dev", 438), ("gum-ud-test", 491)],
)
def test_treebanks(name, count):
    documents = list(read_documents(str(Path(FOLDER, "treebanks", f"en_{name}.conllu.gz"))))
    assert sum(len(d.passages) for d in documents) == sum(len(d.trees) for d in documents) == count
