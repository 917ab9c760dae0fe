"""The data of trials: made once for each distinct setting, and in a sweep alike in validation."""

from collections.abc import Hashable, Iterable
from typing import Any

import ray

from modeling.errors import require
from pipelines.configuration import flatten, settings_of
from pipelines.trainer import Prepared, Trainer, inputs_of, require_unchanged
from pipelines.workers import Workers
from tuning.agenda import Programme
from tuning.plan import Plan


class TrialData:
    def __init__(self, plan: Programme, workers: Workers, configs: Iterable[Any]) -> None:
        """Reads and checks the data of `configs`."""
        self.plan, self.workers = plan, workers
        distinct = {config.data_settings: config for config in configs}
        self.first_config = next(iter(distinct.values()))
        self.first = plan.job(self.first_config).trainer(workers.device)
        self._regimes: dict[Hashable, str | None] = {}
        self._trainers = {self.first_config.data_settings: self.first}
        self._shared: dict[Hashable, ray.ObjectRef[Prepared]] = {}
        for config in distinct.values():
            self._trainer(config)

    def preprocess(self) -> None:
        """Before the trials start, since they leave no worker free."""
        for trainer in self._trainers.values():
            self.workers.preprocess(trainer)

    def shared(self, config: Any) -> "ray.ObjectRef[Prepared]":
        key = config.data_settings
        if key not in self._shared:
            trainer = self._trainer(config)
            trainer.preprocess()  # Only a setting between the corners can have any left to do.
            self._shared[key], self._regimes[key] = ray.put(trainer.prepare()), trainer.regime
            del self._trainers[key]
        return self._shared[key]

    def regime(self, config: Any) -> str | None:
        """Of a trial whose data has been shared."""
        return self._regimes[config.data_settings]

    def _trainer(self, config: Any) -> Trainer:
        if config.data_settings not in self._trainers:
            self._trainers[config.data_settings] = self._read(config)
        return self._trainers[config.data_settings]

    def _read(self, config: Any) -> Trainer:
        return self.plan.job(config).trainer(self.workers.device)


class SweepData(TrialData):
    plan: Plan

    def __init__(self, plan: Plan, workers: Workers, configs: Iterable[Any]) -> None:
        super().__init__(plan, workers, configs)
        trained_on = (one.summary.datasets.get("train") for one in self._trainers.values())
        self._epoch_sizes = {dataset.items for dataset in trained_on if dataset}
        self._inputs = {key: inputs_of(trainer) for key, trainer in self._trainers.items()}

    def require_unchanged(self, config: Any, trainer: Trainer, run_id: str) -> None:
        """Refuse a trainer that has read other data than the trials of `config` had."""
        if before := self._inputs.get(config.data_settings):
            require_unchanged(inputs_of(trainer), before, run_id)

    @property
    def first_rung(self) -> int:
        """The examples after which pruning starts: unless given, those of the first validation."""
        training = self.first_config.training
        interval = training.validate_every_examples or training.validate_every * training.batch_size
        epoch = self._epoch_sizes if len(self._epoch_sizes) == 1 else ()
        return self.plan.search.prune_after or int(min([interval, *epoch]))

    def _read(self, config: Any) -> Trainer:
        trainer = super()._read(config)
        mine, first = (flatten(settings_of(one)) for one in (config, self.first_config))
        require(
            trainer.summary.datasets["valid"] == self.first.summary.datasets["valid"],
            f"trials that differ in {', '.join(key for key in mine if mine[key] != first[key])} "
            "would be validated on different items; give --valid, or sweep those settings apart",
        )
        return trainer
