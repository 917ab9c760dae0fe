import re

import pytest

from modeling.errors import UserError
from pipelines.data.readers import read_records


@pytest.fixture
def folder(tmp_path):
    for name in ("b.csv", "a[1].csv", "more/c.csv", ".old/d.csv", ".e.csv", "README.txt", "f.png"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"id,sentence1,sentence2\n{path.name[0]},I sat.,I ate.\n")
    return tmp_path


def ids(source):
    return "".join(record.id for record in read_records(str(source)))


def test_a_folder_gives_its_data_files_in_order(folder, caplog):
    (folder / "more" / "loop").symlink_to(folder)
    assert ids(folder) == "abc"
    assert re.findall(r"Skipped .*/(\S+),", caplog.text) == ["README.txt", "f.png"]
    (folder / "more.ods").write_text("[]")
    with pytest.raises(UserError, match=r"more\.ods may hold data"):
        ids(folder)


@pytest.mark.parametrize(
    ("source", "expected"), [("*.csv", "ab"), ("**", "abc"), ("m*", "c"), ("a[1].csv", "a")]
)
def test_globs_and_home(folder, monkeypatch, source, expected):
    monkeypatch.setenv("HOME", str(folder))
    assert ids(f"~/{source}") == expected


def test_a_missing_source_shows_the_absolute_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=re.escape(str(tmp_path / "nope.csv"))):
        ids("nope.csv")


def test_a_folder_needs_a_data_file(tmp_path):
    with pytest.raises(UserError, match="no data files"):
        ids(tmp_path)


def test_files_of_two_kinds_are_refused(folder):
    (folder / "z.jsonl").write_text('{"context": ["I sat."], "endings": ["I ate.", "I flew."]}')
    with pytest.raises(UserError, match=r"z\.jsonl, row 1: a cloze item .*row 2 is a story"):
        ids(folder)
