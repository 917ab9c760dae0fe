"""The file that MLflow logs with a registered model, and runs to load it.

Its copies outlive this release, so it imports nothing of thenwhat but `thenwhat.serving`.
"""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext


class ServedModel(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        if not find_spec("thenwhat"):
            sys.path.append(context.artifacts["code"])
        if not find_spec("thenwhat.serving"):
            raise ImportError("this model comes from a newer thenwhat; upgrade the installed one")
        serving = import_module("thenwhat.serving")
        self.endpoint = serving.open_endpoint(
            context.artifacts["model"], context.model_config or {}
        )

    # This hint makes MLflow check and convert nothing, so a list of rows may arrive too.
    def predict(
        self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None
    ) -> pd.DataFrame:
        return self.endpoint(model_input, params or {})


set_model(ServedModel())
