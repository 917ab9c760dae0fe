"""The trained model that a training continues."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import torch

from pipelines.protocols import Predictor
from pipelines.store.model_folder import load_model
from pipelines.store.registry import fetch_folder


class InitialModel(NamedTuple):
    """The model of --init-from. All fields are None for a training from new weights."""

    name: str | None = None  # It gives the same model later, and from any folder.
    folder: Path | None = None
    model: Predictor | None = None


@contextmanager
def load_initial_model(given: str | None, device: torch.device) -> Iterator[InitialModel]:
    """Load the model of --init-from. Its download lasts as long as the block."""
    if not given:
        yield InitialModel()
        return
    from pipelines.store.versions import pin_version

    path = Path(given).expanduser()
    name = str(path.resolve()) if path.exists() else pin_version(given)
    with fetch_folder(name) as folder:
        yield InitialModel(name, folder, load_model(folder, device))


def recorded_initial_model(model: str) -> str | None:
    """Return the model that a registered version was trained from, if any."""
    from mlflow import MlflowClient

    from pipelines.store.versions import URI

    parts = URI.fullmatch(model)
    if not parts or not parts["version"]:
        return None
    tags: dict[str, str] = MlflowClient().get_model_version(parts["name"], parts["version"]).tags
    return tags.get("init_from")
