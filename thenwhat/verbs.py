"""From each verb's flags to its step. Steps are imported late, because their libraries are slow."""

import json
from argparse import Namespace

from modeling.errors import require, require_choice
from pipelines.sources import Sources
from thenwhat import display

DECIDED_BY_THE_RUN = ("preset", "data", "valid", "test", "name", "init_from", "bundle")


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
        sources = Sources.of(arguments.data, arguments.valid, arguments.test)
        result = step.train(
            arguments.preset,
            arguments.settings,
            sources,
            arguments.name,
            arguments.init_from,
            device,
            bundle=bool(arguments.bundle),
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
    result = step.evaluate(arguments.model, data, arguments.settings, arguments.device or "auto")
    display.show_result(result, arguments.json)


def predict(arguments: Namespace) -> None:
    require(
        bool(arguments.input) != bool(arguments.context or arguments.ending),
        "give either --input FILE, or --context TEXT and, for a cloze model, each --ending TEXT",
    )
    from pipelines import predict as step

    form, device = arguments.format or "jsonl", arguments.device or "auto"
    require_choice("--format", form, step.FORMATS)
    context = arguments.context or []
    # One text is split into sentences, as it is in a file.
    request = {
        "context": context[0] if len(context) == 1 else context,
        "endings": arguments.ending or [],
    }
    rows = step.predict(arguments.model, arguments.input or request, arguments.settings, device)
    display.write_lines(map(step.FORMATS[form], rows), arguments.output, arguments.input)


def events(arguments: Namespace) -> None:
    require(
        bool(arguments.input) != bool(arguments.text), "give either --input FILE or --text TEXT"
    )
    from pipelines import events as step

    rows = step.find_events(
        arguments.input, arguments.text, arguments.settings, arguments.device or "auto"
    )
    display.write_lines(map(json.dumps, rows), arguments.output, arguments.input)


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
