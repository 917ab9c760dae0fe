"""Whether a sweep can run and its trials be compared, found out before anything starts."""

from itertools import product
from math import prod

from modeling.errors import require, require_choice
from modeling.seeds import seeded_rng
from modeling.training.loop import BOUNDS
from pipelines.protocols import TaskConfig
from pipelines.store import registry
from tuning.sweep.plan import SweepPlan
from tuning.sweep.space import MAX_TRIALS

CHECKED_CORNERS = 64


def check_plan(plan: SweepPlan) -> list[TaskConfig]:
    """Refuse a plan that cannot run, and return the configurations that were checked."""
    require(bool(plan.dimensions), "the command line sets all that the space varies; use `train`")
    for dimension in plan.grid_dimensions:
        require(
            not dimension.is_range,
            f"a grid search cannot go through the {dimension.kind} range of {dimension.name}; "
            "list its values, or set `search` to random or optuna",
        )
    _check_keys(plan)
    trials = plan.trials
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


def _check_keys(plan: SweepPlan) -> None:
    searched, bounds = plan.searched_keys, {f"training.{bound}" for bound in BOUNDS}
    taken = searched | (bounds if searched & bounds else set())  # Any bound drops the others.
    for key in plan.overrides:
        require(key not in taken, f"--{key} would undo what the space varies; leave it out")
    require(
        not (plan.varies_batch_size and searched & {"training.steps", "training.validate_every"}),
        "steps mean different numbers of examples at different batch sizes; vary "
        "training.examples or training.validate_every_examples instead",
    )
    require(
        not (plan.search.prune and any("validate_every" in key for key in searched)),
        "pruning needs trials that validate after the same examples; set `prune: false`",
    )


def _corners(plan: SweepPlan) -> list[TaskConfig]:
    """Configure every combination of options and range ends, or a sample that has each option."""
    options = [dimension.options for dimension in plan.dimensions]
    points = product(*options)
    if prod(map(len, options)) > CHECKED_CORNERS:
        rng, count = seeded_rng(0, "corners"), max(CHECKED_CORNERS, *map(len, options))
        columns = [[values[n % len(values)] for n in rng.permutation(count)] for values in options]
        points = zip(*columns, strict=True)  # type: ignore[assignment]
    names = [dimension.name for dimension in plan.dimensions]
    return [plan.config(dict(zip(names, point, strict=True))) for point in points]
