"""A model folder as an MLflow pyfunc model. MLflow copies this file and runs it to load one."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext

from modeling.devices import choose_device
from pipelines.model_folder import load_model


class ServedModel(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        # No cache: a server's answers should not depend on its machine's disk.
        folder = Path(context.artifacts["model"])
        self.predictor = load_model(folder, choose_device(), use_cache=False)
        self.columns = self.predictor.signature().outputs.input_names()

    def predict(
        self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None
    ) -> pd.DataFrame:
        # A list arrives as an array or as a list, depending on the request's form.
        plain = model_input.map(
            lambda cell: cell.tolist() if isinstance(cell, np.ndarray) else cell
        )
        rows = self.predictor.predict(plain.to_dict("records"))
        return pd.DataFrame(list(rows), columns=self.columns)


set_model(ServedModel())
