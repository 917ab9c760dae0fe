"""`thenwhat events`."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any

from modeling.errors import require
from pipelines.runs.outputs import EVENTS, check_file
from thenwhat.command import Command, api_function
from thenwhat.display import write_lines
from thenwhat.flags import (
    Device,
    Flag,
    InputFiles,
    OutputFile,
    Overwrite,
    Settings,
    Shortcuts,
    as_texts,
    plain_settings,
    source_of,
)


@api_function
def events(
    text: Annotated[
        str | Sequence[str] | None, Flag("a text, in place of --input", repeats=True)
    ] = None,
    *,
    input: InputFiles = None,
    settings: Annotated[Settings, Shortcuts(["language", "parser"])] = None,
    device: Device = "auto",
) -> Iterator[dict[str, Any]]:
    """Show the events of each sentence."""
    source = source_of(input)
    require(bool(source) != bool(text), "give either --input FILE or --text TEXT")
    from pipelines.events import find_events

    paragraphs = "\n\n".join(as_texts(text))
    return find_events(source, paragraphs, plain_settings(settings), device or "auto")


def write_events(
    rows: Iterable[dict[str, Any]],
    input: InputFiles = None,
    output: OutputFile = None,
    overwrite: Overwrite = False,
) -> None:
    path = check_file(output, EVENTS, [source_of(input)], overwrite) if output else None
    write_lines(map(json.dumps, rows), path)


COMMAND = Command(events, write_events)
