import json
import os

import pytest

from modeling.errors import UserError
from pipelines.runs.outputs import (
    ANSWERS,
    BEST_PRESET,
    EVENTS,
    check_file,
    check_tables,
    open_output,
)

ANSWER = '{"id": "a", "text": "She won.", "score": -3.5}\n'
CHOICE = '{"row": 2, "choice": 1, "ending": "She won.", "probabilities": [0.6, 0.4]}\n'
BEST = f"task: cloze\ndescription: Trial 3 of sweep {'0a' * 16}\nseed: 1\n"


@pytest.fixture
def answers(tmp_path, monkeypatch):
    """A file that `predict` could replace, were it not an input."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data" / "deep").mkdir(parents=True)
    (path := tmp_path / "data" / "deep" / "a.jsonl").write_text(ANSWER)
    (tmp_path / "soft.jsonl").symlink_to(path)
    (tmp_path / "hard.jsonl").hardlink_to(path)
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked" / "up").symlink_to(tmp_path / "linked")
    (tmp_path / "linked" / "deep").symlink_to(path.parent)
    return path


@pytest.mark.parametrize("output", ["data/deep/a.jsonl", "soft.jsonl", "hard.jsonl"])
@pytest.mark.parametrize(
    "source", ["data/deep/a.jsonl", "data", "data/**/*.jsonl", "d*", "linked", "soft.jsonl"]
)
def test_an_input_is_replaced_only_on_request(answers, source, output):
    with pytest.raises(UserError, match=r"is an input of this command.*--overwrite"):
        check_file(output, ANSWERS, [None, "sample", source])
    assert check_file(output, ANSWERS, [source], overwrite=True).samefile(answers)
    assert check_file(output, ANSWERS, ["models:/endings/1", "*.csv"]).samefile(answers)


@pytest.mark.parametrize(
    ("kind", "content", "is_own"),
    [
        (ANSWERS, ANSWER + CHOICE, True),
        (ANSWERS, "", True),
        (ANSWERS, '{"text": "A review.", "score": 5}\n', False),
        (ANSWERS, '{"id": "a", "text": "A story."}\n', False),
        (ANSWERS, CHOICE + json.dumps(json.loads(CHOICE) | {"checked": True}), False),
        (ANSWERS, "1\n2\n", False),
        (ANSWERS, "sentence1,sentence2\n", False),
        (ANSWERS, "\udcff\0", False),
        (EVENTS, '{"text": "Hi.", "events": []}\n', True),
        (EVENTS, ANSWER, False),
        (BEST_PRESET, BEST, True),
        (BEST_PRESET, "task: cloze\ndescription: Mine\nseed: 1\n", False),
    ],
)
def test_only_a_commands_own_kind_of_file_is_replaced(tmp_path, kind, content, is_own):
    (path := tmp_path / "out").write_text(content, errors="surrogateescape")
    assert check_file(path, kind, [], overwrite=True) == path
    if is_own:
        assert check_file(path, kind, []) == path
    else:
        with pytest.raises(UserError, match="exists, and does not hold"):
            check_file(path, kind, [])


@pytest.mark.parametrize("name", ["text.csv", "text-claims.csv", "text.md", "text.tex", "text.png"])
def test_tables_spare_a_users_file_of_the_same_name(tmp_path, name):
    (tmp_path / name).write_bytes(b"\x89PNG by Matplotlib")
    with pytest.raises(UserError, match=f"{name} exists"):
        check_tables(tmp_path, ["events", "text"], [])
    assert check_tables(tmp_path, ["events"], []) == tmp_path
    assert check_tables(tmp_path, ["text"], [], overwrite=True) == tmp_path
    assert check_tables(tmp_path / "new" / "folder", ["text"], []) == tmp_path / "new" / "folder"


def test_a_link_stays_a_link_and_a_device_is_written_in_place(answers):
    with open_output(link := check_file("soft.jsonl", ANSWERS, [])) as file:
        file.write(b"new")
    assert link.is_symlink() and answers.read_text() == "new"
    with open_output(device := check_file(os.devnull, ANSWERS, [])) as file:
        file.write(b"gone")
    assert device.is_char_device()
