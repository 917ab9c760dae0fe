"""A model's scores item by item, as its run stores them, so that no row is scored twice."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import mlflow
import numpy as np
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from modeling.errors import UserError
from modeling.metrics import text
from modeling.metrics.intervals import Estimate, ItemStatistics, ratio
from pipelines import tracking
from pipelines.results import Dataset, Result

FILE = "scores.json"  # Its format has the version of the parent's record.
TAG = "scores"

ModelSeed = tuple[str, int]  # A model's name, and which of its seeds.


@dataclass(frozen=True)
class ModelScores:
    model_uri: str
    regime: str | None
    datasets: dict[str, Dataset]
    notes: list[str]
    estimates: dict[str, Estimate]  # By split and metric, as in MLflow.
    speed: float | None  # Training examples a second.
    hardware: str | None  # The device, with its threads.

    def log(self) -> None:
        """Log the scores to the active run."""
        content = asdict(replace(self, estimates={}))
        content["estimates"] = {k: _estimate_to_json(v) for k, v in self.estimates.items()}
        mlflow.log_text(json.dumps(content, separators=(",", ":")), FILE)

    @classmethod
    def from_result(
        cls, result: Result, metrics: set[str], speed: float | None, hardware: str | None
    ) -> Self:
        estimates = {
            f"{split}/{metric}": scores[metric]
            for split, scores in result.scores.items()
            for metric in sorted(metrics & scores.keys())
        }
        uri = f"runs:/{result.run_id}/checkpoints/{result.tags['checkpoint']}"
        regime, data = result.regime and str(result.regime), result.data
        return cls(uri, regime, data.datasets, data.notes, estimates, speed, hardware)

    @classmethod
    def from_run(cls, run: Run) -> Self:
        try:
            content = mlflow.artifacts.load_dict(f"{run.info.artifact_uri}/{FILE}")
        except (MlflowException, OSError) as error:
            raise UserError(
                f"cannot read {FILE} of run {run.info.run_id} ({error}); delete that run, and "
                "--resume scores its row again"
            ) from error
        parts: dict[str, Any] = {
            "datasets": {split: Dataset(**data) for split, data in content["datasets"].items()},
            "estimates": {k: _estimate_from_json(k, v) for k, v in content["estimates"].items()},
        }
        return cls(**content | parts)


def read_scored(client: MlflowClient, parent: Run) -> dict[ModelSeed, ModelScores]:
    """Return the scores of each model and seed that has a finished scoring run."""
    return {
        tuple(json.loads(run.data.tags[TAG])): ModelScores.from_run(run)
        for run in tracking.children(client, parent)
        if TAG in run.data.tags and run.info.status == "FINISHED"
    }


def _estimate_to_json(estimate: Estimate) -> dict[str, Any]:
    items = estimate.item_statistics
    assert items
    return {
        "interval": [estimate.value, estimate.low, estimate.high],
        "is_share": estimate.is_share,
        "statistics": items.statistics.T.tolist(),
        "documents": items.documents.tolist(),
        "yardstick": items.reference_digest,
    }


def _estimate_from_json(key: str, content: Mapping[str, Any]) -> Estimate:
    score = text.SCORES.get(key.partition("/")[2].removeprefix("strict_"), ratio)
    items = np.array(content["statistics"]).T, np.array(content["documents"])
    value, low, high = content["interval"]
    item_statistics = ItemStatistics(*items, score, content["yardstick"])
    return Estimate(value, low, high, content["is_share"], item_statistics)
