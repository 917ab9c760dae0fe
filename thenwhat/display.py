"""Results as the terminal shows them, or as a file holds them."""

import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path

from pipelines.results import Result
from pipelines.runs.outputs import open_output
from pipelines.runs.selection import SelectionResult


def columns(rows: Iterable[tuple[str, str]]) -> str:
    listed = list(rows)
    width = max(len(name) for name, _ in listed)
    return "\n".join(f"{name:<{width}}  {text}" for name, text in listed)


def write_lines(lines: Iterable[str], output: Path | None) -> None:
    """Write to standard output, or to a file that appears only once it is whole."""
    if not output:
        sys.stdout.writelines(f"{line}\n" for line in lines)
        return
    with open_output(output) as file:
        file.writelines(f"{line}\n".encode() for line in lines)


def result_text(result: Result) -> str:
    """Return a table of the scores by split, with the notes."""
    rows = []
    for split, dataset in result.data.datasets.items():
        scores = [
            f"{name.replace('_', ' ')} {score}"
            for name, score in result.scores.get(split, {}).items()
        ]
        label = f", {dataset.label}" if dataset.label else ""
        size = f"{dataset.items:,} items{label}"
        if len(scores) > 1:
            rows += [(split, size), *(("", score) for score in scores)]
        else:
            rows.append((split, ", ".join([*scores, size])))
        rows += [("", str(file_score)) for file_score in result.files.get(split, ())]
    if not result.scores:
        rows += [(key.replace("_", " "), f"{n:,}") for key, n in result.data.counts.items()]
    facts = {"regime": result.regime, "model": result.model_uri, "run": result.run_id}
    facts["preset"] = result.preset if isinstance(result, SelectionResult) else None
    scores_table = columns([*rows, *((name, fact) for name, fact in facts.items() if fact)])
    return with_notes(f"{result.table()}\n\n{scores_table}".lstrip("\n"), result.data.notes)


def with_notes(text: str, notes: Iterable[str]) -> str:
    return "\n\n".join([text, *(textwrap.fill(note, 100) for note in notes)])
