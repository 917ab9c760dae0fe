"""Trainings of one task, as trials on the sweep's machinery."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pipelines.cluster.timer import CHECKPOINT_SECONDS
from pipelines.protocols import TaskConfig
from pipelines.runs.job import Job
from pipelines.runs.workers import Workers
from tuning.reproduce.plan import ReproductionPlan
from tuning.trials.cluster_options import ClusterOptions
from tuning.trials.data import TrialData
from tuning.trials.mlflow_logger import MlflowTrialLogger
from tuning.trials.ray_tune import run_trials
from tuning.trials.runner import TrialRunner
from tuning.trials.source import FixedTrials
from tuning.trials.storage import CheckpointStorage
from tuning.trials.trial import Trial, TrialStatus, Values

NETWORK = "network"  # A trial's one value.

Key = tuple[str, int]  # A model's name, and which of its seeds.


class TrainingRound:
    checkpoint_seconds = CHECKPOINT_SECONDS

    def __init__(
        self, plan: ReproductionPlan, keys: Sequence[Key], uris: Mapping[str, str]
    ) -> None:
        self.plan, self.trials = plan, len(keys)
        self.jobs = {key: plan.job(*key, uris) for key in keys}
        firsts = {name: plan.job(name, 0, uris).config for name in {name for name, _ in keys}}
        self.configs = {
            key: replace(firsts[key[0]], seed=job.settings["seed"])
            for key, job in self.jobs.items()
        }
        self.metric: str = self.configs[keys[0]].selection_metrics[0]

    def config(self, values: Values, repeat: int = 0) -> TaskConfig:
        return self.configs[values[NETWORK], repeat]

    def job(self, config: TaskConfig) -> Job:
        return next(self.jobs[key] for key, known in self.configs.items() if known == config)

    def run(
        self,
        trial_logger: MlflowTrialLogger,
        storage: CheckpointStorage,
        workers: Workers,
        cluster_options: ClusterOptions,
    ) -> dict[Key, Trial]:
        """Trials that finished before stay as they are. Failed and damaged ones run again."""
        earlier = {(trial.values[NETWORK], trial.repeat): trial for trial in trial_logger.read()}
        points = list(self.plan.models)
        trials = {
            (name, repeat): earlier.get((name, repeat))
            or Trial(points.index(name), repeat, {NETWORK: name})
            for name, repeat in self.jobs
        }
        trial_queue = FixedTrials(self, trials.values())
        for trial in trial_queue.trials:
            is_lost = trial.outcome == TrialStatus.FINISHED and not storage.check_checkpoint(trial)
            if is_lost or trial.outcome == TrialStatus.FAILED:
                trial_queue.repeat(trial)
        data = TrialData(self, workers, self.configs.values())
        run_trials(
            TrialRunner(
                trial_queue, data, trial_logger, storage, cluster_options.resources(self.trials)
            )
        )
        return trials
