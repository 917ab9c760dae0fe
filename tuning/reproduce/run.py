"""Starting and resuming a reproduction, as one MLflow parent run."""

from dataclasses import asdict
from pathlib import Path

from modeling.errors import require
from pipelines import tracking
from pipelines.configuration import resolve
from pipelines.runs.outputs import check_tables
from pipelines.runs.resume import digests_of, inputs_of, require_unchanged
from pipelines.runs.workers import Workers
from pipelines.tasks.cloze.config import ClozeConfig
from pipelines.tasks.cloze.trainer import splits_for
from tuning.reproduce.plan import ReproductionPlan
from tuning.reproduce.result import ReproductionResult, publish_tables
from tuning.reproduce.runner import ReproductionRunner
from tuning.trials.driver import Driver
from tuning.trials.parent import OutputTarget, ParentRun


def start(plan: ReproductionPlan, parent: ParentRun) -> ReproductionResult:
    require(
        "cloze" not in plan.sources or bool(plan.sources["cloze"].valid),
        "the cloze table needs labelled cloze items; give them as --valid",
    )
    _output_folder(plan, parent.output)
    tracking.connect()
    return _run(plan.with_pinned_versions(), parent)


def resume(parent: ParentRun) -> ReproductionResult:
    """Resume in the same run, keeping the scored rows and the trained networks."""
    plan = ReproductionPlan.from_json(parent.record["plan"])
    _output_folder(plan, parent.output, str(parent.run_id))
    return _run(plan, parent)


def _run(plan: ReproductionPlan, parent: ParentRun) -> ReproductionResult:
    with parent.cluster_options.joined() as workers:
        inputs = parent.record["inputs"] if parent.run_id else _read_data(plan, workers)
        for name in inputs if parent.run_id else ():
            now, sources = _inputs(plan, name, workers), plan.job(name).sources
            require_unchanged(now, inputs[name], str(parent.run_id), sources)
        tags = {
            "mlflow.runName": f"reproduce {plan.name}",
            "task": plan.tables[0].task,
            "table": plan.name,
            "budget": plan.budget,
        }
        params = {f"config.{key}": value for key, value in plan.settings.items()}
        with parent.open(asdict(plan), inputs, tags, params) as trial_logger:
            options = parent.cluster_options
            driver = Driver(trial_logger, workers, options, plan.storage, "reproduce")
            runner = ReproductionRunner(plan, driver, inputs)
            runner.run()
            folder = _output_folder(plan, parent.output, driver.run_id)
            return publish_tables(plan, runner.scored, runner.failures, driver.run_id, folder)


def _read_data(plan: ReproductionPlan, workers: Workers) -> dict[str, dict[str, str]]:
    """Read each distinct data setting before any training, and return its digests by model."""
    distinct = {plan.job(name).config.data_settings: name for name in plan.models}
    inputs = {name: _inputs(plan, name, workers) for name in distinct.values()}
    given = {key for digests in inputs.values() for key in digests}
    for table in plan.tables:
        require(
            any(f"{column.split} data" in given for column in table.columns),
            f"the {table.name} table shows test scores; give --test too, or leave out --valid",
        )
    return inputs


def _inputs(plan: ReproductionPlan, name: str, workers: Workers) -> dict[str, str]:
    job = plan.job(name)
    if plan.models[name].encoders:  # They are yet to be trained, and a trainer would need them.
        return digests_of(splits_for(resolve(ClozeConfig, job.settings), job.sources).summary)
    return inputs_of(job.trainer(workers.device))


def _output_folder(plan: ReproductionPlan, output: OutputTarget, run_id: str = "RUN") -> Path:
    """Return the folder for the tables, or refuse one where a file would be overwritten."""
    inputs = [path for s in plan.sources.values() for path in (s.train, s.valid, s.test)]
    folder = output.path or f"reproduce-{plan.name}-{run_id[:8]}"
    return check_tables(folder, [table.name for table in plan.tables], inputs, output.overwrite)
