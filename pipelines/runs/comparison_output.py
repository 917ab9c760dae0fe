"""The --output of `compare`: one file in the format that its name says, or a folder with each."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from modeling.errors import require
from pipelines.runs.outputs import OutputKind, check_file, check_tables, open_output
from pipelines.tables import encoded

# How the table begins, in each format.
STARTS = re.compile(
    rb"## Comparison of models\n|model,data,regime,|\\begin\{table\*\}\n.*\n.*Comparison of models"
)
SUFFIXES = (".md", ".csv", ".tex")


def check_output(output: str, inputs: Sequence[str], overwrite: bool) -> list[Path]:
    """Return the files to write, or refuse them."""
    kind, path = OutputKind("a table from `compare`", _is_table), Path(output)
    if path.suffix and not output.endswith("/") and not path.expanduser().is_dir():
        require(
            path.suffix.lower() in SUFFIXES,
            f"cannot write a table as {path.suffix}; end --output in {', '.join(SUFFIXES)}, or in "
            "/ for a folder with all three",
        )
        return [check_file(output, kind, inputs, overwrite)]
    folder = check_tables(output, [], inputs)
    paths = [folder / f"compare{suffix}" for suffix in SUFFIXES]
    return [check_file(p, kind, inputs, overwrite) for p in paths] if folder.exists() else paths


def write_output(texts: Mapping[str, str], paths: Sequence[Path]) -> None:
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open_output(path) as file:
            file.write(encoded(texts[path.suffix.lower()]))


def _is_table(path: Path) -> bool:
    with path.open("rb") as file:
        return STARTS.match(file.read(1024)) is not None
