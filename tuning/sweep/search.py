"""Which point of a space to try next, and which dimensions mattered.

Optuna's study is built anew from the trials each time, so a resumed sweep needs no other state.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState

from modeling.metrics.intervals import direction
from modeling.seeds import seeded_rng
from tuning.sweep.plan import SweepPlan
from tuning.sweep.space import Dimension
from tuning.trials.trial import SearchPoint, TrialStatus, Values

DRAWS = 100  # With no new point in so many, the space counts as used up.


def propose(plan: SweepPlan, number: int, earlier: Sequence[SearchPoint]) -> Values | None:
    """Return an untried point, if any. Grid dimensions cycle in order; the others are sampled."""
    grid = plan.grid_dimensions
    indices = np.unravel_index(number % plan.grid_size, [len(dim.options) for dim in grid])
    fixed = {dim.name: int(index) for dim, index in zip(grid, indices, strict=True)}
    tried = [point.values for point in earlier]
    seeds = seeded_rng(plan.base.seed, "search", number).integers(2**31, size=DRAWS)
    for draw, seed in enumerate(seeds):
        is_guided = plan.method == "optuna" and not draw
        kind = optuna.samplers.TPESampler if is_guided else optuna.samplers.RandomSampler
        study = _study(plan, earlier if is_guided else [], kind(seed=int(seed)))
        study.enqueue_trial(fixed)
        drawn = study.ask(_distributions(plan)).params
        values = {
            dim.name: drawn[dim.name] if dim.is_range else dim.options[drawn[dim.name]]
            for dim in plan.dimensions
        }
        if values not in tried:
            return values
    return None


def importances(
    plan: SweepPlan, points: Sequence[SearchPoint], scores: Sequence[float]
) -> dict[str, float]:
    """Return each dimension's share of the variance of `scores` by fANOVA, if they vary."""
    if len(set(scores)) < 2:
        return {}
    study = _study(plan, [], optuna.samplers.RandomSampler())
    for point, score in zip(points, scores, strict=True):
        study.add_trial(_as_trial(plan, point, value=score))
    with warnings.catch_warnings(action="ignore"):
        evaluator = optuna.importance.FanovaImportanceEvaluator(seed=0)
        shares = optuna.importance.get_param_importances(study, evaluator=evaluator)
    return {name: float(share) for name, share in shares.items()}


def _study(
    plan: SweepPlan, points: Sequence[SearchPoint], sampler: optuna.samplers.BaseSampler
) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for point in points:
        if point.outcome == TrialStatus.FINISHED:
            study.add_trial(_as_trial(plan, point, value=direction(plan.metric) * point.mean))
        elif point.outcome != TrialStatus.STOPPED:
            # A failed point has no values, and so ranks below every pruned point.
            curve = point.trials[0].curve if point.outcome == TrialStatus.PRUNED else {}
            pruned = _as_trial(plan, point, state=TrialState.PRUNED, intermediate_values=curve)
            study.add_trial(pruned)
    return study


def _as_trial(plan: SweepPlan, point: SearchPoint, **fields: Any) -> optuna.trial.FrozenTrial:
    given = [(dim, point.values[dim.name]) for dim in plan.dimensions]
    params = {dim.name: value if dim.is_range else dim.options.index(value) for dim, value in given}
    return optuna.trial.create_trial(params=params, distributions=_distributions(plan), **fields)


def _distributions(plan: SweepPlan) -> dict[str, BaseDistribution]:
    return {dimension.name: _distribution(dimension) for dimension in plan.dimensions}


def _distribution(dimension: Dimension) -> BaseDistribution:
    if dimension.kind == "integer":
        return IntDistribution(*dimension.options)
    if dimension.is_range:
        low, high = dimension.options
        return FloatDistribution(low, high, log=dimension.kind == "log-uniform")
    return CategoricalDistribution(range(len(dimension.options)))  # An option may be a list.
