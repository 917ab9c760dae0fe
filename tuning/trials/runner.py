"""The driver's side of running trials: it assigns them, and records their reports and ends."""

import math
import posixpath
from dataclasses import dataclass, field
from typing import Any

from ray import tune
from ray.tune.search import Searcher

from modeling.errors import UserError
from modeling.training.loop import Validation
from pipelines.cluster.errors import describe, is_disk_full, root_cause
from pipelines.cluster.resources import WorkerResources, slots
from pipelines.protocols import TaskConfig
from tuning.trials.data import TrialData
from tuning.trials.leaderboard import Leaderboard
from tuning.trials.mlflow_logger import MlflowTrialLogger
from tuning.trials.source import FixedTrials
from tuning.trials.storage import CheckpointStorage
from tuning.trials.trial import Trial, TrialStatus
from tuning.trials.worker import TrialReport, TrialSpec

# The training loop takes its other scores from a few items, decoded greedily.
LOOP_METRICS = ("accuracy", "loss", "perplexity")


@dataclass
class TrialRunner:
    schedule: FixedTrials
    data: TrialData
    trial_logger: MlflowTrialLogger
    storage: CheckpointStorage
    resources: WorkerResources
    active: dict[str, Trial] = field(default_factory=dict)  # By Tune's id.

    def __post_init__(self) -> None:
        self.live_table = Leaderboard(self.schedule)

    def assign(self, tune_id: str) -> dict[str, Any] | str | None:
        # One more than can run: Tune keeps an actor only for a trial that already waits.
        if len(self.active) > slots(self.resources):
            return None
        plan = self.schedule.plan
        while trial := self.schedule.next_trial():
            try:
                config = plan.config(trial.values, trial.repeat)
                prepared = self.data.shared(config)
            except UserError as error:  # A point between the corners that were checked.
                self.trial_logger.start(trial, None)
                self._end(trial, TrialStatus.FAILED, str(error))
                continue
            start = None
            if self.storage.check_checkpoint(trial):
                path = self.storage.path(str(trial.checkpoint))
                start = tune.Checkpoint(path, self.storage.system)
            self.active[tune_id] = trial
            seconds = plan.checkpoint_seconds
            return {"assignment": TrialSpec(config, prepared, self.resources, seconds, start)}
        return None if self.active else Searcher.FINISHED

    def begin(self, trial: Trial, config: TaskConfig) -> None:
        self.trial_logger.start(trial, self.schedule.plan.job(config), self.data.regime(config))

    def take(self, trial: Trial, report: TrialReport) -> bool:
        """Record a report, and say whether to prune its trial."""
        prune = False
        for progress in report.progress:
            trial.done = progress.done
            if not progress.validation:
                continue
            trial.watched = progress.validation.metrics
            if not progress.earlier_networks and progress.examples not in trial.curve:
                best = max(trial.curve.values(), default=-math.inf)
                trial.curve[progress.examples] = max(best, progress.validation.score)
                if progress.validation.score > best:
                    trial.best_validation = _comparable(progress.validation, progress.network)
                prune = self.schedule.should_prune(trial, progress.examples) and progress.done < 1
        trial.error, trial.metrics = report.error, report.metrics or {}
        final = _prefixed(trial.metrics)
        final |= {"time/fit_seconds": report.seconds} if final else {}
        self.trial_logger.log(trial, report.progress, final, report.tags)
        return prune

    def keep(self, trial: Trial, checkpoint: tune.Checkpoint) -> None:
        """The new one is on record before the old one goes."""
        old, trial.checkpoint = (
            trial.checkpoint,
            posixpath.relpath(checkpoint.path, self.storage.folder),
        )
        self.trial_logger.note_checkpoint(trial)
        if old and old != trial.checkpoint:
            self.storage.delete(old)

    def end(self, tune_id: str, crash: BaseException | None = None) -> None:
        if crash and is_disk_full(crash):  # No fault of the point, so no other may win by it.
            raise OSError(
                f"a disk is full ({root_cause(crash)}); free some space in the workers' TMPDIR and "
                f"in {self.storage.uri}"
            )
        trial = self.active.pop(tune_id)
        trial.crashed = bool(crash)
        if error := describe(crash) if crash else trial.error:
            self._end(trial, TrialStatus.FAILED, error)
        elif trial.metrics:
            self._end(trial, TrialStatus.FINISHED)
        else:
            trial.metrics = trial.best_validation
            self.trial_logger.log(trial, [], _prefixed(trial.metrics), {})
            self._end(trial, TrialStatus.PRUNED)

    def _end(self, trial: Trial, outcome: TrialStatus, error: str | None = None) -> None:
        trial.outcome, trial.error = outcome, error
        self.trial_logger.end(trial)
        self.live_table.announce(trial)
        if trial.checkpoint and outcome != TrialStatus.FINISHED and not trial.crashed:
            self.storage.delete(trial.checkpoint)


def _comparable(validation: Validation, network: str | None) -> dict[str, float]:
    """A validation's scores that can stand beside those of a finished trial."""
    prefix = f"{network}_" if network else ""  # One network's score is not the whole model's.
    return {prefix + name: one for name, one in validation.metrics.items() if name in LOOP_METRICS}


def _prefixed(metrics: dict[str, float]) -> dict[str, float]:
    return {f"valid/{name}": value for name, value in metrics.items()}
