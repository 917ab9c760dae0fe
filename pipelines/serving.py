"""A model folder as an MLflow pyfunc model. MLflow copies this file and runs it to load one."""

from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext

from modeling.devices import choose_device
from modeling.errors import UserError
from pipelines.configuration import resolve
from pipelines.model_folder import open_model
from pipelines.protocols import Row
from pipelines.serving_config import ServingConfig


class ServedModel(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        self.config = resolve(ServingConfig, context.model_config or {})
        folder = Path(context.artifacts["model"])
        self.predictor = open_model(folder, choose_device(self.config.serve_on))
        # The server gives each request a thread, and tokenisers and parsers cannot be shared.
        self.turn = Lock()

    def predict(
        self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None
    ) -> pd.DataFrame:
        requests = model_input.map(_plain).to_dict("records")
        try:
            predictor = self.predictor.for_request(params or {})
            self.config.admit(requests, predictor.most_tokens)
            with self.turn:
                rows = list(predictor.predict(requests))
        except UserError as error:
            # Any other exception would reach the caller as "an unexpected error".
            raise MlflowException.invalid_parameter_value(str(error)) from error
        return _table(rows, predictor.signature().outputs.input_names())


def _plain(cell: object) -> object:
    """A list arrives as an array or as a list, depending on the request's form."""
    return cell.tolist() if isinstance(cell, np.ndarray) else cell


def _table(rows: list[Row], names: list[str]) -> pd.DataFrame:
    columns = {name: [row[name] for row in rows] for name in names}
    # Among numbers pandas would turn None into NaN, which is not JSON.
    return pd.DataFrame(
        {k: pd.Series(v, dtype=object if None in v else None) for k, v in columns.items()}
    )


set_model(ServedModel())
