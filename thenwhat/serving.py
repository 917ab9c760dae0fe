"""A model folder as the function behind an MLflow pyfunc model."""

from collections.abc import Callable, Mapping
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

Endpoint = Callable[[pd.DataFrame, Mapping[str, Any]], pd.DataFrame]


def open_endpoint(folder: str, model_config: Mapping[str, Any]) -> Endpoint:
    """Load a model folder as a function from a data frame and `params` to a data frame.

    It is the one entry that registered models import, so its name and signature must never change.
    """
    config = resolve(ServingConfig, model_config)
    # No cache, because a server's answers should not depend on a machine's disk.
    loaded = warm_up(load_model(Path(folder), choose_device(config.serve_on), use_cache=False))
    # The server gives each request a thread, and tokenisers and parsers cannot be shared.
    lock = Lock()

    def answer(table: pd.DataFrame, params: Mapping[str, Any]) -> pd.DataFrame:
        requests = table.map(_plain).to_dict("records")
        try:
            predictor = loaded.for_request(params)
            config.admit(requests, predictor.max_decoded_tokens)
            with lock:
                rows = list(predictor.predict(requests))
        except UserError as error:
            # Any other exception would reach the caller as "an unexpected error".
            raise MlflowException.invalid_parameter_value(str(error)) from error
        return _table(rows, predictor.signature().outputs.input_names())

    return answer


def _plain(cell: object) -> object:
    """Turn an array into a list. A request's form decides which of the two arrives."""
    return cell.tolist() if isinstance(cell, np.ndarray) else cell


def _table(rows: list[Row], names: list[str]) -> pd.DataFrame:
    columns = {name: [row[name] for row in rows] for name in names}
    # Among numbers pandas would turn None into NaN, which is not JSON.
    return pd.DataFrame(
        {k: pd.Series(v, dtype=object if None in v else None) for k, v in columns.items()}
    )
