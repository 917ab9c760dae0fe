"""Which trial to start next, and which to prune."""

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

from ray.tune.schedulers import ASHAScheduler

from tuning.sweep.plan import SweepPlan
from tuning.sweep.search import propose
from tuning.trials.source import FixedTrials
from tuning.trials.trial import ENDED, SearchPoint, Trial, TrialStatus, group_by_point

REDUCTION = 3  # ASHA keeps one trial in so many at each rung.
MAX_T = 10**15  # Examples. Trials end by their own bounds.


class SweepScheduler(FixedTrials):
    """Queue that samples points and prunes by ASHA. A pruned first seed cancels the others."""

    plan: SweepPlan

    def __init__(self, plan: SweepPlan, first_rung: int, earlier: Iterable[Trial] = ()) -> None:
        super().__init__(plan, earlier)
        self._is_exhausted = False
        self._asha = ASHAScheduler(
            "examples", "score", "max", MAX_T, first_rung, REDUCTION, stop_last_trials=False
        )
        for trial in self.trials:
            for examples in sorted(trial.curve):
                self.should_prune(trial, examples)

    @property
    def points(self) -> list[SearchPoint]:
        return group_by_point(self.trials, self.plan.seeds, self.plan.metric)

    def next_trial(self) -> Trial | None:
        """Return a trial to run, or None for now: a trial's end may bring more."""
        if unfinished := super().next_trial():
            return unfinished
        points = self.points
        trial = next(filter(None, map(self._another_seed, points)), None) or self._new_point(points)
        self.trials += [trial] if trial else []
        return trial

    def should_prune(self, trial: Trial, examples: int) -> bool:
        """Ask ASHA about the trial's best score after `examples`, against the other trials'."""
        if not self.plan.search.prune or trial.repeat:
            return False
        controller: Any = None  # ASHA asks it nothing.
        stub: Any = SimpleNamespace(trial_id=trial.name)  # Tune's own id changes on resuming.
        self._asha.on_trial_add(controller, stub)
        result = {"examples": examples, "score": trial.curve[examples]}
        return bool(self._asha.on_trial_result(controller, stub, result) == ASHAScheduler.STOP)

    def _another_seed(self, point: SearchPoint) -> Trial | None:
        first = point.trials[0]
        is_undecided = self.plan.search.prune and first.outcome != TrialStatus.FINISHED
        if point.outcome in ENDED or is_undecided:
            return None
        remaining = set(range(self.plan.seeds)) - {trial.repeat for trial in point.trials}
        return Trial(first.point, min(remaining), point.values) if remaining else None

    def _new_point(self, points: list[SearchPoint]) -> Trial | None:
        remaining = set(range(self.plan.points)) - {point.trials[0].point for point in points}
        if not remaining or self._is_exhausted:
            return None
        values = propose(self.plan, min(remaining), points)
        self._is_exhausted = values is None
        return None if values is None else Trial(min(remaining), 0, values)
