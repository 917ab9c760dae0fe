"""The trained model that a training continues."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import torch

from pipelines.presets import load_preset
from pipelines.protocols import Predictor
from pipelines.store.model_folder import load_model
from pipelines.store.registry import fetch_folder


class InitialModel(NamedTuple):
    """The model of --init-from. All fields are None for a training from new weights."""

    given: str | None = None
    name: str | None = None  # It gives the same model later, and from any folder.
    folder: Path | None = None
    model: Predictor | None = None


@contextmanager
def load_initial_model(
    preset: str | None, init_from: str | None, device: torch.device
) -> Iterator[InitialModel]:
    """Load the model of --init-from, or of the preset. A download lasts as long as the block."""
    given = init_from or (load_preset(preset, may_continue=True).init_from if preset else None)
    if not given:
        yield InitialModel()
        return
    from pipelines.store.versions import pin_version

    path = Path(given).expanduser()
    name = str(path.resolve()) if path.exists() else pin_version(given)
    with fetch_folder(name) as folder:
        yield InitialModel(given, name, folder, load_model(folder, device))
