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

from pipelines.cluster.fitting import RECOVERIES
from pipelines.cluster.resources import NodeWatchdog, live_nodes, slots
from pipelines.environment import patched_environment
from tuning.trials.runner import TrialRunner
from tuning.trials.trial import TrialStatus
from tuning.trials.worker import run_trial

TUNE_SETTINGS = {
    "RAY_AIR_NEW_OUTPUT": "0",  # The new form prints even when told to be silent.
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # Ctrl-C must reach the code that settles the runs.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_MAX_PENDING_TRIALS_PG": "1000",  # `suggest` holds them back itself.
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",  # Tune's snapshots are never read.
}

log = logging.getLogger(__name__)


def run_trials(runner: TrialRunner, minutes: float | None = None) -> None:
    """Run trials until none is left, or for so many minutes."""
    plan = runner.schedule.plan
    runner.storage.check(
        [name for name, node in live_nodes().items() if runner.resources.slots(node)]
    )
    runner.data.preprocess()
    log.info("Up to %d trials, %d at a time.", plan.trials, slots(runner.resources))
    started = time.perf_counter()
    try:
        with patched_environment(TUNE_SETTINGS), runner.live_table.showing():
            _tuner(runner, minutes).fit()
    except tune.TuneError as error:
        # It wraps what our own hooks raise, such as a failure of the MLflow store.
        raise (error.__cause__ or error.__context__ or error) from None
    for trial in runner.active.values():
        trial.outcome = TrialStatus.STOPPED
    runner.trial_logger.settle()
    mlflow.log_metric("time/trials_seconds", time.perf_counter() - started)


def _tuner(runner: TrialRunner, minutes: float | None) -> tune.Tuner:
    return tune.Tuner(
        tune.with_resources(
            run_trial, {"cpu": runner.resources.cpus, "gpu": runner.resources.gpus}
        ),
        tune_config=tune.TuneConfig(
            search_alg=Searcher(runner),
            scheduler=Scheduler(runner),
            num_samples=-1,
            time_budget_s=minutes and 60 * minutes,
            reuse_actors=True,
            trial_dirname_creator=lambda trial: f"trial-{trial.trial_id}",
        ),
        run_config=tune.RunConfig(
            name=runner.storage.sweep,
            storage_path=runner.storage.root,
            storage_filesystem=runner.storage.system,
            failure_config=tune.FailureConfig(max_failures=RECOVERIES),
            callbacks=[Callback(runner)],
            verbose=0,
        ),
    )


class _Hook:
    """Tune pickles its hooks, for a way of restoring that sweeps here do not use."""

    def __init__(self, runner: TrialRunner) -> None:
        super().__init__()
        self.runner = runner

    def __getstate__(self) -> dict[str, Any]:
        return {}


class Searcher(_Hook, search.Searcher):
    def suggest(self, trial_id: str) -> Any:
        return self.runner.assign(trial_id)

    def on_trial_complete(self, *args: Any, **kwargs: Any) -> None:
        """The callback hears of it, and with the cause."""


class Scheduler(_Hook, schedulers.FIFOScheduler):
    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        if result.get("done"):  # The last report once more.
            return self.CONTINUE
        prune = self.runner.take(self.runner.active[trial.trial_id], result["report"])
        return self.STOP if prune else self.CONTINUE


class Callback(_Hook, tune.Callback):
    def __init__(self, runner: TrialRunner) -> None:
        super().__init__(runner)
        self.watchdog = NodeWatchdog(runner.resources)
        self.failure: Exception | None = None

    def on_trial_start(self, iteration: int, trials: Any, trial: Trial, **info: Any) -> None:
        with self._surfacing():
            config = trial.config["assignment"].config
            self.runner.begin(self.runner.active[trial.trial_id], config)

    def on_checkpoint(
        self, iteration: int, trials: Any, trial: Trial, checkpoint: Any, **info: Any
    ) -> None:
        with self._surfacing():
            self.runner.keep(self.runner.active[trial.trial_id], checkpoint)

    def on_trial_complete(self, iteration: int, trials: Any, trial: Trial, **info: Any) -> None:
        with self._surfacing():
            if not self.failure:  # Its last checkpoint may not be on record.
                self.runner.end(trial.trial_id)

    def on_trial_error(self, iteration: int, trials: Any, trial: Trial, **info: Any) -> None:
        if not self.runner.active[trial.trial_id].run_id:  # Its worker never started.
            self.on_trial_start(iteration, trials, trial)
        with self._surfacing():
            self.runner.end(trial.trial_id, _cause(trial))

    def on_step_end(self, iteration: int, trials: Any, **info: Any) -> None:
        if self.failure:
            raise self.failure
        self.watchdog.check()
        self.runner.live_table.refresh()

    @contextmanager
    def _surfacing(self) -> Iterator[None]:
        """Tune would swallow an error of the store or the storage here, or blame the trial."""
        try:
            yield
        except Exception as error:
            self.failure = self.failure or error


def _cause(trial: Trial) -> BaseException:
    """From the file that Tune has just written here. Its own method looks in the storage."""
    if trial.pickled_error_file:
        error: BaseException = pickle.loads(Path(trial.pickled_error_file).read_bytes())
        return error
    return OSError("its worker died, with its node or for lack of memory")
