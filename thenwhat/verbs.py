"""From each verb's flags to its step. Steps are imported late, because their libraries are slow."""

import json
import re
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from modeling.errors import require, require_choice
from pipelines import outputs
from pipelines.sources import Sources, pin
from thenwhat import display, listing

if TYPE_CHECKING:
    from tuning.placement import Placement

NOT_PROMOTED = 3  # The exit code: no mistake and no failure, but a script must not go on.
DECIDED_BY_THE_RUN = (
    *("preset", "data", "valid", "test", "name", "init_from", "bundle", "seeds", "score_seen"),
    *("space", "trials", "storage", "table", "budget", "encoder_data"),
)


def _refuse_changes(arguments: Namespace) -> None:
    given = [flag for flag in DECIDED_BY_THE_RUN if getattr(arguments, flag, None)]
    flags = ", ".join(f"--{flag.replace('_', '-')}" for flag in given)
    flags = flags or ", ".join(f"--{key}" for key in arguments.settings)
    require(not flags, f"--resume takes its settings from the stopped run; leave out {flags}")


def _sources(arguments: Namespace, is_continued: bool = False) -> Sources:
    data = arguments.data, arguments.valid, arguments.test
    return Sources.of(*data, bool(arguments.score_seen), is_continued)


def train(arguments: Namespace) -> None:
    from pipelines import train as step
    from pipelines.job import start_of

    device = arguments.device or "auto"
    if arguments.resume:
        _refuse_changes(arguments)
        result = step.resume(arguments.resume, device, arguments.ray_address)
    else:
        sources = _sources(arguments, bool(start_of(arguments.preset, arguments.init_from)))
        result = step.train(
            arguments.preset,
            arguments.settings,
            sources,
            arguments.name,
            arguments.init_from,
            device,
            bundle=bool(arguments.bundle),
            seeds=arguments.seeds,
            ray_address=arguments.ray_address,
        )
    display.show_result(result, arguments.json)
    if not arguments.json:
        display.show_next_commands(result)


def tune(arguments: Namespace) -> None:
    require(
        bool(arguments.space or arguments.resume),
        "give --space, a YAML file or one of those that `thenwhat presets` lists",
    )
    from tuning import sweep
    from tuning.plan import plan_sweep

    placement, output = _placement(arguments), (arguments.output, bool(arguments.overwrite))
    if arguments.resume:
        _refuse_changes(arguments)
        result = sweep.resume(arguments.resume, placement, arguments.minutes, *output)
    else:
        limits = {key: getattr(arguments, key) for key in ("trials", "minutes", "seeds")}
        plan = plan_sweep(
            arguments.space,
            arguments.preset,
            arguments.settings,
            {key: limit for key, limit in limits.items() if limit is not None},
            _sources(arguments),
            name=arguments.name,
            bundle=bool(arguments.bundle),
            storage=arguments.storage,
        )
        result = sweep.start(plan, placement, *output)
    display.show_result(result, arguments.json)
    if not arguments.json:
        display.show_next_commands(result)


def reproduce(arguments: Namespace) -> None:
    require(
        bool(arguments.table or arguments.resume), "give --table: cloze, text, events or context"
    )
    from tuning.reproduce import run
    from tuning.reproduce.plan import plan_reproduction

    placement, output = _placement(arguments), (arguments.output, bool(arguments.overwrite))
    if arguments.resume:
        _refuse_changes(arguments)
        conclusion = run.resume(arguments.resume, placement, *output)
    else:
        plan = plan_reproduction(
            ",".join(arguments.table),
            arguments.budget,
            arguments.settings,
            _sources(arguments),
            arguments.encoder_data,
            arguments.seeds,
            arguments.storage,
        )
        conclusion = run.start(plan, placement, *output)
    display.show_findings(conclusion, arguments.json)


def _placement(arguments: Namespace) -> "Placement":
    from tuning.placement import Placement

    return Placement(
        arguments.ray_address, arguments.device, arguments.gpus_per_trial, arguments.cpus_per_trial
    )


def preprocess(arguments: Namespace) -> None:
    from pipelines import preprocess as step

    sources, device = _sources(arguments), arguments.device or "auto"
    result = step.preprocess(
        arguments.preset, arguments.settings, sources, device, arguments.ray_address
    )
    display.show_result(result, arguments.json)


def evaluate(arguments: Namespace) -> None:
    from pipelines import evaluate as step

    data = pin(arguments.data) or "sample"
    result = step.evaluate(
        arguments.model,
        data,
        arguments.settings,
        arguments.device or "auto",
        bool(arguments.score_seen),
    )
    display.show_result(result, arguments.json)


def compare(arguments: Namespace) -> None:
    from pipelines import compare as step

    models = [model for listed in arguments.models for text in listed for model in _several(text)]
    data = pin(arguments.data) or "sample"
    comparison = step.compare(
        models, data, arguments.settings, arguments.device or "auto", bool(arguments.score_seen)
    )
    display.show_findings(comparison, arguments.json)


def _several(text: str) -> list[str]:
    """`mlflow run` passes one text. Names may hold spaces, so one counts only before a URI."""
    if Path(text).expanduser().exists():
        return [text]
    return [part.strip() for part in re.split(r",|\s(?=\w+:/)", text) if part.strip()]


def promote(arguments: Namespace) -> int:
    from pipelines import promote as step

    if arguments.rollback:
        unused = arguments.data or arguments.metric or arguments.margin or arguments.force
        require(not (unused or arguments.settings), "--rollback scores nothing; give only --model")
        decision = step.roll_back(arguments.model)
    else:
        rule = step.Rule(arguments.metric, arguments.margin or 0, bool(arguments.force))
        data, device = pin(arguments.data), arguments.device or "auto"
        decision = step.promote(
            arguments.model, data, rule, arguments.settings, device, bool(arguments.score_seen)
        )
    display.show_findings(decision, arguments.json)
    return 0 if decision.moved else NOT_PROMOTED


def predict(arguments: Namespace) -> None:
    require(
        bool(arguments.input) != bool(arguments.context or arguments.ending),
        "give either --input FILE, or --context TEXT and, for a cloze model, each --ending TEXT",
    )
    source = pin(arguments.input)
    # Nothing tells earlier labels from gold ones, so only answers are replaced unasked.
    output = _checked_output(arguments, outputs.ANSWERS, source, arguments.model)
    from pipelines import predict as step

    form, device = arguments.format or "jsonl", arguments.device or "auto"
    require_choice("--format", form, step.FORMATS)
    request = {"context": arguments.context or [], "endings": arguments.ending or []}
    rows = step.predict(arguments.model, source or request, arguments.settings, device)
    display.write_lines(step.FORMATS[form](rows, source), output)


def events(arguments: Namespace) -> None:
    require(
        bool(arguments.input) != bool(arguments.text), "give either --input FILE or --text TEXT"
    )
    source = pin(arguments.input)
    output = _checked_output(arguments, outputs.EVENTS, source)
    from pipelines import events as step

    text = "\n\n".join(arguments.text or [])
    rows = step.find_events(source, text, arguments.settings, arguments.device or "auto")
    display.write_lines(map(json.dumps, rows), output)


def _checked_output(
    arguments: Namespace, kind: outputs.OutputKind, *inputs: str | None
) -> Path | None:
    if not arguments.output:
        return None
    return outputs.check_file(arguments.output, kind, inputs, bool(arguments.overwrite))


def presets(arguments: Namespace) -> None:
    from pipelines.configuration import bundled_presets, load_preset
    from tuning.space import bundled_spaces

    if arguments.preset:
        import yaml

        from pipelines.job import plan_job

        job = plan_job(arguments.preset, {}, Sources.of(None))
        temperature = load_preset(arguments.preset, may_continue=True).temperature
        calibration = {} if temperature == 1 else {"temperature": temperature}
        settings = {"task": job.task, **calibration, **job.settings}
        print(json.dumps(settings) if arguments.json else yaml.safe_dump(settings, sort_keys=False))
        return
    listing.show(bundled_presets(), bundled_spaces(), arguments.json)
