"""The data of trials: made once for each distinct setting."""

from collections.abc import Hashable, Iterable

import ray

from pipelines.protocols import TaskConfig, Trainer, TrainingData
from pipelines.runs.workers import Workers
from tuning.trials.source import TrialSource


class TrialData:
    def __init__(self, plan: TrialSource, workers: Workers, configs: Iterable[TaskConfig]) -> None:
        """Reads and checks the data of `configs`."""
        self.plan, self.workers = plan, workers
        distinct = {config.data_settings: config for config in configs}
        self.first_config = next(iter(distinct.values()))
        self.first = plan.job(self.first_config).trainer(workers.device)
        self._regimes: dict[Hashable, str | None] = {}
        self._trainers = {self.first_config.data_settings: self.first}
        self._shared: dict[Hashable, ray.ObjectRef[TrainingData]] = {}
        for config in distinct.values():
            self._trainer(config)

    def preprocess(self) -> None:
        """Before the trials start, since they leave no worker free."""
        for trainer in self._trainers.values():
            self.workers.preprocess(trainer)

    def shared(self, config: TaskConfig) -> "ray.ObjectRef[TrainingData]":
        key = config.data_settings
        if key not in self._shared:
            trainer = self._trainer(config)
            trainer.preprocess()  # Only a setting between the corners can have any left to do.
            self._shared[key], self._regimes[key] = ray.put(trainer.prepare()), trainer.regime
            del self._trainers[key]
        return self._shared[key]

    def regime(self, config: TaskConfig) -> str | None:
        """Of a trial whose data has been shared."""
        return self._regimes[config.data_settings]

    def _trainer(self, config: TaskConfig) -> Trainer:
        if config.data_settings not in self._trainers:
            self._trainers[config.data_settings] = self._read(config)
        return self._trainers[config.data_settings]

    def _read(self, config: TaskConfig) -> Trainer:
        return self.plan.job(config).trainer(self.workers.device)
