"""Starting and resuming a sweep, as one MLflow parent run."""

from dataclasses import asdict, replace
from pathlib import Path

import mlflow

from modeling.errors import UserError, require
from pipelines import tracking
from pipelines.configuration import flatten, settings_of
from pipelines.runs import outputs
from pipelines.runs.resume import inputs_of, require_unchanged
from pipelines.runs.selection import SelectionResult
from tuning.sweep.checks import check_plan
from tuning.sweep.data import SweepData
from tuning.sweep.plan import SweepPlan
from tuning.sweep.scheduler import SweepScheduler
from tuning.sweep.winner import WINNER, choose_winner, publish_winner
from tuning.trials.aliases import resolve_aliases
from tuning.trials.driver import Driver
from tuning.trials.parent import OutputTarget, ParentRun
from tuning.trials.trial import Trial


def start(plan: SweepPlan, parent: ParentRun) -> SelectionResult:
    _preset_path(plan, parent.output)
    configs = check_plan(plan)
    tracking.connect()
    return _run(replace(plan, versions=resolve_aliases(map(settings_of, configs))), parent)


def resume(parent: ParentRun, minutes: float | None = None) -> SelectionResult:
    """Resume in the same run. Trials that ended stay as they are; the time limit starts anew."""
    require(minutes is None or minutes > 0, "minutes must be above 0")
    plan = SweepPlan.from_json(parent.record["plan"])
    _preset_path(plan, parent.output, str(parent.run_id))
    return _run(plan, parent, minutes)


def _run(plan: SweepPlan, parent: ParentRun, minutes: float | None = None) -> SelectionResult:
    configs = check_plan(plan)
    with parent.cluster_options.joined() as workers:
        data = SweepData(plan, workers, configs)
        inputs = inputs_of(data.first_trainer)
        if parent.run_id:
            require_unchanged(inputs, parent.record["inputs"], parent.run_id, plan.sources)
        tags = {
            "mlflow.runName": f"tune {plan.space.name}",
            "task": plan.preset.task,
            "preset": plan.preset.name,
            "space": plan.space.name,
            "regime": data.first_trainer.regime,
        }
        params = asdict(plan.search) | {"search": plan.method, "metric": plan.metric}
        with parent.open(asdict(plan), inputs, tags, flatten(params, "sweep.")) as trial_logger:
            driver = Driver(trial_logger, workers, parent.cluster_options, plan.storage, "sweep")
            winner, trials = _search(driver, data, minutes or plan.search.minutes)
            path = _preset_path(plan, parent.output, driver.run_id)
            return publish_winner(winner, trials, data, driver, path)


def _search(driver: Driver, data: SweepData, minutes: float | None) -> tuple[Trial, list[Trial]]:
    """Run what is left of the sweep, and return its winner and all its trials."""
    trials = driver.trial_logger.read_trials()
    # Once a winner is named it may have been tested, so no later trial may overtake it.
    if named := driver.trial_logger.parent.data.tags.get(WINNER):
        winner = next((trial for trial in trials if trial.name == named), None)
        if not winner:
            raise UserError(f"the run of the best trial, {named}, is deleted; restore it in MLflow")
    else:
        scheduler = SweepScheduler(data.plan, data.first_rung, trials)
        driver.run_trials(scheduler, data, minutes)
        trials = [trial for trial in scheduler.trials if trial.run_id]
        winner = choose_winner(data.plan, trials, driver.run_id)
        mlflow.set_tag(WINNER, winner.name)
    # The other finished trials count by their recorded scores, and need no checkpoint.
    driver.complete([winner], data)
    require(
        not winner.error,
        f"the best trial, {winner.name}, could not be trained again, because: {winner.error}. "
        f"{tracking.resume_hint(driver.run_id)} tries once more",
    )
    return winner, trials


def _preset_path(plan: SweepPlan, output: OutputTarget, run_id: str = "RUN") -> Path:
    """Return the path for the winner's preset, or refuse one that would overwrite a file."""
    path = output.path or f"best-{plan.space.name}-{run_id[:8]}.yaml"
    inputs = plan.sources.train, plan.sources.valid, plan.sources.test, plan.preset.name
    return outputs.check_file(path, outputs.BEST_PRESET, inputs, output.overwrite)
