"""Trials as child runs in MLflow. Those runs are also the record that `--resume` reads back."""

import json
import time
from collections.abc import Iterable, Mapping

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag

from modeling.training.loop import Progress
from pipelines import tracking
from pipelines.configuration import flatten
from pipelines.runs.job import Job
from tuning.trials.trial import ENDED, Trial, TrialStatus, format_value, format_values

CURVE = "valid/best_score_by_examples"
BEST_VALIDATION = "best_validation"  # A tag.
RUN_STATUSES = {TrialStatus.FINISHED: "FINISHED", TrialStatus.FAILED: "FAILED"}  # Else KILLED.
INHERITED_TAGS = ("task", "preset", "space", "mlflow.user")


class MlflowTrialLogger:
    def __init__(self, client: MlflowClient, parent_id: str) -> None:
        self.client = client
        self.parent = client.get_run(parent_id)
        self._logged: dict[tuple[str, str], int] = {}  # The last step, by trial and curve.

    def read_trials(self) -> list[Trial]:
        runs = tracking.children(self.client, self.parent)
        trials = [self._trial_of(run) for run in runs if "trial" in run.data.tags]
        return sorted(trials, key=lambda trial: (trial.point, trial.repeat))

    def create_child_run(self, name: str, job: Job | None, tags: Mapping[str, str]) -> str:
        """Create a child run in the parent's experiment, whichever one is active."""
        parent = self.parent.data.tags
        inherited = {key: parent[key] for key in INHERITED_TAGS if key in parent}
        own = {"task": job.task, "preset": job.preset} if job else {}
        run_id: str = self.client.create_run(
            self.parent.info.experiment_id,
            run_name=name[:200],
            tags={**inherited, **own, **tags, tracking.PARENT: self.parent.info.run_id},
        ).info.run_id
        return run_id

    def start(self, trial: Trial, job: Job | None, regime: str | None = None) -> None:
        """Open the trial's run. A recovered or resumed trial reopens the run that it has."""
        trial.outcome = TrialStatus.RUNNING
        if trial.run_id:
            self.client.update_run(trial.run_id, "RUNNING")
            logged = self.client.get_run(trial.run_id).data
            for key in logged.tags.keys() & {"error", "crashed"}:
                self.client.delete_tag(trial.run_id, key)
            for name in logged.metrics:
                history = self.client.get_metric_history(trial.run_id, name)
                self._logged[trial.name, name] = max(metric.step for metric in history)
            trial.error, trial.crashed = None, False
        else:
            identity = {"trial": json.dumps([trial.point, trial.repeat, trial.values])}
            title = f"{trial.name}: {format_values(trial.values)}"
            trial.run_id = self.create_child_run(title, job, identity)
        params = flatten(job.settings if job else {}, "config.")
        params |= {f"search.{name}": format_value(value) for name, value in trial.values.items()}
        tags = {"outcome": trial.outcome.value, "regime": regime}
        self.client.log_batch(
            trial.run_id,
            params=[Param(key, str(value)) for key, value in params.items()],
            tags=[RunTag(key, str(value)) for key, value in tags.items() if value],
        )
        if job:
            self.client.log_dict(trial.run_id, {"task": job.task, **job.settings}, "config.yaml")

    def log(
        self,
        trial: Trial,
        progress: Iterable[Progress],
        final: Mapping[str, float],
        tags: Mapping[str, str],
    ) -> None:
        """Log curves and final metrics, without the steps that a recovered trial repeats."""
        points = [
            (name, value, update.step)
            for update in progress
            for name, value in tracking.curve_points(update).items()
        ]
        points += [(CURVE, score, examples) for examples, score in trial.curve.items()]
        now = int(1000 * time.time())
        metrics = [Metric(name, value, now, 0) for name, value in final.items()]
        for name, value, step in points:
            if step > self._logged.get((trial.name, name), -1):
                self._logged[trial.name, name] = step
                metrics.append(Metric(name, value, now, step))
        if trial.best_validation:
            tags = {**tags, BEST_VALIDATION: json.dumps(trial.best_validation)}
        run_tags = [RunTag(*tag) for tag in tags.items()]
        self.client.log_batch(str(trial.run_id), metrics, tags=run_tags)

    def log_checkpoint(self, trial: Trial) -> None:
        self.client.set_tag(str(trial.run_id), "stored_at", trial.checkpoint)

    def end(self, trial: Trial) -> None:
        if trial.error:
            self.client.set_tag(str(trial.run_id), "error", trial.error)
        if trial.crashed:
            self.client.set_tag(str(trial.run_id), "crashed", "true")
        self._close(str(trial.run_id), trial.outcome)

    def close_open_runs(self) -> None:
        """Close the runs that are still open, whichever driver opened them."""
        for run in tracking.children(self.client, self.parent):
            if run.info.status == "RUNNING":
                outcome = TrialStatus(run.data.tags.get("outcome", TrialStatus.STOPPED))
                self._close(run.info.run_id, outcome if outcome in ENDED else TrialStatus.STOPPED)

    def _close(self, run_id: str, outcome: TrialStatus) -> None:
        self.client.set_tag(run_id, "outcome", outcome.value)
        self.client.set_terminated(run_id, RUN_STATUSES.get(outcome, "KILLED"))

    def _trial_of(self, run: Run) -> Trial:
        tags, run_id = run.data.tags, run.info.run_id
        point, repeat, values = json.loads(tags["trial"])
        trial = Trial(point, repeat, values, TrialStatus.STOPPED, run_id, tags.get("stored_at"))
        trial.error, trial.crashed = tags.get("error"), "crashed" in tags
        if "outcome" in tags and not trial.crashed:
            trial.outcome = TrialStatus(tags["outcome"])
        trial.curve = {m.step: m.value for m in self.client.get_metric_history(run_id, CURVE)}
        trial.best_validation = json.loads(tags.get(BEST_VALIDATION, "{}"))
        for name, value in run.data.metrics.items():
            if name.startswith("valid/") and name.count("/") == 1 and name != CURVE:
                trial.metrics[name.removeprefix("valid/")] = value
        return trial
