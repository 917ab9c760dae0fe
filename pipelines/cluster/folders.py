"""Folders as values, so that they reach a machine that shares no disk with this one."""

from pathlib import Path

from modeling.files import atomic_file

Files = dict[str, bytes]  # By their path within the folder.


def read_folder(folder: Path) -> Files:
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def write_folder(folder: Path, files: Files) -> None:
    """Make `folder` hold only `files`. A checkpoint's `latest` lists the others, so it is last."""
    for name in sorted(files, key=lambda name: Path(name).stem == "latest"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with atomic_file(folder / name) as file:
            file.write(files[name])
    for path in list(folder.rglob("*")):
        if path.is_file() and path.relative_to(folder).as_posix() not in files:
            path.unlink()
