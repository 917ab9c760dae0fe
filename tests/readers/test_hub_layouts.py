"""The layouts of the hub's corpora, with model-written text."""

import pytest
from pyarrow import parquet, table

from modeling.errors import UserError
from pipelines.data.readers import files, read_documents

LINES = [
    *("", " = Kite = \n", "", " A kite flies . \n", " It has a tail . \n", " = wins ; L = \n"),
    *(" It lands . \n", "", " = = Use = = \n", "", " Children like it . \n", ""),
    *(" = Oar = \n", "", " Oars row . \n"),
]
ARTICLES = [
    ("A kite flies .", "It has a tail .", "It lands .", "Children like it ."),
    ("Oars row .",),
]
OPEN_PARAGRAPH = (
    "The harbour was dredged twice before the war. Since then, three lines have run "
    "ferries from it in summer:"
)
ARTICLE = (
    "Varnholm ( ) is an island (; Old Varn).\nIt has one road.\n\nHistory \n\n"
    f"{OPEN_PARAGRAPH}\n North Line\n St. Olaf Ferries (1950)\n\n| 1950 || 12 boats.\n"
    'Its motto is "Row on."\n\nReferences\n Lind, A. (1990). Islands.\n\nIslands of Varn Co.'
)


def passages(folder):
    return [document.passages for document in read_documents(str(folder))]


def write_shards(folder, parts, names=("train-00000-of-00002", "train-00001-of-00002")):
    for name, lines in zip(names, parts, strict=True):
        parquet.write_table(table({"text": lines}), folder / f"{name}.parquet")


@pytest.mark.parametrize("cut", range(2, len(LINES)))
def test_wikitext_is_the_same_wherever_its_shards_are_cut(tmp_path, cut):
    write_shards(tmp_path, [LINES[:cut], LINES[cut:]])
    assert passages(tmp_path) == ARTICLES


@pytest.mark.parametrize("second", ["train-00002-of-00003", "valid-00001-of-00003"])
def test_shards_that_are_no_neighbours_are_not_joined(tmp_path, second):
    write_shards(tmp_path, [LINES[:7], LINES[7:]], ["train-00000-of-00003", second])
    assert passages(tmp_path) == [ARTICLES[0][:3], ARTICLES[0][3:], ARTICLES[1]]


def test_shards_of_other_text_keep_a_document_a_row(tmp_path):
    write_shards(tmp_path, [["One.", "Two."], ["Three."]])
    assert passages(tmp_path) == [("One.",), ("Two.",), ("Three.",)]


def test_a_fault_in_a_later_shard_names_that_shard_and_its_own_row(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_DOCUMENT_CHARACTERS", 70)
    write_shards(tmp_path, [LINES[:11], [*LINES[11:], *[" Oars creak . \n"] * 9]])
    with pytest.raises(UserError, match=r"00001-of-00002\.parquet, row 2: the document is over"):
        passages(tmp_path)


def write_articles(folder, url, *texts):
    rows = {"id": "1", "url": url, "title": "Varnholm"}
    columns = {name: [value] * len(texts) for name, value in rows.items()}
    parquet.write_table(table(columns | {"text": texts}), folder / "a.parquet")


def test_wikipedia_gives_its_prose_and_counts_the_other_lines(tmp_path, caplog):
    write_articles(tmp_path, "https://en.wikipedia.org/wiki/Varnholm", ARTICLE, "A list\n Oar")
    with caplog.at_level("INFO", "pipelines"):
        documents = passages(tmp_path)
    first = "Varnholm is an island (Old Varn)."
    assert documents == [(first, "It has one road.", OPEN_PARAGRAPH, 'Its motto is "Row on."'), ()]
    assert "left out 9 lines" in caplog.text


@pytest.mark.parametrize("url", ["https://example.org/wiki/V", "https://th.wikipedia.org/wiki/V"])
def test_other_text_keeps_every_line(tmp_path, url):
    write_articles(tmp_path, url, "History\n\nIt rained.\n\nReferences")
    assert passages(tmp_path) == [("History", "It rained.", "References")]
