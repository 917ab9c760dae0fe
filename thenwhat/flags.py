"""How a command's Python parameters become flags, and the flags that several commands share."""

import os
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple, cast

from modeling.errors import require
from pipelines.configuration import flatten
from pipelines.data.frames import Frame, is_frame
from pipelines.data.sources import Sources, absolute_source

Location = str | os.PathLike[str]
Locations = Location | Sequence[Location]
Inputs = Location | Frame | Sequence[Location | Frame]


class Flag(NamedTuple):
    """Annotates a parameter, whose type and default give the rest. A later one overrides it."""

    help: str
    metavar: str | None = None
    repeats: bool = False
    takes_several: bool = False  # Values, after one mention of a flag that repeats.


class Shortcuts(tuple[str, ...]):
    """Annotates `settings` with the flags that are short for a setting, such as --seed."""


Settings = Mapping[str, object] | None
PresetName = Annotated[
    Location | None,
    Flag("a name from `thenwhat presets`, or a YAML file (default: cloze/nli-small)"),
]
Data = Annotated[
    Inputs | None,
    Flag(
        "a file, a folder, a glob, - for standard input, or a name: sample, rocstories, "
        "wikitext-103, wikipedia, or wikipedia:N for its first N shards; repeat it for more",
        repeats=True,
    ),
]
ValidData = Annotated[
    Inputs | None,
    Flag("data that chooses the checkpoint (default: held out from --data)", repeats=True),
]
TestData = Annotated[
    Inputs | None, Flag("data that the chosen checkpoint is scored on, once", repeats=True)
]
InputFiles = Annotated[
    Inputs | None, Flag("a file, a folder, a glob, or - for standard input", repeats=True)
]
ModelName = Annotated[
    Location,
    Flag("a ready preset (cloze/nli-small), a URI (models:/story-cloze/1) or a model folder"),
]
RegisteredName = Annotated[
    str | None, Flag("the registered model that gets a new version (default: the task's)")
]
Resume = Annotated[str | None, Flag("go on with a stopped run, as it was configured", "RUN_ID")]
Bundle = Annotated[bool, Flag("pack the encoder and parser into the registered model")]
OutputFile = Annotated[
    Location | None,
    Flag("a .csv, .tsv, .xlsx, .parquet, .json or .jsonl file to write (default: standard output)"),
]
SkipBadRows = Annotated[bool, Flag("list the rows that cannot be read, and answer the rest")]
Overwrite = Annotated[bool, Flag("let --output replace an input, or a file of another kind")]
Device = Annotated[str | None, Flag("auto (the default), cpu, cuda or cuda:N")]
RayAddress = Annotated[str | None, Flag("a cluster to join (default: RAY_ADDRESS)", "HOST:PORT")]
GpusPerTrial = Annotated[
    float | None, Flag("0.25 puts four on a card (default: 1 if the cluster has GPUs)", "SHARE")
]
CpusPerTrial = Annotated[float | None, Flag("default: a fair share", "N")]
Storage = Annotated[
    Location | None, Flag("for checkpoints: a folder that all nodes share, or a URI such as s3://")
]
ScoreSeen = Annotated[bool, Flag("score items that a model has seen, on purpose")]


def as_text(location: Location | None) -> str | None:
    require(
        isinstance(location, str | os.PathLike | None),
        f"expected a name or a path, not {location!r:.60}",
    )
    return None if location is None else os.fspath(location)


def as_texts(locations: Locations | None) -> list[str]:
    several: Sequence[Any] = locations if isinstance(locations, list | tuple) else [locations]
    return [text for text in map(as_text, several) if text]


def plain_settings(settings: Settings) -> dict[str, object]:
    """Return settings by dotted key, with paths as text."""
    flat = flatten(settings or {}).items()
    return {
        key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in flat
    }


def source_of(locations: Inputs | None) -> str | None:
    """Join the values of a data flag into one source."""
    return absolute_source(_with_frames_stored(locations, "data frame"))


def sources_of(
    data: Data, valid: ValidData, test: TestData, score_seen: bool, continued: bool = False
) -> Sources:
    return Sources.of(
        _with_frames_stored(data, "data frame"),
        _with_frames_stored(valid, "validation data frame"),
        _with_frames_stored(test, "test data frame"),
        score_seen,
        continued,
    )


def _with_frames_stored(inputs: Inputs | None, name: str) -> list[str]:
    """Return the inputs as text, where a frame is the path of its copy in the cache."""
    # An empty list is rows that a filter left none of, and must not bring the sample instead.
    is_several = isinstance(inputs, list | tuple) and inputs and not isinstance(inputs[0], Mapping)
    parts: list[Any] = list(cast(Sequence[Any], inputs)) if is_several else [inputs]
    for position, part in enumerate(parts):
        require(
            not isinstance(part, Mapping),
            "expected rows or a path, not a mapping; give a list of dicts, a data frame, or one "
            'split of a data set, such as dataset["train"]',
        )
        if is_frame(part):
            from pipelines.data.stored_inputs import store_frame

            parts[position] = store_frame(part, f"{name} {position + 1}" if parts[1:] else name)
    return as_texts(parts)


def refuse_with_resume(settings: Settings, **arguments: object) -> None:
    """Refuse the arguments that a stopped run has decided already."""
    given = [
        name.replace("_", "-")
        for name, value in arguments.items()
        if hasattr(value, "shape") or value  # A frame has no truth value.
    ]
    flags = ", ".join(f"--{flag}" for flag in given or plain_settings(settings))
    require(not flags, f"--resume takes its settings from the stopped run; leave out {flags}")
