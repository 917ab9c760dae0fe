"""A reproduction as one MLflow run: starting it, and going on with it after a stop."""

from dataclasses import asdict
from pathlib import Path

import mlflow

from modeling.errors import require
from pipelines import tracking
from pipelines.cloze.trainer import splits_for
from pipelines.outputs import check_tables
from pipelines.trainer import digests_of, inputs_of, require_unchanged
from pipelines.workers import Workers
from tuning.output import Output
from tuning.parent import open_parent, read_record
from tuning.placement import Placement
from tuning.reproduce.conclusion import Conclusion, conclude
from tuning.reproduce.filling import Filling
from tuning.reproduce.plan import Reproduction

NOUN = "reproduction"


def start(
    plan: Reproduction, placement: Placement, output: str | None = None, overwrite: bool = False
) -> Conclusion:
    require(
        "cloze" not in plan.sources or bool(plan.sources["cloze"].valid),
        "the cloze table needs labelled cloze items; give them as --valid",
    )
    target = Output.of(output, overwrite)
    _folder(plan, target)
    client = tracking.connect()
    plan = plan.with_exact_versions()
    with placement.joined() as workers:
        inputs = _read_data(plan, workers)
        tags = {
            "mlflow.runName": f"reproduce {plan.name}",
            "verb": "reproduce",
            "task": plan.tables[0].task,
            "table": plan.name,
            "budget": plan.budget,
        }
        record = plan.as_json() | {
            "placement": placement.as_json(),
            "inputs": inputs,
            "output": asdict(target),
        }
        with open_parent(client, NOUN, record, tags) as run_id:
            mlflow.log_params({f"config.{key}": value for key, value in plan.settings.items()})
            return _carry_out(Filling(plan, client, run_id, workers, placement, inputs), target)


def resume(
    run_id: str, placement: Placement, output: str | None = None, overwrite: bool = False
) -> Conclusion:
    """Go on in the same run, from the rows that are scored and the networks that are trained."""
    client = tracking.connect(must_exist=True)
    record = read_record(client, run_id, "reproduce", NOUN)
    plan, placement = Reproduction.from_json(record), placement.over(record["placement"])
    target = Output.of(output, overwrite).over(record["output"])
    _folder(plan, target, run_id)
    with placement.joined() as workers:
        for name, inputs in record["inputs"].items():
            require_unchanged(_inputs(plan, name, workers), inputs, run_id)
        with open_parent(client, NOUN, record | {"output": asdict(target)}, {}, run_id):
            filling = Filling(plan, client, run_id, workers, placement, record["inputs"])
            return _carry_out(filling, target)


def _carry_out(filling: Filling, output: Output) -> Conclusion:
    plan, run_id = filling.plan, filling.mirror.parent.info.run_id
    filling.fill()
    return conclude(plan, filling.scored, filling.failures, run_id, _folder(plan, output, run_id))


def _read_data(plan: Reproduction, workers: Workers) -> dict[str, dict[str, str]]:
    """For each distinct setting of the data, so that a mistake shows before any training."""
    distinct = {plan.job(name).config.data_settings: name for name in plan.models}
    inputs = {name: _inputs(plan, name, workers) for name in distinct.values()}
    given = {key for found in inputs.values() for key in found}
    for table in plan.tables:
        require(
            any(f"{column.split} data" in given for column in table.columns),
            f"the {table.name} table shows test scores; give --test too, or leave out --valid",
        )
    return inputs


def _inputs(plan: Reproduction, name: str, workers: Workers) -> dict[str, str]:
    job = plan.job(name)
    if plan.models[name].encoders:  # They are yet to be trained, and a trainer would need them.
        return digests_of(splits_for(job.config, job.sources).summary)
    return inputs_of(job.trainer(workers.device))


def _folder(plan: Reproduction, output: Output, run_id: str = "RUN") -> Path:
    """Where the tables go, or a refusal if that would lose a file."""
    inputs = [one for data in plan.sources.values() for one in (data.train, data.valid, data.test)]
    folder = output.path or f"reproduce-{plan.name}-{run_id[:8]}"
    return check_tables(folder, [table.name for table in plan.tables], inputs, output.overwrite)
