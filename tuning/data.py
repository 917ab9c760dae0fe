"""The data of a sweep's trials: made once for each distinct setting, and alike in validation."""

from collections.abc import Hashable, Iterable
from typing import Any

import ray

from modeling.errors import require
from pipelines.configuration import flatten, settings_of
from pipelines.trainer import Prepared, Trainer
from pipelines.workers import Workers
from tuning.plan import Plan


class SweepData:
    def __init__(self, plan: Plan, workers: Workers, configs: Iterable[Any]) -> None:
        """Reads and checks the data of `configs`."""
        self.plan, self.workers = plan, workers
        distinct = {config.data_settings: config for config in configs}
        self.first_config = next(iter(distinct.values()))
        self.first = plan.job(self.first_config).trainer(workers.device)
        self._trainers = {self.first_config.data_settings: self.first}
        self._shared: dict[Hashable, ray.ObjectRef[Prepared]] = {}
        for config in distinct.values():
            self._trainer(config)
        trained_on = (one.summary.datasets.get("train") for one in self._trainers.values())
        self._epoch_sizes = {dataset.items for dataset in trained_on if dataset}

    @property
    def first_rung(self) -> int:
        """The examples after which pruning starts: unless given, those of the first validation."""
        training = self.first_config.training
        interval = training.validate_every_examples or training.validate_every * training.batch_size
        epoch = self._epoch_sizes if len(self._epoch_sizes) == 1 else ()
        return self.plan.search.prune_after or int(min([interval, *epoch]))

    def preprocess(self) -> None:
        """Before the trials start, since they leave no worker free."""
        for trainer in self._trainers.values():
            self.workers.preprocess(trainer)

    def shared(self, config: Any) -> "ray.ObjectRef[Prepared]":
        key = config.data_settings
        if key not in self._shared:
            trainer = self._trainer(config)
            trainer.preprocess()  # Only a setting between the corners can have any left to do.
            self._shared[key] = ray.put(trainer.prepare())
            del self._trainers[key]
        return self._shared[key]

    def _trainer(self, config: Any) -> Trainer:
        if config.data_settings in self._trainers:
            return self._trainers[config.data_settings]
        trainer = self.plan.job(config).trainer(self.workers.device)
        mine, first = (flatten(settings_of(one)) for one in (config, self.first_config))
        require(
            trainer.summary.datasets["valid"] == self.first.summary.datasets["valid"],
            f"trials that differ in {', '.join(key for key in mine if mine[key] != first[key])} "
            "would be validated on different items; give --valid, or sweep those settings apart",
        )
        self._trainers[config.data_settings] = trainer
        return trainer
