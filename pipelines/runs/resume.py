"""Opening a run that can be resumed, and finding it again: a training, sweep or reproduction."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial

from mlflow import MlflowClient
from mlflow.entities import Run

from modeling.errors import require
from pipelines import tracking
from pipelines.data.sources import Sources
from pipelines.protocols import Trainer
from pipelines.results import DataSummary
from pipelines.runs.workspace import Workspace

log = logging.getLogger(__name__)


def find_stopped_run(client: MlflowClient, run_id: str, verb: str) -> Run:
    """Return the latest attempt of a run of `verb`, or refuse one that cannot be resumed."""
    run = tracking.find_run(client, run_id)
    if successor := run.data.tags.get("resumed_as"):
        return find_stopped_run(client, successor, verb)
    own_verb = run.data.tags.get("verb")
    resumable = own_verb in ("train", "tune", "reproduce")
    remedy = f"use `thenwhat {own_verb} --resume`" if resumable else "check the id"
    require(own_verb == verb, f"run {run_id} was not started by `{verb}`; {remedy}")
    further = "; to train its model further, use --init-from" if verb == "train" else ""
    require(run.info.status != "FINISHED", f"run {run_id} has finished{further}")
    if (workspace := workspace_of(run)).folder.exists():
        with workspace.in_use():  # Refuse a live run before the slow start.
            pass
    return run


def workspace_of(run: Run) -> Workspace:
    return Workspace(run.data.tags.get("first_run", run.info.run_id))


@contextmanager
def open_resumable_run(
    tags: Mapping[str, str | None],
    record: Callable[[str], None],
    workspace: Workspace | None = None,
    reopen: str | None = None,
) -> Iterator[str]:
    """Open a run with its workspace locked, and remove the workspace once the run has finished.

    `record` gets the run's id, and stores what resuming needs. A resumed run has a `workspace`,
    and may `reopen` its stopped run in place of starting a new one.
    """
    hint = None
    try:
        with ExitStack() as stack:
            if workspace:  # First, so that the loser of two resumes leaves the winner's run alone.
                stack.enter_context(workspace.in_use())
            run_id = stack.enter_context(tracking.open_run(tags, reopen))
            if not workspace:
                stack.enter_context((workspace := Workspace(run_id)).in_use())
            record(run_id)
            hint = tracking.resume_hint(run_id)
            log.info("If it is stopped, go on with %s", hint)
            yield run_id
    except (OSError, KeyboardInterrupt) as error:
        if hint:
            error.add_note(f"Go on from the last checkpoint with {hint}")
        raise
    workspace.remove()


def inputs_of(trainer: Trainer) -> dict[str, str]:
    """The digests and revisions that a resumed run must find unchanged."""
    return digests_of(trainer.summary) | trainer.revisions


def digests_of(summary: DataSummary) -> dict[str, str]:
    return {f"{split} data": data.digest for split, data in summary.datasets.items()}


def require_unchanged(
    now: Mapping[str, str], before: Mapping[str, str], run_id: str, sources: Sources
) -> None:
    # Another machine may round an encoder otherwise, as it may a network.
    exact = partial(re.sub, r"\+int8-v\d+", "")
    changed = [key for key, value in now.items() if exact(before.get(key, "")) != exact(value)]
    remedy = "undo the change, or start a new run"
    if sources.has_old_text and any(key.endswith(" data") for key in changed):
        remedy += (
            ". If the files are unchanged, this release reads them otherwise than the one that "
            "began the run, as it does MediaWiki exports, Project Gutenberg books and "
            "<|endoftext|>; finish it with that release or, for a corpus, with its THENWHAT_CACHE"
        )
    require(
        not changed, f"the {' and the '.join(changed)} changed since run {run_id} began; {remedy}"
    )
