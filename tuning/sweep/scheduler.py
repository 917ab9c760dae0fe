"""Which trial to start next, and which to prune."""

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

from ray.tune.schedulers import ASHAScheduler

from tuning.sweep.plan import SweepPlan
from tuning.sweep.search import propose
from tuning.trials.source import FixedTrials
from tuning.trials.trial import ENDED, SearchPoint, Trial, TrialStatus, points_of

KEEP_ONE_IN = 3
NO_END = 10**15


class SweepScheduler(FixedTrials):
    """With pruning, a point's first seed decides whether the others run at all."""

    plan: SweepPlan

    def __init__(self, plan: SweepPlan, first_rung: int, earlier: Iterable[Trial] = ()) -> None:
        super().__init__(plan, earlier)
        self._is_used_up = False
        self._asha = ASHAScheduler(
            "examples", "score", "max", NO_END, first_rung, KEEP_ONE_IN, stop_last_trials=False
        )
        for trial in self.trials:
            for examples in sorted(trial.curve):
                self.should_prune(trial, examples)

    @property
    def points(self) -> list[SearchPoint]:
        return points_of(self.trials, self.plan.seeds, self.plan.metric)

    def next_trial(self) -> Trial | None:
        """None if there is none for now. A trial's end may bring more."""
        if unfinished := super().next_trial():
            return unfinished
        points = self.points
        trial = next(filter(None, map(self._another_seed, points)), None) or self._new_point(points)
        self.trials += [trial] if trial else []
        return trial

    def should_prune(self, trial: Trial, examples: int) -> bool:
        """By its best score after so many examples, against the others' after as many."""
        if not self.plan.search.prune or trial.repeat:
            return False
        controller: Any = None  # ASHA asks it nothing.
        named: Any = SimpleNamespace(trial_id=trial.name)  # Tune's own id changes on resuming.
        self._asha.on_trial_add(controller, named)
        result = {"examples": examples, "score": trial.curve[examples]}
        return bool(self._asha.on_trial_result(controller, named, result) == ASHAScheduler.STOP)

    def _another_seed(self, point: SearchPoint) -> Trial | None:
        first = point.trials[0]
        is_undecided = self.plan.search.prune and first.outcome != TrialStatus.FINISHED
        if point.outcome in ENDED or is_undecided:
            return None
        left = set(range(self.plan.seeds)) - {trial.repeat for trial in point.trials}
        return Trial(first.point, min(left), point.values) if left else None

    def _new_point(self, points: list[SearchPoint]) -> Trial | None:
        left = set(range(self.plan.points)) - {point.trials[0].point for point in points}
        if not left or self._is_used_up:
            return None
        values = propose(self.plan, min(left), points)
        self._is_used_up = values is None
        return None if values is None else Trial(min(left), 0, values)
