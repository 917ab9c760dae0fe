"""Compare models on the same items, as a run of its own."""

from collections.abc import Mapping, Sequence
from typing import Any

import mlflow

from modeling.errors import require
from pipelines import tracking
from pipelines.configuration import flatten
from pipelines.runs.comparison import Comparison, score_on_shared_items
from pipelines.store.versions import pin_version


def compare(
    models: Sequence[str],
    data: str,
    overrides: Mapping[str, Any],
    device: str = "auto",
    score_seen: bool = False,
) -> Comparison:
    require(len(set(models)) == len(models) > 1, "--models takes two or more different models")
    tracking.connect()  # Before the slow part, which a bad store would waste.
    given, models = models, [pin_version(model) for model in models]
    comparison = score_on_shared_items(models, data, overrides, device, score_seen=score_seen)
    pinned = zip(given, models, strict=True)
    comparison.notes += [f"{alias} is {model}." for alias, model in pinned if alias != model]
    name = f"compare {', '.join(model.removeprefix('models:/') for model in models)}"
    tags = {"verb": "compare", "models": ", ".join(models), "mlflow.runName": name[:200]}
    with tracking.open_run(tags):
        mlflow.log_params(flatten(overrides, "config."))
        log_comparison(comparison)
    return comparison


def log_comparison(comparison: Comparison) -> None:
    """Log a comparison to the active run."""
    run = mlflow.active_run()
    assert run
    comparison.run_id = run.info.run_id
    tracking.log_datasets(comparison.results[0].result.data)
    tracking.log_rows([pair.as_json() for pair in comparison.pairs], "differences.json")
    mlflow.log_dict(comparison.as_json(), "comparison.json")
    tracking.describe_run(comparison.notes, comparison.as_text())
