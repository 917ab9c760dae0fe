"""A model's answers to a file of items, or to one item, as lines of text in input order."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from modeling.devices import choose_device
from modeling.errors import require
from pipelines.model_folder import load_model
from pipelines.protocols import Row
from pipelines.registry import fetch_folder


def _label(row: Row) -> str:
    require("choice" in row, "--format labels is for models that choose an ending")
    return str(row["choice"])


FORMATS: dict[str, Callable[[Row], str]] = {"jsonl": json.dumps, "labels": _label}


def predict(
    model: str, source: str | Row, overrides: Mapping[str, Any], device: str = "auto"
) -> Iterator[Row]:
    """`source` names files, or is one request."""
    with fetch_folder(model) as folder:
        predictor = load_model(folder, choose_device(device), overrides=overrides)
        if isinstance(source, str):
            yield from predictor.predict_file(source)
        else:
            yield from predictor.predict([source])
