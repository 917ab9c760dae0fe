"""Running trials on Ray Tune, whose searcher, scheduler and callback all defer to the runner."""

import logging
import pickle
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import mlflow
from ray import tune
from ray.tune import schedulers, search
from ray.tune.experiment import Trial

from pipelines.cluster.fitting import MAX_RESTARTS
from pipelines.cluster.resources import NodeWatchdog, cluster_slots, live_nodes
from pipelines.environment import patched_environment
from tuning.trials.runner import TrialRunner
from tuning.trials.trial import TrialStatus
from tuning.trials.worker import run_trial

TUNE_SETTINGS = {
    "RAY_AIR_NEW_OUTPUT": "0",  # The new form prints even when told to be silent.
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # Ctrl-C must reach the code that closes the runs.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_MAX_PENDING_TRIALS_PG": "1000",  # `suggest` holds them back itself.
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",  # Tune's snapshots are never read.
}

log = logging.getLogger(__name__)


def run_on_tune(runner: TrialRunner, minutes: float | None) -> None:
    """Run trials until none is left, or for so many minutes."""
    plan, resources = runner.scheduler.plan, runner.resources
    nodes = [name for name, node in live_nodes().items() if resources.slots(node)]
    runner.storage.check_access(nodes)
    runner.data.preprocess()
    log.info("Up to %d trials, %d at a time.", plan.trials, cluster_slots(resources))
    started = time.perf_counter()
    try:
        with patched_environment(TUNE_SETTINGS), runner.leaderboard.live:
            _tuner(runner, minutes).fit()
    except tune.TuneError as error:
        # It wraps what our own hooks raise, such as a failure of the MLflow store.
        raise (error.__cause__ or error.__context__ or error) from None
    for trial in runner.active.values():
        trial.outcome = TrialStatus.STOPPED
    runner.trial_logger.close_open_runs()
    mlflow.log_metric("time/trials_seconds", time.perf_counter() - started)


def _tuner(runner: TrialRunner, minutes: float | None) -> tune.Tuner:
    resources = {"cpu": runner.resources.cpus, "gpu": runner.resources.gpus}
    return tune.Tuner(
        tune.with_resources(run_trial, resources),
        tune_config=tune.TuneConfig(
            search_alg=Searcher(runner),
            scheduler=Scheduler(runner),
            num_samples=-1,
            time_budget_s=minutes and 60 * minutes,
            reuse_actors=True,
            trial_dirname_creator=lambda trial: f"trial-{trial.trial_id}",
        ),
        run_config=tune.RunConfig(
            name=runner.storage.name,
            storage_path=runner.storage.root,
            storage_filesystem=runner.storage.filesystem,
            failure_config=tune.FailureConfig(max_failures=MAX_RESTARTS),
            callbacks=[Callback(runner)],
            verbose=0,
        ),
    )


class _Hook:
    """Base class of the hooks. It has no state to pickle, since Tune's restore is never used."""

    def __init__(self, runner: TrialRunner) -> None:
        super().__init__()
        self.runner = runner

    def __getstate__(self) -> dict[str, Any]:
        return {}


class Searcher(_Hook, search.Searcher):
    def suggest(self, trial_id: str) -> Any:
        return self.runner.suggest(trial_id)

    def on_trial_complete(self, *args: Any, **kwargs: Any) -> None:
        """Do nothing. `Callback` gets the same event, with the cause of a failure."""


class Scheduler(_Hook, schedulers.FIFOScheduler):
    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        if result.get("done"):  # The last report once more.
            return self.CONTINUE
        prune = self.runner.on_report(self.runner.active[trial.trial_id], result["report"])
        return self.STOP if prune else self.CONTINUE


class Callback(_Hook, tune.Callback):
    def __init__(self, runner: TrialRunner) -> None:
        super().__init__(runner)
        self.watchdog = NodeWatchdog(runner.resources)
        self.failure: Exception | None = None

    def on_trial_start(self, iteration: int, trials: Any, trial: Trial, **info: Any) -> None:
        with self._deferring_errors():
            config = trial.config["spec"].config
            self.runner.on_start(self.runner.active[trial.trial_id], config)

    def on_checkpoint(
        self, iteration: int, trials: Any, trial: Trial, checkpoint: Any, **info: Any
    ) -> None:
        with self._deferring_errors():
            self.runner.on_checkpoint(self.runner.active[trial.trial_id], checkpoint)

    def on_trial_complete(self, iteration: int, trials: Any, trial: Trial, **info: Any) -> None:
        with self._deferring_errors():
            if not self.failure:  # Its last checkpoint may not be on record.
                self.runner.on_end(trial.trial_id)

    def on_trial_error(self, iteration: int, trials: Any, trial: Trial, **info: Any) -> None:
        if not self.runner.active[trial.trial_id].run_id:  # Its worker never started.
            self.on_trial_start(iteration, trials, trial)
        with self._deferring_errors():
            self.runner.on_end(trial.trial_id, _read_error(trial))

    def on_step_end(self, iteration: int, trials: Any, **info: Any) -> None:
        if self.failure:
            raise self.failure
        self.watchdog.check()
        self.runner.leaderboard.refresh()

    @contextmanager
    def _deferring_errors(self) -> Iterator[None]:
        """Keep an error for `on_step_end`, since Tune would swallow it here or blame the trial."""
        try:
            yield
        except Exception as error:
            self.failure = self.failure or error


def _read_error(trial: Trial) -> BaseException:
    """Read a trial's error from Tune's local file. Tune's own method looks in the storage."""
    if trial.pickled_error_file:
        error: BaseException = pickle.loads(Path(trial.pickled_error_file).read_bytes())
        return error
    return OSError("its worker died, with its node or for lack of memory")
