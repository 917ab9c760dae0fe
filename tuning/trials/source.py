"""The queue of trials, and what a sweep or a reproduction must provide for them."""

from collections.abc import Iterable
from typing import Protocol

from pipelines.protocols import TaskConfig
from pipelines.runs.job import Job
from tuning.trials.trial import ENDED, Trial, Values

ONE_CHECKPOINT = {"training.keep_checkpoints": 1}  # Less for each trial to store.


class TrialSource(Protocol):
    """Provides each trial's configuration: a sweep's plan, or a round of a reproduction."""

    @property
    def trials(self) -> int:
        """The most trials that may run."""

    @property
    def metric(self) -> str: ...

    @property
    def checkpoint_seconds(self) -> float: ...

    def config(self, values: Values, repeat: int = 0) -> TaskConfig: ...

    def job(self, config: TaskConfig) -> Job: ...


class FixedTrials:
    """Queue that runs the given trials in order, and prunes none."""

    def __init__(self, plan: TrialSource, trials: Iterable[Trial]) -> None:
        self.plan = plan
        self.trials = list(trials)
        self._unfinished = [trial for trial in self.trials if trial.outcome not in ENDED]

    def next_trial(self) -> Trial | None:
        return self._unfinished.pop(0) if self._unfinished else None

    def should_prune(self, trial: Trial, examples: int) -> bool:
        return False
