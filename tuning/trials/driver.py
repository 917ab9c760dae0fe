"""The driver of a sweep or a reproduction: on which cluster its trials run, and running them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from pipelines.cluster.connection import OWN, connect
from pipelines.cluster.resources import WorkerResources, choose_resources, live_nodes
from pipelines.protocols import Trainer
from pipelines.runs.job import Job
from pipelines.runs.resume import inputs_of, require_unchanged
from pipelines.runs.workers import LocalWorkers, RayWorkers, Workers, cluster_address
from pipelines.runs.workspace import Workspace
from tuning.trials.data import TrialData
from tuning.trials.mlflow_logger import MlflowTrialLogger
from tuning.trials.ray_tune import run_on_tune
from tuning.trials.runner import TrialRunner
from tuning.trials.source import FixedTrials
from tuning.trials.storage import CheckpointStorage
from tuning.trials.trial import ENDED, Trial, TrialStatus


@dataclass(frozen=True)
class ClusterOptions:
    """The flags --ray-address, --device, --gpus-per-trial and --cpus-per-trial."""

    ray_address: str | None = None
    device: str | None = None
    gpus: float | None = None
    cpus: float | None = None

    def resources(self, trials: int) -> WorkerResources:
        """Return each trial's resources on the connected cluster."""
        nodes = list(live_nodes().values())
        return choose_resources(nodes, trials, self.device or "auto", self.gpus, self.cpus)

    @contextmanager
    def joined(self) -> Iterator[Workers]:
        address = cluster_address(self.ray_address) or OWN
        cluster = RayWorkers(address, "cpu" if self.gpus == 0 else self.device or "auto")
        with connect(address):
            self.resources(1)  # Refuse before any work.
            yield LocalWorkers(cluster.device) if address == OWN else cluster


class Driver:
    """An open parent run on a joined cluster. Its checkpoints go to PREFIX-RUN_ID in `storage`."""

    def __init__(
        self,
        trial_logger: MlflowTrialLogger,
        workers: Workers,
        options: ClusterOptions,
        storage: str | None,
        prefix: str,
    ) -> None:
        self.trial_logger, self.workers, self.options = trial_logger, workers, options
        self.run_id: str = trial_logger.parent.info.run_id
        uri = storage or str(Workspace(self.run_id).folder)
        self.storage = CheckpointStorage(uri, f"{prefix}-{self.run_id}")

    def run_trials(self, queue: FixedTrials, data: TrialData, minutes: float | None = None) -> None:
        resources = self.options.resources(queue.plan.trials)
        run_on_tune(TrialRunner(queue, data, self.trial_logger, self.storage, resources), minutes)

    def complete(self, trials: Sequence[Trial], data: TrialData) -> None:
        """Run the trials that have not finished, and again those that failed or are damaged."""
        for trial in trials:
            is_finished = trial.outcome == TrialStatus.FINISHED
            is_usable = is_finished and self.storage.verify_checkpoint(trial)
            if trial.outcome in ENDED and not is_usable:
                trial.outcome = TrialStatus.STOPPED
        if any(trial.outcome != TrialStatus.FINISHED for trial in trials):
            self.run_trials(FixedTrials(data.plan, trials), data)

    def scoring_trainer(self, job: Job, inputs: Mapping[str, str] | None) -> Trainer:
        """Read and preprocess a job's data again. Refuse data that differs from its `inputs`."""
        trainer = job.trainer(self.workers.device)
        if inputs:
            require_unchanged(inputs_of(trainer), inputs, self.run_id, job.sources)
        self.workers.preprocess(trainer)
        return trainer
