"""A model's answers to a file of items, or to one item, in input order."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any

from modeling.devices import choose_device
from modeling.errors import require
from pipelines.data.readers import rows
from pipelines.data.readers.stories import table_files
from pipelines.data.sources import locate, require_stories
from pipelines.protocols import Row
from pipelines.store.loading import fetch_model


def predict(
    model: str, source: str | Row, overrides: Mapping[str, Any], device: str
) -> Iterator[Row]:
    """Yield the model's answers to the files that `source` names, or to one request."""
    with fetch_model(model, choose_device(device), overrides) as load:
        predictor = load()
        if isinstance(source, str):
            # Unlike pathlib's, this test takes a long list of files for no file.
            is_one_file = source == "sample" or os.path.isfile(source)  # noqa: PTH113
            for answer in predictor.predict_file(source):
                if is_one_file:
                    answer.pop("file", None)
                yield answer
        else:
            yield from predictor.predict([source])


def label_lines(answers: Iterable[Row], source: str | None) -> Iterator[str]:
    """Yield one choice a line, lined up with the input's rows: an empty row gets an empty line."""
    require_stories(source)
    files = table_files(locate(source, "test")) if source else []
    require(
        len(files) <= 1,
        f"--format labels lines up with the rows of one file, and --input names {len(files)}; "
        "predict on each, or use --format jsonl, whose answers name their file and row",
    )
    last = None
    for answer in answers:
        require("choice" in answer, "--format labels is for models that choose an ending")
        if row := answer.get("row"):
            yield from [""] * (row - 1 - (last or _header_row(files[0], row)))
            last = row
        yield str(answer["choice"])


def _header_row(path: Path, first_item: int) -> int:
    """Return the number of the last filled row above the first item, or 0 if there is none."""
    numbers = (row.number for row in rows.read_rows(path))
    return max(takewhile(lambda number: number < first_item, numbers), default=0)
