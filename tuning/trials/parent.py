"""The parent run of a sweep or a reproduction, and the record from which it is resumed."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import mlflow
from mlflow.exceptions import MlflowException

from modeling.errors import UserError
from pipelines import tracking
from pipelines.migrations import migrate, with_version
from pipelines.runs.resume import find_stopped_run, open_resumable_run
from pipelines.runs.workspace import Workspace
from tuning.trials.driver import ClusterOptions
from tuning.trials.mlflow_logger import MlflowTrialLogger

VERBS = {"sweep": "tune", "reproduction": "reproduce"}


@dataclass(frozen=True)
class OutputTarget:
    """The flags --output and --overwrite."""

    path: str | None = None  # Absolute. None stands for a name of the run's own.
    overwrite: bool = False

    @classmethod
    def of(cls, path: str | None, overwrite: bool) -> Self:
        return cls(os.path.abspath(os.path.expanduser(path)) if path else None, overwrite)  # noqa: PTH100, PTH111


@dataclass(frozen=True)
class ParentRun:
    """A parent run that is about to start or, if it has a `run_id`, to be resumed."""

    kind: str  # "sweep" or "reproduction". The record is the artifact KIND.json.
    cluster_options: ClusterOptions
    output: OutputTarget
    run_id: str | None = None
    stored: Mapping[str, Any] = field(default_factory=dict)  # The record, in its own version.

    def resuming(self, run_id: str) -> Self:
        """Read a stopped run's record. Options and output that are given anew replace its own."""
        run = find_stopped_run(tracking.connect(must_exist=True), run_id, VERBS[self.kind])
        try:
            stored = mlflow.artifacts.load_dict(f"{run.info.artifact_uri}/{self.kind}.json")
        except (MlflowException, OSError) as error:
            raise UserError(
                f"cannot read {self.kind}.json of run {run_id} ({error}); resume where its "
                f"artifacts can be reached, or start a new {self.kind}"
            ) from error
        resumed = replace(self, run_id=run_id, stored=stored)
        # The stored --overwrite holds for the stored path only.
        kept = OutputTarget(**resumed.record["output"])
        kept = replace(kept, overwrite=kept.overwrite or self.output.overwrite)
        given = {k: v for k, v in asdict(self.cluster_options).items() if v is not None}
        options = ClusterOptions(**resumed.record["placement"] | given)
        return replace(
            resumed, cluster_options=options, output=self.output if self.output.path else kept
        )

    @property
    def record(self) -> dict[str, Any]:
        """The stopped run's `plan` and `inputs`, in the current format."""
        return migrate(self.kind, self.stored, f"{self.kind} {self.run_id}")

    @contextmanager
    def open(
        self,
        plan: Mapping[str, Any],
        inputs: Mapping[str, Any],
        tags: Mapping[str, str | None],
        params: Mapping[str, Any],
    ) -> Iterator[MlflowTrialLogger]:
        """Open the run. A resumed one keeps what it recorded. No child stays open afterwards."""
        client = tracking.connect()
        options = asdict(replace(self.cluster_options, ray_address=None))  # A resume names its own.
        content = self.stored or with_version(
            self.kind, {"plan": plan, "placement": options, "inputs": inputs}
        )

        def record(run_id: str) -> None:
            Workspace(run_id).keep_sources(plan)
            mlflow.log_dict({**content, "output": asdict(self.output)}, f"{self.kind}.json")
            mlflow.log_params({} if self.run_id else dict(params))

        # `mlflow run` has started a run of its own, which stays empty.
        if self.run_id and (launched := os.environ.pop("MLFLOW_RUN_ID", None)):
            client.set_tag(launched, "resumes", self.run_id)
        tags = {} if self.run_id else {**tags, "verb": VERBS[self.kind]}
        workspace = Workspace(self.run_id) if self.run_id else None
        with open_resumable_run(tags, record, workspace, self.run_id) as run_id:
            trial_logger = MlflowTrialLogger(client, run_id)
            if self.run_id:
                trial_logger.close_open_runs()
            try:
                yield trial_logger
            except BaseException:
                # The store may be what failed, and a stop must not wait for it.
                with tracking.best_effort():
                    trial_logger.close_open_runs()
                raise
