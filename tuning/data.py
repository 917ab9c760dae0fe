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
        """Reads and checks the data of `configs`, but leaves the slow work until it is needed."""
        self.plan, self.workers = plan, workers
        distinct = list({config.data_settings: config for config in configs}.values())
        self.first = plan.job(distinct[0]).trainer(workers.device)
        self.first_config = distinct[0]
        self._epoch_sizes = {self._trainer(one).summary.datasets["train"].items for one in distinct}
        self._shared: dict[Hashable, ray.ObjectRef[Prepared]] = {}

    @property
    def first_rung(self) -> int:
        """The examples after which pruning starts: unless given, those of the first validation."""
        training = self.first_config.training
        interval = training.validate_every_examples or training.validate_every * training.batch_size
        epoch = self._epoch_sizes if len(self._epoch_sizes) == 1 else ()
        return self.plan.search.prune_after or int(min([interval, *epoch]))

    def shared(self, config: Any) -> "ray.ObjectRef[Prepared]":
        key = config.data_settings
        if key not in self._shared:
            trainer = self._trainer(config)
            self.workers.preprocess(trainer)
            self._shared[key] = ray.put(trainer.prepare())
        return self._shared[key]

    def _trainer(self, config: Any) -> Trainer:
        if config.data_settings == self.first_config.data_settings:
            return self.first
        trainer = self.plan.job(config).trainer(self.workers.device)
        mine, first = (flatten(settings_of(one)) for one in (config, self.first_config))
        require(
            trainer.summary.datasets["valid"] == self.first.summary.datasets["valid"],
            f"trials that differ in {', '.join(key for key in mine if mine[key] != first[key])} "
            "would be validated on different items; give --valid, or sweep those settings apart",
        )
        return trainer
