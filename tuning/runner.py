"""A sweep's trials on Ray Tune. The schedule decides, Tune runs, and the mirror records."""

import logging
import math
import os
import posixpath
import time
from dataclasses import dataclass, field
from typing import Any
from unittest.mock import patch

import mlflow
from ray import tune
from ray.tune.search import Searcher

from modeling.errors import UserError
from modeling.training import Validation
from pipelines import tracking
from pipelines.cluster.errors import describe, is_disk_full, root_cause
from pipelines.cluster.fitting import RECOVERIES
from pipelines.cluster.resources import Share, live_nodes, slots
from tuning import hooks
from tuning.agenda import Agenda
from tuning.board import Board
from tuning.data import TrialData
from tuning.mirror import Mirror
from tuning.storage import Storage
from tuning.trials import Outcome, Trial
from tuning.worker import Assignment, Report, run_trial

TUNE_SETTINGS = {
    "RAY_AIR_NEW_OUTPUT": "0",  # The new form prints even when told to be silent.
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # Ctrl-C must reach the code that settles the runs.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_MAX_PENDING_TRIALS_PG": "1000",  # `suggest` holds them back itself.
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",  # Tune's snapshots are never read.
}
# The training loop takes its other scores from a few items, decoded greedily.
LOOP_METRICS = ("accuracy", "loss", "perplexity")

log = logging.getLogger(__name__)


@dataclass
class Runner:
    schedule: Agenda
    data: TrialData
    mirror: Mirror
    storage: Storage
    share: Share
    board: Board
    active: dict[str, Trial] = field(default_factory=dict)  # By Tune's id.

    def run(self, minutes: float | None) -> None:
        plan = self.schedule.plan
        self.storage.check([name for name, node in live_nodes().items() if self.share.slots(node)])
        self.data.preprocess()
        log.info("Up to %d trials, %d at a time.", plan.trials, slots(self.share))
        started = time.perf_counter()
        try:
            with patch.dict(os.environ, TUNE_SETTINGS), self.board.showing():
                self._tuner(minutes).fit()
        except tune.TuneError as error:
            # It wraps what our own hooks raise, such as a failure of the MLflow store.
            raise (error.__cause__ or error.__context__ or error) from None
        for trial in self.active.values():
            trial.outcome = Outcome.STOPPED
        self.mirror.settle()
        mlflow.log_metric("time/trials_seconds", time.perf_counter() - started)

    def _tuner(self, minutes: float | None) -> tune.Tuner:
        return tune.Tuner(
            tune.with_resources(run_trial, {"cpu": self.share.cpus, "gpu": self.share.gpus}),
            tune_config=tune.TuneConfig(
                search_alg=hooks.Searcher(self),
                scheduler=hooks.Scheduler(self),
                num_samples=-1,
                time_budget_s=minutes and 60 * minutes,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: f"trial-{trial.trial_id}",
            ),
            run_config=tune.RunConfig(
                name=self.storage.sweep,
                storage_path=self.storage.root,
                storage_filesystem=self.storage.system,
                failure_config=tune.FailureConfig(max_failures=RECOVERIES),
                callbacks=[hooks.Callback(self)],
                verbose=0,
            ),
        )

    def assign(self, tune_id: str) -> dict[str, Any] | str | None:
        # One more than can run: Tune keeps an actor only for a trial that already waits.
        if len(self.active) > slots(self.share):
            return None
        plan = self.schedule.plan
        while trial := self.schedule.next_trial():
            try:
                config = plan.config(trial.values, trial.repeat)
                prepared = self.data.shared(config)
            except UserError as error:  # A point between the corners that were checked.
                self.mirror.start(trial, None)
                self._end(trial, Outcome.FAILED, str(error))
                continue
            start = None
            if self.storage.check_checkpoint(trial):
                path = self.storage.path(str(trial.checkpoint))
                start = tune.Checkpoint(path, self.storage.system)
            self.active[tune_id] = trial
            seconds = plan.checkpoint_seconds
            return {"assignment": Assignment(config, prepared, self.share, seconds, start)}
        return None if self.active else Searcher.FINISHED

    def begin(self, trial: Trial, config: Any) -> None:
        self.mirror.start(trial, self.schedule.plan.job(config), self.data.regime(config))

    def take(self, trial: Trial, report: Report) -> bool:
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
        self.mirror.log(trial, report.progress, final, report.tags)
        return prune

    def keep(self, trial: Trial, checkpoint: tune.Checkpoint) -> None:
        """The new one is on record before the old one goes."""
        old, trial.checkpoint = (
            trial.checkpoint,
            posixpath.relpath(checkpoint.path, self.storage.folder),
        )
        self.mirror.note_checkpoint(trial)
        if old and old != trial.checkpoint:
            self.storage.delete(old)

    def end(self, tune_id: str, crash: BaseException | None = None) -> None:
        if crash and is_disk_full(crash):  # No fault of the point, so no other may win by it.
            hint = tracking.resume_hint(self.mirror.parent.info.run_id)
            raise OSError(
                f"a disk is full ({root_cause(crash)}); free some space in the workers' TMPDIR and "
                f"in {self.storage.uri}, and go on with {hint}"
            )
        trial = self.active.pop(tune_id)
        trial.crashed = bool(crash)
        if error := describe(crash) if crash else trial.error:
            self._end(trial, Outcome.FAILED, error)
        elif trial.metrics:
            self._end(trial, Outcome.FINISHED)
        else:
            trial.metrics = trial.best_validation
            self.mirror.log(trial, [], _prefixed(trial.metrics), {})
            self._end(trial, Outcome.PRUNED)

    def _end(self, trial: Trial, outcome: Outcome, error: str | None = None) -> None:
        trial.outcome, trial.error = outcome, error
        self.mirror.end(trial)
        self.board.announce(trial)
        if trial.checkpoint and outcome != Outcome.FINISHED and not trial.crashed:
            self.storage.delete(trial.checkpoint)


def _comparable(validation: Validation, network: str | None) -> dict[str, float]:
    """A validation's scores that can stand beside those of a finished trial."""
    prefix = f"{network}_" if network else ""  # One network's score is not the whole model's.
    return {prefix + name: one for name, one in validation.metrics.items() if name in LOOP_METRICS}


def _prefixed(metrics: dict[str, float]) -> dict[str, float]:
    return {f"valid/{name}": value for name, value in metrics.items()}
