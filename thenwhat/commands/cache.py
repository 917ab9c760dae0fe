"""`thenwhat cache`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from modeling.errors import require
from pipelines import cache_pruning
from pipelines.cache import cache_root
from pipelines.cache_pruning import KINDS, RUNS, Entry, State
from pipelines.runs.selection import as_table
from thenwhat.command import Command, CommandResult
from thenwhat.display import with_notes
from thenwhat.flags import Flag, as_texts

HUB_NOTE = (
    "Downloaded models and data sets are in Hugging Face's own cache, which `hf cache ls` shows."
)


@dataclass(frozen=True, kw_only=True)
class Cache(CommandResult):
    """The cache's folder, the bytes that it holds now and that were freed, and its stopped runs."""

    folder: Path
    size: int
    freed: int
    stopped_runs: tuple[str, ...]


def cache(
    *,
    prune: Annotated[
        bool, Flag("free all that no running command uses and no stopped run needs")
    ] = False,
    discard: Annotated[
        str | Sequence[str] | None,
        Flag(
            "with --prune, stopped runs to give up, or all; they can then not be resumed",
            "RUN_ID",
            repeats=True,
            takes_several=True,
        ),
    ] = None,
) -> Cache:
    """Show what the cache holds and its size, or free it."""
    require(prune or not discard, "--discard deletes checkpoints, so give --prune too")
    entries = cache_pruning.prune(as_texts(discard)) if prune else cache_pruning.list_entries()
    groups: dict[tuple[str, str], list[Entry]] = {}
    for entry in entries:
        groups.setdefault((entry.kind, _holds(entry)), []).append(entry)
    records: list[dict[str, Any]] = [
        {"kind": kind, "holds": holds} | _sizes(own) for (kind, holds), own in groups.items()
    ]
    size, freed = (_sizes(entries)[key] for key in ("size", "freed"))
    stopped = tuple(e.path.name for e in entries if (e.kind, e.state) == (RUNS, State.STOPPED))
    shown = ("size", "freed" if prune else "unused")
    rows = [
        {"kind": row["kind"]} | {key: _shown(row[key]) for key in shown} | {"holds": row["holds"]}
        for row in records
    ]
    total = f"{cache_root()} holds {_shown(size)}" + prune * f", after {_shown(freed)} were freed"
    notes = _notes(entries, bool(stopped))
    facts = {"folder": str(cache_root()), "size": size, "freed": freed, "stopped_runs": stopped}
    return Cache(
        folder=cache_root(),
        size=size,
        freed=freed,
        stopped_runs=stopped,
        notes=notes,
        text=with_notes(f"{as_table(rows)}\n\n{total}." if rows else f"{total}.", notes),
        json=facts | {"contents": records, "notes": notes},
        records=records,
    )


def _holds(entry: Entry) -> str:
    if entry.kind != RUNS:
        return KINDS[entry.kind]
    runs = {State.STOPPED: "the stopped run", State.IN_USE: "the live run"}
    return f"{runs[entry.state]} {entry.path.name}" if entry.state in runs else "discarded runs"


def _sizes(entries: Sequence[Entry]) -> dict[str, Any]:
    """Return the bytes that are kept, and those in each state."""
    sizes = {state.value: sum(e.size for e in entries if e.state == state) for state in State}
    return {"size": sum(sizes.values()) - sizes["freed"]} | sizes


def _notes(entries: Sequence[Entry], has_stopped: bool) -> tuple[str, ...]:
    sizes = _sizes(entries)
    notes = []
    if sizes["unused"]:
        notes.append(
            f"`thenwhat cache --prune` frees the unused {_shown(sizes['unused'])}. What is needed "
            "later is then made again."
        )
    if sizes["in_use"]:
        notes.append(
            f"{_shown(sizes['in_use'])} are kept for running commands: all that was used since the "
            "oldest of them began."
        )
    if has_stopped:
        notes.append(
            f"{_shown(sizes['stopped'])} are kept for stopped runs: the checkpoints and data that "
            "--resume needs. To free those, give `--prune --discard RUN_ID`, or `--discard all`, "
            "which spares a run that was opened since a running command began."
        )
    return (*notes, HUB_NOTE)


def _shown(size: int) -> str:
    from rich.filesize import decimal

    return decimal(size)


COMMAND = Command(cache)
