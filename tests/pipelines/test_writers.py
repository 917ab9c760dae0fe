"""Answers in each format: what is read back, and which earlier files may be replaced."""

import json
from datetime import UTC, datetime

import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest
from xopen import xopen

from modeling.errors import UserError
from pipelines.data.answers import Answers, with_columns
from pipelines.data.readers.rows import read_rows
from pipelines.data.writers import format_for, spool
from pipelines.runs.outputs import ANSWERS, EVENTS, check_file
from thenwhat.display import write_rows

NAMES = ["a.csv", "a.TSV", "a.xlsx", "a.parquet", "a.json", "a.jsonl", "a.out"]
PACKED = ["a.csv.gz", "a.tsv.bz2", "a.json.xz", "a.jsonl.zst"]
ROWS = [
    {"shop": 'Ça "va",\n好', "row": 2, "text": "他赢了。", "score": -1.5},
    {"shop": "b", "late": "x", "row": 3, "text": "It sank.", "score": -2e-07},
]


def written(path, rows):
    write_rows(Answers(rows), format_for(path), path)
    return path


@pytest.mark.parametrize("name", NAMES + PACKED)
def test_each_format_is_read_back_and_replaced_by_its_own_command(tmp_path, name):
    path, kind = written(tmp_path / name, ROWS), name.split(".")[1].lower()
    with xopen(path, "rb", threads=0) as file:
        if kind in ("xlsx", "parquet"):
            frame = pd.read_excel(path) if kind == "xlsx" else pd.read_parquet(path)
        elif kind in ("csv", "tsv"):
            frame = pd.read_csv(file, sep="," if kind == "csv" else "\t")
        else:
            text = file.read().decode()
            assert "他赢了" in text
            rows = json.loads(text) if kind == "json" else map(json.loads, text.splitlines())
            frame = pd.DataFrame(rows)
    assert [row.dropna().to_dict() for _, row in frame.iterrows()] == ROWS
    assert (name in PACKED) == path.read_bytes().startswith((b"\x1f", b"BZh", b"\xfd7z", b"(\xb5"))
    assert check_file(path, ANSWERS, []) == path
    with pytest.raises(UserError, match="does not hold the output of `events`"):
        check_file(path, EVENTS, [])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "rows",
    [
        [ROWS[0], ROWS[0] | {"checked": "yes"}],
        [{"text": "A review.", "score": 4.5}],
        [{"shop": "a", "text": "A review.", "score": -0.5}],
    ],
)
def test_a_users_own_table_is_not_replaced(tmp_path, name, rows):
    with pytest.raises(UserError, match="does not hold answers"):
        check_file(written(tmp_path / name, rows), ANSWERS, [])


def test_a_workbook_with_an_added_sheet_is_not_replaced(tmp_path):
    book = openpyxl.load_workbook(path := written(tmp_path / "a.xlsx", ROWS))
    book.create_sheet("Notes").append(["Looks right."])
    book.save(path)
    with pytest.raises(UserError, match="does not hold answers"):
        check_file(path, ANSWERS, [])


def test_text_in_a_spreadsheet_stays_text(tmp_path):
    row = {"=head": "=1+1", "b": "-2+3", "c": "-2.5", "d": "#N/A", "e": "\x01_x0041_", "f": 10**17}
    assert written(tmp_path / "a.csv", [row]).read_text().splitlines() == [
        "'=head,b,c,d,e,f",
        f"'=1+1,'-2+3,-2.5,#N/A,\x01_x0041_,{10**17}",
    ]
    path = written(tmp_path / "a.xlsx", [row])
    assert {c.data_type for cells in openpyxl.load_workbook(path).active for c in cells} == {"s"}
    assert [found.cells for found in read_rows(path)] == [list(row), list(map(str, row.values()))]


def test_a_parquet_column_has_a_type_for_all_its_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_BATCH_BYTES", 1)
    first = {"n": 1, "mixed": 1, "events": [], "big": 2**60 + 1, "empty": {}}
    second = {"n": 0.5, "mixed": "a", "events": [{"verb": "go"}], "big": 0.5, "empty": None}
    assert pq.read_table(written(tmp_path / "a.parquet", [first, second])).to_pylist() == [
        first | {"mixed": "1", "big": str(2**60 + 1), "empty": "{}"},
        second | {"big": "0.5"},
    ]


@pytest.mark.parametrize("name", NAMES)
def test_any_cell_that_a_reader_gives_can_be_written(tmp_path, name):
    cells = {"at": datetime(2026, 1, 2, tzinfo=UTC), "raw": b"\xff", "h\udce9": "\udce9"}
    row = with_columns(cells | {"gap": float("nan")}, {"row": 1, "text": "Hi.", "score": None})
    assert check_file(path := written(tmp_path / name, [row]), ANSWERS, []) == path
    assert row["gap"] is None


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.xls", "cannot write a .xls"), ("a.parquet.gz", "already"), ("a.xlsx", "32,767")],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, name, message):
    with pytest.raises(UserError, match=message):
        written(tmp_path / name, [{"vectors": [0.5] * 10_000}])
    assert not list(tmp_path.iterdir())
