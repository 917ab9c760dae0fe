"""What a reader cannot use, it refuses; and what it reads, it can place."""

import json

import pytest

from modeling.errors import UserError
from pipelines.data.readers import read_documents, read_records
from pipelines.data.readers.contexts import read_contexts
from tests.readers.test_formats import workbook

HEADS = [read_documents, read_contexts]
SENTENCES = ("Eva ran a race.", "She led.")
ENDINGS = ["She won.", "It sank."]


def read(reader, path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(reader(str(path)))


@pytest.mark.parametrize("reader", [read_records, *HEADS])
def test_a_sheet_of_one_column_is_data(tmp_path, reader):
    column = [["text"], *[["I sat. I ate."]] * 200]
    table = [["id", "text"], *[[n, "I ran. I won."] for n in range(12)]]
    with pytest.raises(UserError, match=r"several sheets hold data \(Stories, Sheet1\)"):
        read(reader, tmp_path / "a.xlsx", workbook(table, Stories=column))
    assert len(read(reader, tmp_path / "a.xlsx", workbook(column, Notes=[["By Eva."]]))) == 200


@pytest.mark.parametrize("reader", [read_records, *HEADS])
def test_rows_above_a_header_are_not_taken_for_titles(tmp_path, reader):
    table = "text\nI ran. I won.\n"
    with pytest.raises(UserError, match="row 1: there is text above the header"):
        read(reader, tmp_path / "a.csv", "I sat. I ate.\n" * 3 + table)
    assert len(read(reader, tmp_path / "a.csv", f"Written by Eva.\n{table}")) == 1


@pytest.mark.parametrize("reader", HEADS)
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", json.dumps({"context": SENTENCES, "endings": ENDINGS})),
        ("a.jsonl", json.dumps({"context": SENTENCES, "endings": ENDINGS, "label": None})),
        ("a.csv", "context,ending1,ending2\nEva ran.,She won.,It sank.\n"),
        ("a.csv", "sentence1,sentence2,ending1,ending2\nEva ran.,She led.,She won.,It sank.\n"),
        ("a.csv", ",".join(["Eva ran a race today."] * 6)),
    ],
)
def test_unlabelled_endings_are_refused_as_running_text(tmp_path, reader, name, content):
    with pytest.raises(UserError, match=rf"{name}, row \d: the item has endings but no label"):
        read(reader, tmp_path / name, content)


@pytest.mark.parametrize("reader", HEADS)
def test_endings_beside_a_text_column_are_refused(tmp_path, reader):
    with pytest.raises(UserError, match="row 1"):
        read(reader, tmp_path / "a.jsonl", json.dumps({"text": "Eva ran.", "endings": ENDINGS}))


@pytest.mark.parametrize(
    ("name", "content", "rows"),
    [
        ("a.txt", "\nIt rained.\n \nWe left.\n", [2, 4]),
        ("a.jsonl", '{"text": "It rained."}\n\n{"text": "We left."}\n', [1, 3]),
        ("a.csv", 'text\n"It rained.\nHard."\n\nWe left.\n', [2, 4]),
        ("a.csv", "sentence1,sentence2\nI sat.,I ate.\n,\nI ran.,I won.\n", [2, 4]),
        ("a.xlsx", workbook([["Mine"], ["text"], ["It rained."], [], ["We left."]]), [3, 5]),
    ],
    ids=range(5),
)
def test_a_context_knows_its_row_as_a_spreadsheet_counts(tmp_path, name, content, rows):
    contexts = read(read_contexts, tmp_path / name, content)
    assert [context.place.number for context in contexts] == rows


@pytest.mark.parametrize("field", ["context", "sentence1"])
def test_one_text_is_split_however_it_is_held(tmp_path, field):
    paragraph = " ".join(SENTENCES)
    forms = [paragraph, [paragraph], SENTENCES] if field == "context" else [paragraph]
    lines = "\n".join(json.dumps({field: form, "endings": ENDINGS}) for form in forms)
    assert {item.context for item in read(read_records, tmp_path / "a.jsonl", lines)} == {SENTENCES}


def test_a_list_of_sentences_is_not_split_again(tmp_path):
    context = ('"It sank!" cried the boy.', "He wept. A lot.")
    line = json.dumps({"context": context, "endings": ENDINGS})
    assert read(read_records, tmp_path / "a.jsonl", line)[0].context == context


def test_an_empty_ending_column_is_no_request_to_score_one_ending(tmp_path):
    (path := tmp_path / "items.csv").write_text("sentence1,ending1,ending2\nI sat.,I ate.,\n")
    with pytest.raises(UserError, match="row 2: ending 2 is missing"):
        list(read_records(str(path)))
