import os
import subprocess
import sys

import pytest

from modeling.files import atomic_file
from tests.support import ROOT


def write(path, content):
    with atomic_file(path) as file:
        file.write(content)


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_replaced_file_keeps_its_mode(tmp_path, mode):
    (path := tmp_path / "out").write_bytes(b"old")
    path.chmod(mode)
    write(path, b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", mode)


def test_a_new_file_gets_the_umasks_mode(tmp_path):
    before = os.umask(0o027)
    try:
        write(tmp_path / "out", b"new")
    finally:
        os.umask(before)
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o640


def test_two_writers_of_one_path_each_write_a_whole_file(tmp_path):
    path = tmp_path / "out"
    with atomic_file(path) as first:
        first.write(b"the first, ")
        first.flush()
        write(path, b"the second")
        assert path.read_bytes() == b"the second"
        first.write(b"whole")
    assert path.read_bytes() == b"the first, whole"
    assert list(tmp_path.iterdir()) == [path]


def test_the_next_write_removes_what_a_killed_one_left(tmp_path):
    path = tmp_path / "latest[1].safetensors"
    script = (
        "import os, pathlib, sys; from modeling.files import atomic_file\n"
        "with atomic_file(pathlib.Path(sys.argv[1])): os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, path], cwd=ROOT).returncode == -9
    assert len(list(tmp_path.iterdir())) == 1 and not path.exists()
    write(path, b"whole")
    assert list(tmp_path.iterdir()) == [path]


def test_a_failure_names_the_file_and_not_its_temporary_one(tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        write(tmp_path / "absent" / "out", b"")
    assert caught.value.filename == str(tmp_path / "absent" / "out")
