"""Score a model on labelled data, as a run of its own."""

from collections.abc import Mapping
from typing import Any

from modeling.devices import choose_device
from pipelines import tracking
from pipelines.configuration import settings_of
from pipelines.results import Result
from pipelines.runs.initial_model import recorded_initial_model
from pipelines.runs.publish import log_report
from pipelines.store.loading import fetch_model
from pipelines.store.versions import pin_version
from pipelines.task import find_task


def evaluate(
    model: str,
    data: str,
    overrides: Mapping[str, Any],
    device: str = "auto",
    score_seen: bool = False,
) -> Result:
    given, model = model, pin_version(model)
    with fetch_model(model, choose_device(device), overrides) as load:
        predictor = load()
        tracking.connect()  # Before the slow part, which a bad store would waste.
        result = predictor.evaluate(data, score_seen=score_seen)
        find_task(predictor.task).diagnose(predictor, result)
    tags = {"verb": "evaluate", "task": predictor.task, "regime": predictor.regime, "model": model}
    tags["model_as_given"] = given if given != model else None
    with tracking.open_run(tags | {"mlflow.runName": f"evaluate {model}"}) as run_id:
        result.run_id, result.model_uri = run_id, model
        tracking.log_settings(
            predictor.task, settings_of(predictor.config), init_from=recorded_initial_model(model)
        )
        tracking.log_datasets(result.data)
        tracking.log_result(result)
        log_report(predictor, result, f"Evaluation of {model}")
    return result
