"""The end of a reproduction: its tables in the parent run, in a folder and on the terminal."""

import tempfile
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mlflow

from modeling.errors import UserError
from pipelines import tracking
from pipelines.runs.outputs import open_output
from pipelines.runs.selection import as_table
from tuning.reproduce.cells import claim_lines, figure_grid
from tuning.reproduce.formats import write_files
from tuning.reproduce.plan import ReproductionPlan
from tuning.reproduce.rounds import Key
from tuning.reproduce.scores import ModelScores
from tuning.reproduce.table_results import TableResults

ARTIFACTS = "tables"


@dataclass(frozen=True)
class ReproductionResult:
    run_id: str
    tables: list[TableResults]
    output: Path

    @property
    def metrics(self) -> dict[str, float]:
        """Named as in MLflow."""
        return {
            f"{model}/{key}{suffix}": value
            for table in self.tables
            for (model, key), one in table.figures.items()
            for suffix, value in (("", one.value), ("_low", one.low), ("_high", one.high))
        }

    @property
    def verdicts(self) -> dict[str, str]:
        return {
            f"{findings.table.name}/{one.claim.name}": one.verdict.value
            for findings in self.tables
            for one in findings.verdicts
        }

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for table in self.tables for note in table.notes))

    def as_json(self) -> dict[str, Any]:
        return {
            "run_id": self.run_id,
            "output": str(self.output),
            "metrics": self.metrics,
            "figures": [record for table in self.tables for record in table.figure_records()],
            "claims": [record for table in self.tables for record in table.claim_records()],
            "notes": self.notes,
        }

    def as_text(self) -> str:
        parts = []
        for one in self.tables:
            parts += [one.table.title, as_table(figure_grid(one)), claim_lines(one)]
        return "\n\n".join([*parts, f"files  {self.output}\nrun    {self.run_id}"])


def publish_tables(
    plan: ReproductionPlan,
    scored: Mapping[Key, ModelScores],
    failures: Mapping[str, str],
    run_id: str,
    folder: Path,
) -> ReproductionResult:
    """Tables with gaps are written too, and then refused, so that the run can be resumed."""
    # A model counts only with all its seeds: a mean over the survivors would flatter.
    scores = {
        name: [scored[name, repeat] for repeat in range(plan.models[name].seeds)]
        for name in plan.shown
        if name not in failures
    }
    tables = [TableResults(table, plan, scores, failures) for table in plan.tables]
    conclusion = ReproductionResult(run_id, tables, folder)
    mlflow.log_metrics(conclusion.metrics)
    mlflow.set_tags({f"claim/{name}": verdict for name, verdict in conclusion.verdicts.items()})
    tracking.describe_run(conclusion.notes, "\n\n".join(as_table(figure_grid(t)) for t in tables))
    with tempfile.TemporaryDirectory() as scratch:
        for findings in tables:
            write_files(findings, Path(scratch))
        mlflow.log_artifacts(scratch, ARTIFACTS)
        folder.mkdir(parents=True, exist_ok=True)
        for path in Path(scratch).iterdir():
            with open_output(folder / path.name) as file:
                file.write(path.read_bytes())
    if failures:
        ((cause, _),) = Counter(failures.values()).most_common(1)
        raise UserError(
            f"{', '.join(failures)} could not be trained, mostly because: {cause}. The tables in "
            f"{folder} have gaps there, and {tracking.resume_hint(run_id)} tries those again"
        )
    return conclusion
