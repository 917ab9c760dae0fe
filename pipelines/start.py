"""The trained model that a training continues."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import torch

from pipelines.model_folder import load_model
from pipelines.protocols import Predictor
from pipelines.registry import fetch_folder


class Start(NamedTuple):
    """All None for a training from new weights."""

    name: str | None = None  # It gives the same model later, and from any folder.
    folder: Path | None = None
    model: Predictor | None = None


@contextmanager
def load_start(given: str | None, device: torch.device) -> Iterator[Start]:
    """A download lasts as long as the block."""
    if not given:
        yield Start()
        return
    from pipelines.versions import pin_version  # Late, since `preprocess` seldom needs MLflow.

    path = Path(given).expanduser()
    name = str(path.resolve()) if path.exists() else pin_version(given)
    with fetch_folder(name) as folder:
        yield Start(name, folder, load_model(folder, device))


def recorded_start(model: str) -> str | None:
    """The model that a registered version was trained from, if any."""
    from mlflow import MlflowClient

    from pipelines.versions import URI

    parts = URI.fullmatch(model)
    if not parts or not parts["version"]:
        return None
    tags: dict[str, str] = MlflowClient().get_model_version(parts["name"], parts["version"]).tags
    return tags.get("init_from")
