"""Starting and resuming a sweep, as one MLflow parent run."""

from dataclasses import asdict, replace
from pathlib import Path

import mlflow

from modeling.errors import UserError, require
from pipelines import tracking
from pipelines.cluster.resources import WorkerResources
from pipelines.configuration import flatten, settings_of
from pipelines.runs import outputs
from pipelines.runs.resume import inputs_of, require_unchanged
from pipelines.runs.selection import SelectionResult
from pipelines.runs.workspace import Workspace
from tuning.sweep.checks import check_plan
from tuning.sweep.data import SweepData
from tuning.sweep.plan import SweepPlan
from tuning.sweep.scheduler import SweepScheduler
from tuning.sweep.winner import WINNER, choose_winner, publish_winner
from tuning.trials.aliases import resolve_aliases
from tuning.trials.mlflow_logger import MlflowTrialLogger
from tuning.trials.parent import OutputTarget, ParentRun
from tuning.trials.ray_tune import run_trials
from tuning.trials.runner import TrialRunner
from tuning.trials.source import FixedTrials
from tuning.trials.storage import CheckpointStorage
from tuning.trials.trial import TrialStatus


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
        resources = parent.cluster_options.resources(plan.trials)
        inputs = inputs_of(data.first_trainer)
        if parent.run_id:
            require_unchanged(inputs, parent.record["inputs"], parent.run_id)
        tags = {
            "mlflow.runName": f"tune {plan.space.name}",
            "task": plan.preset.task,
            "preset": plan.preset.name,
            "space": plan.space.name,
            "regime": data.first_trainer.regime,
        }
        params = asdict(plan.search) | {"search": plan.method, "metric": plan.metric}
        with parent.open(asdict(plan), inputs, tags, flatten(params, "sweep.")) as trial_logger:
            minutes = minutes or plan.search.minutes
            return _search(trial_logger, data, resources, minutes, parent.output)


def _search(
    trial_logger: MlflowTrialLogger,
    data: SweepData,
    resources: WorkerResources,
    minutes: float | None,
    output: OutputTarget,
) -> SelectionResult:
    plan, run_id = data.plan, trial_logger.parent.info.run_id
    storage = CheckpointStorage(plan.storage or str(Workspace(run_id).folder), f"sweep-{run_id}")
    trials = trial_logger.read_trials()
    # Once a winner is named it may have been tested, so no later trial may overtake it.
    if named := trial_logger.parent.data.tags.get(WINNER):
        winner = next((trial for trial in trials if trial.name == named), None)
        if not winner:
            raise UserError(f"the run of the best trial, {named}, is deleted; restore it in MLflow")
    else:
        scheduler = SweepScheduler(plan, data.first_rung, trials)
        run_trials(TrialRunner(scheduler, data, trial_logger, storage, resources), minutes)
        trials = [trial for trial in scheduler.trials if trial.run_id]
        winner = choose_winner(plan, trials, run_id)
        mlflow.set_tag(WINNER, winner.name)
    # The other finished trials count by their recorded scores, and need no checkpoint.
    if winner.outcome != TrialStatus.FINISHED or not storage.verify_checkpoint(winner):
        winner.outcome = TrialStatus.STOPPED
        trial_queue = FixedTrials(plan, [winner])
        run_trials(TrialRunner(trial_queue, data, trial_logger, storage, resources))
        require(
            not winner.error,
            f"the best trial, {winner.name}, could not be trained again, because: {winner.error}. "
            f"{tracking.resume_hint(run_id)} tries once more",
        )
    return publish_winner(winner, trials, data, storage, run_id, _preset_path(plan, output, run_id))


def _preset_path(plan: SweepPlan, output: OutputTarget, run_id: str = "RUN") -> Path:
    """Return the path for the winner's preset, or refuse one that would overwrite a file."""
    path = output.path or f"best-{plan.space.name}-{run_id[:8]}.yaml"
    inputs = plan.sources.train, plan.sources.valid, plan.sources.test, plan.preset.name
    return outputs.check_file(path, outputs.BEST_PRESET, inputs, output.overwrite)
