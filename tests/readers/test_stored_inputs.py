"""Frames and standard input, read as files are."""

import gzip
import io
import json
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from modeling.errors import UserError
from pipelines.data.readers import read_documents, read_records
from pipelines.data.records import ClozeItem
from pipelines.data.sources import name_of
from thenwhat.flags import refuse_with_resume, source_of, sources_of

ROWS = [
    {"id": "a", "context": ["Al ran.", "He fell."], "endings": ["Ow.", "Yum."], "label": 1},
    {"id": None, "context": ["Bo sat.", "She ate."], "endings": ["Ow.", "Yum."], "label": 2},
]
ITEMS = [ClozeItem(tuple(row["context"]), tuple(row["endings"]), row["label"]) for row in ROWS]
STORY = ["Al ran home.", "He fell down.", "It hurt a lot.", "He got up.", "He went on."]
TABLE = pd.DataFrame([STORY] * 2, columns=[f"sentence{n}" for n in range(1, 6)])


@pytest.fixture
def pipe(monkeypatch):
    def fill(content):
        data = content.encode() if isinstance(content, str) else content
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
        return source_of("-")

    return fill


def saved(write):
    write(binary := io.BytesIO(), index=False)
    return binary.getvalue()


@pytest.mark.parametrize(
    "make",
    [
        iter,
        pd.DataFrame,
        pa.Table.from_pylist,
        lambda rows: pa.Table.from_pylist(rows).to_pandas(),  # Its lists are NumPy's.
        lambda rows: pd.DataFrame(rows).convert_dtypes().set_index("id"),
        lambda rows: [row | {"label": np.int64(row["label"])} for row in rows],
    ],
)
def test_every_kind_of_frame_is_the_same_source(make):
    source = source_of(make(ROWS))
    assert source == source_of(ROWS) != source_of(ROWS[:1])
    assert list(read_records(source)) == ITEMS


def test_frames_are_private_and_named_for_their_part(empty_cache, tmp_path):
    sources = sources_of([ROWS, tmp_path / "a.csv"], ROWS, pd.DataFrame(ROWS), False)
    names = [name_of(source) for source in (sources.train, sources.valid, sources.test)]
    assert names == ["data frame 1, a.csv", "validation data frame", "test data frame"]
    assert stat.S_IMODE(Path(sources.valid).parents[1].stat().st_mode) == 0o700


@pytest.mark.parametrize("make", [list, pd.DataFrame])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        (ROWS[0] | {"label": "first"}, "the label 'first'"),
        (ROWS[0] | {"endings": ["Ow.", b"Yum."]}, "expected text"),
        (ROWS[0] | {"endings": ["Ow.", "\ud800"]}, "lone surrogate"),
        ({"context": ROWS[0]["context"], "label": 1}, "ending"),
    ],
)
def test_a_bad_row_gets_a_files_message(make, row, message):
    with pytest.raises(UserError, match=f"^data frame, row 3: .*{message}"):
        list(read_records(source_of(make([*ROWS, row]))))


def test_columns_that_nothing_reads_may_hold_anything():
    frame = pd.DataFrame({"text": ["It rained."], "day": [pd.Timestamp(0)], "photo": [object()]})
    assert [d.passages for d in read_documents(source_of(frame))] == [("It rained.",)]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([], "data frame is empty"),
        (TABLE[:0], "data frame is empty"),
        ({"train": ROWS}, "one split"),
        ([ROWS[0], "Al ran."], "row 2: not a row of named cells"),
        (pd.DataFrame([["A.", "B."]], columns=["text", "text"]), "2 columns named 'text'"),
    ],
)
def test_what_is_no_table_is_refused(given, message):
    with pytest.raises(UserError, match=message):
        source_of(given)


def test_a_frame_beside_resume_is_refused():
    with pytest.raises(UserError, match="leave out --data"):
        refuse_with_resume(None, data=TABLE)


def test_a_copy_that_has_left_the_cache_is_named(empty_cache):
    Path(source := source_of(ROWS)).unlink()
    with pytest.raises(UserError, match="data frame is no longer in the cache"):
        list(read_records(source))


@pytest.mark.parametrize(
    "content",
    [
        TABLE.to_csv(),
        TABLE.to_csv(index=False, header=False),
        "\ufeffMy stories\r\n" + TABLE.to_csv(index=False, sep=";", lineterminator="\r\n"),
        TABLE.to_csv(index=False, sep="\t"),
        TABLE.to_json(orient="records", lines=True),
        f"{' '.join(STORY)}\n" * 2,
        f"{' '.join(STORY)}<|endoftext|>\r" * 2,
        "text\n" + f"{' '.join(STORY)}\n" * 2,
        gzip.compress(TABLE.to_csv().encode(), mtime=0),
        saved(TABLE.to_parquet),
        saved(TABLE.to_excel),
    ],
    ids=range(11),
)
def test_standard_input_is_read_in_the_format_that_it_shows(pipe, content):
    source = pipe(content)
    assert source_of("-") == source
    assert [list(story.sentences) for story in read_records(source)] == [STORY] * 2


@pytest.mark.parametrize(
    "content",
    [
        "Well, we had 1,000 figs.\n",
        "# Figs\n\nWell, we had *1,000* figs.\n",
        'id,text\n1,"Well, we had 1,000 figs."\n',
        '<doc id="1">\nWell, we had 1,000 figs.\n</doc>\n',
        "<mediawiki><page><revision><text>Well, we had 1,000 [[fig]]s.</text></revision></page>"
        "</mediawiki>",
    ],
)
def test_a_corpus_on_standard_input(pipe, content):
    assert [d.passages for d in read_documents(pipe(content))] == [("Well, we had 1,000 figs.",)]


def test_mistakes_on_standard_input(pipe):
    with pytest.raises(UserError, match="standard input is empty"):
        pipe("")
    with pytest.raises(UserError, match="standard input, row 2: not valid JSON"):
        list(read_records(pipe(json.dumps(ROWS[0]) + "\n{")))
    with pytest.raises(UserError, match="only one of"):
        sources_of("-", "-", None, False)
