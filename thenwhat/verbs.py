"""From each verb's flags to its step. Steps are imported late, because their libraries are slow."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from modeling.errors import require, require_choice
from pipelines.sources import Sources
from thenwhat import display

DECIDED_BY_THE_RUN = ("preset", "data", "valid", "test", "name", "seed", "init_from")


def train(arguments: Namespace) -> None:
    from pipelines import train as step

    device = arguments.device or "auto"
    if arguments.resume:
        given = [flag for flag in DECIDED_BY_THE_RUN if getattr(arguments, flag)]
        flags = ", ".join(f"--{flag.replace('_', '-')}" for flag in given)
        flags = flags or ", ".join(f"--{key}" for key in arguments.settings)
        require(not flags, f"--resume takes its settings from the stopped run; leave out {flags}")
        result = step.resume(arguments.resume, device)
    else:
        settings = arguments.settings | ({"seed": arguments.seed} if arguments.seed else {})
        sources = Sources.of(arguments.data, arguments.valid, arguments.test)
        result = step.train(
            arguments.preset, settings, sources, arguments.name, arguments.init_from, device
        )
    display.show_result(result, arguments.json)
    if not arguments.json:
        display.show_next_commands(result)


def preprocess(arguments: Namespace) -> None:
    from pipelines import preprocess as step

    sources = Sources.of(arguments.data, arguments.valid, arguments.test)
    device = arguments.device or "auto"
    result = step.preprocess(arguments.preset, arguments.settings, sources, device)
    display.show_result(result, arguments.json)


def evaluate(arguments: Namespace) -> None:
    from pipelines import evaluate as step

    data = Sources.of(arguments.data).train
    result = step.evaluate(arguments.model, data, arguments.device or "auto")
    display.show_result(result, arguments.json)


def predict(arguments: Namespace) -> None:
    require(
        bool(arguments.input) != bool(arguments.context or arguments.ending),
        "give either --input FILE, or --context TEXT with --ending TEXT for each ending",
    )
    from pipelines import predict as step

    form, device = arguments.format or "jsonl", arguments.device or "auto"
    require_choice("--format", form, step.FORMATS)
    if arguments.input:
        rows = step.predict_file(arguments.model, arguments.input, device)
    else:
        context, endings = arguments.context or [], arguments.ending or []
        rows = step.predict_one(arguments.model, context, endings, device)
    lines = (step.FORMATS[form](row) + "\n" for row in rows)
    if arguments.output:
        _write(Path(arguments.output).expanduser(), lines, arguments.input)
    else:
        sys.stdout.writelines(lines)


def presets(arguments: Namespace) -> None:
    from pipelines.configuration import bundled_presets

    if arguments.preset:
        import yaml

        from pipelines.job import plan_job

        job = plan_job(arguments.preset, {}, Sources.of(None))
        settings = {"task": job.task, **job.settings}
        print(json.dumps(settings) if arguments.json else yaml.safe_dump(settings, sort_keys=False))
        return
    listed = {preset.name: preset.description for preset in bundled_presets()}
    print(json.dumps({"presets": listed}) if arguments.json else display.columns(listed.items()))


def _write(path: Path, lines: Iterable[str], source: str | None) -> None:
    """A bad row half way leaves no file that looks like a result."""
    from modeling.files import atomic_file

    require(path.parent.is_dir(), f"there is no folder {path.parent.absolute()} for --output")
    require(not path.is_dir(), f"--output must be a file, and {path} is a folder")
    require(
        not source or path.resolve() != Path(source).expanduser().resolve(),
        "--output would overwrite --input; name another file",
    )
    in_place = path.exists() and not path.is_file()  # A pipe or a device cannot be replaced.
    with path.open("wb") if in_place else atomic_file(path.resolve()) as file:
        file.writelines(line.encode() for line in lines)
