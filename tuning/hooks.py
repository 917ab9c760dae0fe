"""Ray Tune's hooks, each passing on to the runner."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ray import tune
from ray.tune import schedulers, search
from ray.tune.experiment import Trial

from pipelines.cluster.resources import Vigil

if TYPE_CHECKING:
    from tuning.runner import Runner


class _Hook:
    """Tune pickles its hooks, for a way of restoring that sweeps here do not use."""

    def __init__(self, runner: "Runner") -> None:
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
    def __init__(self, runner: "Runner") -> None:
        super().__init__(runner)
        self.vigil = Vigil(runner.share)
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
        self.vigil.check()
        self.runner.board.refresh()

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
