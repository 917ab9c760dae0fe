"""The one entry that registered models import. Its name and signature must never change."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pipelines.store.serving import Endpoint


def open_endpoint(folder: str, model_config: Mapping[str, Any]) -> Endpoint:
    """Load a model folder as a function from a data frame and `params` to a data frame."""
    return Endpoint(Path(folder), model_config)
