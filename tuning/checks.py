"""Whether a sweep can run and its trials be compared, found out before anything starts."""

from itertools import product
from math import prod
from typing import Any

from modeling.errors import require, require_choice
from modeling.seeds import generator
from pipelines import registry
from tuning.plan import Plan
from tuning.space import MAX_TRIALS

CHECKED_CORNERS = 64


def check_plan(plan: Plan) -> list[Any]:
    """Returns the configurations that it checked."""
    require(bool(plan.dimensions), "the command line sets all that the space varies; use `train`")
    for dimension in plan.crossed:
        require(
            not dimension.is_range,
            f"a grid search cannot go through the {dimension.kind} range of {dimension.name}; "
            "list its values, or set `search` to random or optuna",
        )
    trials = plan.points * plan.seeds
    require(trials <= MAX_TRIALS, f"that is {trials:,} trials, over the limit of {MAX_TRIALS:,}")
    registry.check_name(plan.name or plan.base.registered_name)
    configs = _corners(plan)
    for config in (plan.base, *configs):
        require(
            not config.training.minutes,
            "training.minutes would give faster trials more examples; bound them by "
            "training.epochs or training.examples, and the whole sweep by --minutes",
        )
    for config in configs:
        require_choice("the space's metric", plan.metric, config.selection_metrics)
    if len({config.score_scale for config in configs}) > 1:
        require(
            plan.metric.startswith("strict_") and not plan.search.prune,
            "the trials differ in their vocabulary or system, so neither their losses nor scores "
            "that forgive unknown words compare; set `metric` to a strict one, and `prune: false`",
        )
    return configs


def _corners(plan: Plan) -> list[Any]:
    """Every combination of options and ends. Of too many, a sample that has each of them."""
    options = [dimension.options for dimension in plan.dimensions]
    points = product(*options)
    if prod(map(len, options)) > CHECKED_CORNERS:
        rng, count = generator(0, "corners"), max(CHECKED_CORNERS, *map(len, options))
        columns = [[one[n % len(one)] for n in rng.permutation(count)] for one in options]
        points = zip(*columns, strict=True)  # type: ignore[assignment]
    names = [dimension.name for dimension in plan.dimensions]
    return [plan.config(dict(zip(names, point, strict=True))) for point in points]
