"""A round of a reproduction: trainings of one task, run as Tune trials."""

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

ModelSeed = tuple[str, int]  # A model's name, and which of its seeds.


class TrainingRound:
    checkpoint_seconds = CHECKPOINT_SECONDS

    def __init__(
        self, plan: ReproductionPlan, keys: Sequence[ModelSeed], uris: Mapping[str, str]
    ) -> None:
        self.plan, self.trials = plan, len(keys)
        self.jobs = {key: plan.job(*key, uris) for key in keys}
        bases = {name: plan.job(name, 0, uris).config for name in {name for name, _ in keys}}
        self.configs = {
            key: replace(bases[key[0]], seed=job.settings["seed"]) for key, job in self.jobs.items()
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
    ) -> dict[ModelSeed, Trial]:
        """Run the trials that have not finished, and again those that failed or are damaged."""
        earlier = {(t.values[NETWORK], t.repeat): t for t in trial_logger.read_trials()}
        points = list(self.plan.models)
        trials = {
            (name, repeat): earlier.get((name, repeat))
            or Trial(points.index(name), repeat, {NETWORK: name})
            for name, repeat in self.jobs
        }
        trial_queue = FixedTrials(self, trials.values())
        for trial in trial_queue.trials:
            is_lost = trial.outcome == TrialStatus.FINISHED and not storage.verify_checkpoint(trial)
            if is_lost or trial.outcome == TrialStatus.FAILED:
                trial_queue.retry(trial)
        data = TrialData(self, workers, self.configs.values())
        resources = cluster_options.resources(self.trials)
        run_trials(TrialRunner(trial_queue, data, trial_logger, storage, resources))
        return trials
