"""From each verb's flags to its step. Steps are imported late, because their libraries are slow."""

import json
import sys
from argparse import Namespace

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
        step.write_lines(arguments.output, lines, arguments.input)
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
