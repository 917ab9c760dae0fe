"""Running under `mlflow run`, which starts a run before the command and closes it afterwards.

For any exit code but 0, the launcher exits 1 and sets the status to FAILED, even over KILLED or
FINISHED. Only tags and the description can say more.
"""

import os
import re
from typing import Self, cast

from mlflow import MlflowClient
from mlflow.entities import Run

from pipelines.tracking.outcome import (
    DESCRIPTION,
    MAX_TAG_CHARACTERS,
    MESSAGE,
    OUTCOME,
    Outcome,
    OutcomeName,
    escape_markdown,
)
from pipelines.tracking.store import best_effort, connect

RUN_NAME, ENTRY_POINT = "mlflow.runName", "mlflow.project.entryPoint"


class LaunchedRun:
    """The run that `mlflow run` started for this command, as a context around the command."""

    is_active = False

    def __init__(self, run_id: str, verb: str) -> None:
        self.run_id, self.verb = run_id, verb

    def __enter__(self) -> Self:
        # MLflow removes MLFLOW_RUN_ID as it joins the run. The launcher sets both.
        LaunchedRun.is_active = "MLFLOW_EXPERIMENT_ID" in os.environ
        return self

    def __exit__(self, *_: object) -> None:
        LaunchedRun.is_active = False

    def close(self, outcome: Outcome, exit_code: int) -> Outcome:
        """Record `outcome`, unless the command has recorded one. Returns the one that stands."""
        with best_effort():
            client = MlflowClient()
            run = client.get_run(self.run_id)
            if run.data.tags.get(ENTRY_POINT) != self.verb:
                return outcome  # A run of the user's own, in which this command is one step.
            outcome = _recorded(client, run) or outcome
            outcome.log(client, self.run_id)
            client.set_tag(self.run_id, "exit_code", exit_code)
            if exit_code:
                headline = f"**Outcome: {outcome.name}.** {escape_markdown(outcome.message)}"
                description = f"{headline}\n\n{run.data.tags.get(DESCRIPTION, '')}".strip()
                client.set_tag(self.run_id, DESCRIPTION, description[:MAX_TAG_CHARACTERS])
            if has_generated_name(run):
                client.set_tag(self.run_id, RUN_NAME, self.verb)
            if run.info.status == "RUNNING":  # The launcher may have been stopped too.
                client.set_terminated(self.run_id, outcome.status)
        return outcome


def resume_hint(run_id: str) -> str:
    """Return the flag that resumes a run, in the form that this command was started in."""
    return f"-P resume={run_id}" if LaunchedRun.is_active else f"--resume {run_id}"


def is_launched_as(verb: str) -> bool:
    """Whether `mlflow run` started this command itself, and not a user's project around it."""
    if not LaunchedRun.is_active:
        return False
    run = connect().get_run(os.environ["MLFLOW_RUN_ID"])
    return bool(run.data.tags.get(ENTRY_POINT) == verb)


def has_generated_name(run: Run) -> bool:
    """Whether MLflow made the name up. Only its word lists tell that from `--run-name`."""
    from mlflow.utils.name_utils import _GENERATOR_NOUNS, _GENERATOR_PREDICATES

    words = re.fullmatch(r"(\w+)-(\w+)-\d+", run.info.run_name or "")
    return words is not None and words[1] in _GENERATOR_PREDICATES and words[2] in _GENERATOR_NOUNS


def _recorded(client: MlflowClient, launched: Run) -> Outcome | None:
    """Return the outcome that the command recorded, perhaps in the sweep's run that it resumed."""
    tags = launched.data.tags
    if "resumes" in tags:
        resumed = client.get_run(tags["resumes"])
        if (resumed.info.end_time or 0) >= launched.info.start_time:
            tags = resumed.data.tags
    if OUTCOME not in tags:
        return None
    return Outcome(cast(OutcomeName, tags[OUTCOME]), tags.get(MESSAGE, ""))
