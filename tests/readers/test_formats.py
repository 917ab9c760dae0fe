"""Files as they are saved: formats, separators, quotes, encodings and damage."""

import csv
import gzip
import io
import json
import tracemalloc
from functools import partial

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xopen import xopen

from modeling.errors import UserError
from pipelines.data.readers import read_records
from pipelines.data.records import ClozeItem, Story

CONTEXT = ("Zoë baked, iced, and sliced a cake.", '"Take one," she said; he did.')
ENDINGS = ("He asked for more.", "42")
ITEM = ClozeItem(CONTEXT, ENDINGS, 1)
FIELDS = {"id": 7, "context": CONTEXT, "endings": ENDINGS, "label": 1.0}
TABLE = [
    ["id", "sentence1", "sentence2", "ending1", "ending2", "label"],
    [7, *CONTEXT, ENDINGS[0], 42, 1],
]
HEADER = b"sentence1,sentence2,sentence3\n"
ROW = b"I sat.,I ate.,I left.\n"


def delimited(rows=TABLE, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode()


def workbook(*sheets, **named):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in [*named.items(), *((None, rows) for rows in sheets)]:
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def parquet():
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([FIELDS]), file)
    return file.getvalue()


def read(path, content):
    path.write_bytes(content)
    return list(read_records(str(path)))


FORMS = {
    "plain.csv": delimited(),
    "bom.CSV": b"\xef\xbb\xbf" + delimited(quoting=csv.QUOTE_ALL),
    "semicolons.csv": delimited(delimiter=";"),
    "pipes.csv": delimited(delimiter="|", lineterminator="\r"),
    "declared.csv": b"sep=:\r\n" + delimited(delimiter=":"),
    "trailing.csv": delimited([[*row, "", ""] for row in TABLE]),
    "quoted.tsv": delimited(delimiter="\t"),
    "literal.tsv": "\n".join("\t".join(map(str, row)) for row in TABLE).encode(),
    "excel.txt": delimited(delimiter="\t"),
    "lists.jsonl": b"\n" + json.dumps(FIELDS).encode(),
    "array.json": json.dumps([FIELDS], indent=1).encode(),
    "object.json": json.dumps(FIELDS, indent=1).encode(),
    "lines.json": json.dumps(FIELDS).encode(),
    "json.txt": b"\n" + json.dumps(FIELDS).encode(),
    "lists.parquet": parquet(),
    "title.xlsx": workbook([["Cakes"], [], *TABLE]),
    "notes.xlsx": workbook(TABLE, Notes=[["Read me first."]]),
}


@pytest.mark.parametrize("compression", ["", ".gz", ".bz2", ".xz", ".zst"])
@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_item(tmp_path, name, compression):
    path = tmp_path / f"{name}{compression}"
    with xopen(path, "wb", threads=0) as file:
        file.write(FORMS[name])
    assert [(item, item.id) for item in read_records(str(path))] == [(ITEM, "7")]


def test_plain_text_has_one_story_a_line(tmp_path):
    assert read(tmp_path / "a.txt", b'"Hi," I said. He waved.\r\n\r\nI sat. I ate. I left.') == [
        Story(('"Hi," I said.',), "He waved."),
        Story(("I sat.", "I ate."), "I left."),
    ]


def test_a_tsv_quote_may_span_cells_long_after_the_first_rows(tmp_path):
    content = (HEADER + ROW * 200).replace(b",", b"\t") + b'"Stop.\tGo home."\tHe said "no".'
    assert read(tmp_path / "a.tsv", content)[-1] == Story(('"Stop.', 'Go home."'), 'He said "no".')


FAULTS = {
    "latin.csv": (HEADER + ROW * 900 + b"Caf\xe9.,a,b\n", "row 902: the text is not UTF-8; save"),
    "utf16.csv": (HEADER.decode().encode("utf-16-le"), "row 1: .*not UTF-8"),
    "open.csv": (HEADER + b'"' + ROW * 3, "row 2: a quote is unbalanced"),
    "swallow.csv": (HEADER + b'"' + ROW + b'It was 5",b,c\n', "row 2: .*runs on to row 3"),
    "endless.csv": (HEADER + b'"a\n",' * 300_000, "row 2: the row is too long"),
    "cut.csv.gz": (gzip.compress(HEADER + ROW * 9)[:-12], "cut short"),
    "cut.parquet": (parquet()[:-20], "damaged"),
    "text.xlsx": (HEADER, "not what its name says"),
    "column.xlsx": (workbook([["I sat. I ate."]], TABLE), "several sheets hold data"),
    "header.xlsx": (workbook(TABLE, Notes=[["Text"], ["I sat. I ate."]]), "several sheets"),
    "many.xlsx": (workbook(TABLE, Notes=[["I sat. I ate."]] * 200), "several sheets"),
    "two.xlsx": (workbook(TABLE, TABLE), r"several sheets hold data \(Sheet1, Sheet2\)"),
    "error.xlsx": (workbook([["sentence1", "sentence2"], ["#NAME?", "b"]]), "row 2: A2 shows"),
    "half.jsonl": (b'{"context": ["\\ud83d"], "ending": "b"}', "row 1: .*lone surrogate"),
    "array.jsonl": (b"[{}]", "row 1: not a JSON object"),
    "deep.jsonl": (b"[" * 100_000, "row 1: not valid JSON"),
    "twice.jsonl": (b'{"text": "a", "text": "b"}', "row 1: .*repeat"),
    "nested.jsonl": (b'{"context": [["a"]], "ending": "b"}', "row 1: expected text"),
    "bool.jsonl": (json.dumps(FIELDS | {"label": True}).encode(), "row 1: the label True"),
    "gap.jsonl": (
        b'{"sentence1":"a","sentence2":"b"}\n{"sentence1":"a","sentence3":"b"}',
        "row 2: .*leave a gap",
    ),
    "cut.json": (json.dumps([FIELDS] * 2).encode()[:-1], "row 3: .*cut short"),
    "comma.json": (b"[%b %b]" % ((json.dumps(FIELDS).encode(),) * 2), "row 2: .*lacks a comma"),
    "deep.json": (b"[" * 100_000, "row 1: not valid JSON"),
    "endless.json": (b'[{"text": "' + b"a" * 3_000_000, "row 1: .*over the limit of 1,000,000"),
    "latin.json": (b'[{"text": "Caf\xe9"}]', "not UTF-8"),
    "endless.xml": (b"<a><b>" + b"a" * 3_000_000, "row 1: .*over the limit of 1,000,000"),
    "cut.xml": (b"<a><b>", "cut short"),
    "empty.csv": (b"", "holds no stories"),
    "stories.docx": (b"", "unknown format"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named(tmp_path, name):
    content, message = FAULTS[name]
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        read(tmp_path / name, content)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.jsonl.gz", "a.txt.gz"])
def test_a_gigabyte_line_is_refused_without_being_loaded(tmp_path, name):
    content = gzip.compress(b"a" * 2**20) * 1024
    tracemalloc.start()
    try:
        with pytest.raises(UserError, match="row 1: the row is over the limit of 1,000,000"):
            read(tmp_path / name, content)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def test_records_come_before_the_file_is_read_to_its_end(tmp_path):
    (tmp_path / "a.csv").write_bytes(HEADER + ROW * 5000 + b"\xff")
    assert next(read_records(str(tmp_path / "a.csv"))) == Story(("I sat.", "I ate."), "I left.")


@pytest.mark.parametrize("limit", [3, 10**9])
def test_the_callers_csv_limit_is_neither_changed_nor_obeyed(tmp_path, request, limit):
    request.addfinalizer(partial(csv.field_size_limit, csv.field_size_limit(limit)))
    (tmp_path / "a.csv").write_bytes(HEADER + ROW * 200)
    assert [csv.field_size_limit() for _ in read_records(str(tmp_path / "a.csv"))] == [limit] * 200
    with pytest.raises(UserError, match=r"row 2: the row is too long.*131072"):
        read(tmp_path / "a.csv", HEADER + b"a" * 131_073 + ROW)
    assert csv.field_size_limit() == limit


WORDS = st.sampled_from(["Al", "ran,", "é;", '"so"', "a|b", "1,000", "it's", "\n", "\u2028", "NA"])
SENTENCE = st.lists(WORDS, min_size=1, max_size=5).map(lambda words: " ".join(words) + ".")


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(st.lists(st.tuples(*[SENTENCE] * 5), min_size=1, max_size=4), st.sampled_from(",;|\t"))
def test_what_a_csv_writer_saves_is_read_back(tmp_path_factory, rows, separator):
    content = delimited([[f"sentence{n}" for n in range(1, 6)], *rows], delimiter=separator)
    stories = read(tmp_path_factory.getbasetemp() / "saved.csv", content)
    assert [story.sentences for story in stories] == [tuple(map(str.strip, row)) for row in rows]
