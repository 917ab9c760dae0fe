"""How a run ended, as tags. MLflow's status cannot tell a refusal from a crash."""

import re
from typing import Literal, NamedTuple

from mlflow import MlflowClient
from mlflow.entities import RunTag

from modeling.redaction import redact

OUTCOME, MESSAGE = "outcome", "outcome_message"
DESCRIPTION = "mlflow.note.content"
MAX_TAG_CHARACTERS = 8000
MARKUP = re.compile(r"[\\<\[*]")

OutcomeName = Literal["finished", "refused", "stopped", "failed"]


class Outcome(NamedTuple):
    name: OutcomeName
    message: str = ""

    @property
    def status(self) -> str:
        """The MLflow status of a run that ended like this."""
        return {"finished": "FINISHED", "failed": "FAILED"}.get(self.name, "KILLED")

    def log(self, client: MlflowClient, run_id: str) -> None:
        tags = {OUTCOME: self.name, MESSAGE: redact(self.message)[:MAX_TAG_CHARACTERS]}
        client.log_batch(run_id, tags=[RunTag(key, text) for key, text in tags.items() if text])


def escape_markdown(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", text)
