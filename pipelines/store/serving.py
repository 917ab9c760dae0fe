"""A model folder as the function behind an MLflow pyfunc model."""

from collections.abc import Mapping
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from modeling.devices import choose_device
from modeling.errors import UserError
from pipelines.configuration import resolve
from pipelines.protocols import Row
from pipelines.store.model_folder import load_model, warm_up
from pipelines.store.serving_config import ServingConfig


class Endpoint:
    def __init__(self, folder: Path, model_config: Mapping[str, Any]) -> None:
        self.config = resolve(ServingConfig, model_config)
        # No cache, because a server's answers should not depend on a machine's disk.
        device = choose_device(self.config.serve_on)
        self.predictor = warm_up(load_model(folder, device, use_cache=False))
        # The server gives each request a thread, and tokenisers and parsers cannot be shared.
        self.lock = Lock()

    def __call__(self, table: pd.DataFrame, params: Mapping[str, Any]) -> pd.DataFrame:
        requests = table.map(_plain).to_dict("records")
        try:
            predictor = self.predictor.for_request(params)
            self.config.admit(requests, predictor.max_decoded_tokens)
            with self.lock:
                rows = list(predictor.predict(requests))
        except UserError as error:
            # Any other exception would reach the caller as "an unexpected error".
            raise MlflowException.invalid_parameter_value(str(error)) from error
        return _table(rows, predictor.signature().outputs.input_names())


def _plain(cell: object) -> object:
    """Turn an array into a list. A request's form decides which of the two arrives."""
    return cell.tolist() if isinstance(cell, np.ndarray) else cell


def _table(rows: list[Row], names: list[str]) -> pd.DataFrame:
    columns = {name: [row[name] for row in rows] for name in names}
    # Among numbers pandas would turn None into NaN, which is not JSON.
    return pd.DataFrame(
        {k: pd.Series(v, dtype=object if None in v else None) for k, v in columns.items()}
    )
