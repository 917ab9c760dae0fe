"""The data of a sweep's trials, which must all be validated on the same items."""

from collections.abc import Iterable

from modeling.errors import require
from pipelines.configuration import flatten, settings_of
from pipelines.protocols import TaskConfig, Trainer
from pipelines.runs.resume import inputs_of
from pipelines.runs.workers import Workers
from tuning.sweep.plan import SweepPlan
from tuning.trials.data import TrialData


class SweepData(TrialData):
    plan: SweepPlan

    def __init__(self, plan: SweepPlan, workers: Workers, configs: Iterable[TaskConfig]) -> None:
        super().__init__(plan, workers, configs)
        trained_on = (trainer.summary.datasets.get("train") for trainer in self._trainers.values())
        self._epoch_sizes = {dataset.items for dataset in trained_on if dataset}
        self.inputs = {key: inputs_of(trainer) for key, trainer in self._trainers.items()}

    @property
    def first_rung(self) -> int:
        """The examples after which pruning starts: unless given, those of the first validation."""
        training = self.first_config.training
        interval = training.validate_every_examples or training.validate_every * training.batch_size
        epoch = self._epoch_sizes if len(self._epoch_sizes) == 1 else ()
        return self.plan.search.prune_after or int(min([interval, *epoch]))

    def _read(self, config: TaskConfig) -> Trainer:
        trainer = super()._read(config)
        own, first = (flatten(settings_of(c)) for c in (config, self.first_config))
        require(
            trainer.summary.datasets["valid"] == self.first_trainer.summary.datasets["valid"],
            f"trials that differ in {', '.join(key for key in own if own[key] != first[key])} "
            "would be validated on different items; give --valid, or sweep those settings apart",
        )
        return trainer
