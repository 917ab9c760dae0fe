"""The training data of trials, prepared once for each distinct `data_settings`."""

from collections.abc import Hashable, Iterable

import ray

from pipelines.protocols import TaskConfig, Trainer, TrainingData
from pipelines.runs.workers import Workers
from tuning.trials.source import TrialSource


class TrialData:
    def __init__(self, plan: TrialSource, workers: Workers, configs: Iterable[TaskConfig]) -> None:
        """Read and check the data of `configs`."""
        self.plan, self.workers = plan, workers
        self.first_config, *others = {config.data_settings: config for config in configs}.values()
        self.first_trainer = plan.job(self.first_config).trainer(workers.device)
        self._trainers = {self.first_config.data_settings: self.first_trainer}
        self._trainers |= {config.data_settings: self._read(config) for config in others}
        self._refs: dict[Hashable, ray.ObjectRef[TrainingData]] = {}
        self._regimes: dict[Hashable, str | None] = {}

    def preprocess(self) -> None:
        """Fill the cache. Call this before the trials start, since they leave no worker free."""
        for trainer in self._trainers.values():
            self.workers.preprocess(trainer)

    def object_ref(self, config: TaskConfig) -> "ray.ObjectRef[TrainingData]":
        """Return the training data of `config` in Ray's object store."""
        key = config.data_settings
        if key not in self._refs:
            trainer = self._trainers.pop(key, None) or self._read(config)
            trainer.preprocess()  # Only a setting between the corners can have any left to do.
            self._refs[key], self._regimes[key] = ray.put(trainer.prepare()), trainer.regime
        return self._refs[key]

    def regime(self, config: TaskConfig) -> str | None:
        """Return the regime of a configuration that `object_ref` has been called with."""
        return self._regimes[config.data_settings]

    def _read(self, config: TaskConfig) -> Trainer:
        return self.plan.job(config).trainer(self.workers.device)
