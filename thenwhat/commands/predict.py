"""`thenwhat predict`."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any

from modeling.errors import require, require_choice
from pipelines.runs.outputs import ANSWERS, check_file
from thenwhat.command import Command, api_function
from thenwhat.display import write_lines
from thenwhat.flags import (
    Device,
    Flag,
    InputFiles,
    ModelName,
    OutputFile,
    Overwrite,
    Settings,
    Shortcuts,
    as_text,
    plain_settings,
    source_of,
)

Texts = str | Sequence[str] | None


@api_function
def predict(
    model: ModelName,
    *,
    input: InputFiles = None,
    context: Annotated[Texts, Flag("the story so far, or one sentence", repeats=True)] = None,
    ending: Annotated[Texts, Flag("a candidate; repeat it for each", repeats=True)] = None,
    settings: Annotated[Settings, Shortcuts(["language", "parser"])] = None,
    device: Device = "auto",
) -> Iterator[dict[str, Any]]:
    """Choose an ending, or write what comes next, for a file or for one context."""
    files = source_of(input)
    require(
        bool(files) != bool(context or ending),
        "give either --input FILE, or --context TEXT and, for a cloze model, each --ending TEXT",
    )
    from pipelines import predict as step

    endings = [ending] if isinstance(ending, str) else ending or []
    source = files or {"context": context or [], "endings": endings}
    return step.predict(str(as_text(model)), source, plain_settings(settings), device or "auto")


def write_answers(
    answers: Iterable[dict[str, Any]],
    model: ModelName,
    input: InputFiles = None,
    output: OutputFile = None,
    overwrite: Overwrite = False,
    format: Annotated[
        str, Flag("jsonl (the default), or labels: one ending's number a line")
    ] = "jsonl",
) -> None:
    from pipelines.predict import label_lines

    source = source_of(input)
    # Nothing tells earlier labels from gold ones, so only answers are replaced unasked.
    path = check_file(output, ANSWERS, [source, as_text(model)], overwrite) if output else None
    require_choice("--format", format, ("jsonl", "labels"))
    write_lines(
        label_lines(answers, source) if format == "labels" else map(json.dumps, answers), path
    )


COMMAND = Command(predict, write_answers)
