"""A model's answers to a file of items, or to one item, as lines of text in input order."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from modeling.devices import choose_device
from modeling.errors import require
from modeling.files import atomic_file
from pipelines.model_folder import load_model
from pipelines.protocols import Row
from pipelines.readers import split_sentences
from pipelines.registry import fetch_folder

FORMATS: dict[str, Callable[[Row], str]] = {
    "jsonl": json.dumps,
    "labels": lambda row: str(row["choice"]),
}


def predict_file(model: str, source: str, device: str = "auto") -> Iterator[Row]:
    with fetch_folder(model) as folder:
        yield from load_model(folder, choose_device(device)).predict_file(source)


def predict_one(
    model: str, context: Sequence[str], endings: Sequence[str], device: str = "auto"
) -> Iterator[Row]:
    """A context given as one text is split into sentences, as it is in a file."""
    sentences = split_sentences(context[0]) if len(context) == 1 else context
    with fetch_folder(model) as folder:
        predictor = load_model(folder, choose_device(device))
        yield from predictor.predict([{"context": sentences, "endings": endings}])


def write_lines(output: str, lines: Iterable[str], source: str | None) -> None:
    """A bad row half way leaves no file that looks like a result."""
    path = Path(output).expanduser()
    require(path.parent.is_dir(), f"there is no folder {path.parent.absolute()} for --output")
    require(not path.is_dir(), f"--output must be a file, and {path} is a folder")
    require(
        not source or path.resolve() != Path(source).expanduser().resolve(),
        "--output would overwrite --input; name another file",
    )
    in_place = path.exists() and not path.is_file()  # A pipe or a device cannot be replaced.
    with path.open("wb") if in_place else atomic_file(path.resolve()) as file:
        file.writelines(line.encode() for line in lines)
