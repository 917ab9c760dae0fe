"""Results as the terminal shows them."""

import json
import os
import shlex
import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path

from modeling.metrics.intervals import Estimate
from pipelines.results import Result

EXAMPLE_CONTEXT = "Mia baked a cake. She left it in the oven too long."
EXAMPLE_ENDINGS = ["The cake was burnt.", "Her bicycle had a flat tyre."]


def columns(rows: Iterable[tuple[str, str]]) -> str:
    listed = list(rows)
    width = max(len(name) for name, _ in listed)
    return "\n".join(f"{name:<{width}}  {text}" for name, text in listed)


def show_result(result: Result, as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.as_json()))
        return
    rows = []
    for split, dataset in result.data.datasets.items():
        scores = [_score(*score) for score in result.scores.get(split, {}).items()]
        label = f", {dataset.label}" if dataset.label else ""
        rows.append((split, ", ".join([*scores, f"{dataset.items:,} items{label}"])))
    if not result.scores:
        rows += [(key.replace("_", " "), f"{n:,}") for key, n in result.data.counts.items()]
    facts = {"regime": result.regime, "model": result.model_uri, "run": result.run_id}
    print(columns([*rows, *((name, fact) for name, fact in facts.items() if fact)]))
    for note in result.data.notes:
        print("\n" + textwrap.fill(note, 100))


def show_next_commands(result: Result) -> None:
    model = result.model_uri or ""
    scored = result.data.datasets.get("test") or result.data.datasets["valid"]
    print("\nNext:")
    print(_command("predict", model=model, context=EXAMPLE_CONTEXT, ending=EXAMPLE_ENDINGS))
    print(_command("evaluate", model=model, data="items.csv" if scored.label else scored.source))
    print(_command("train", data="stories.csv", valid="valid.csv", test="test.csv"))
    print(f"  {_program('mlflow') or 'mlflow'} ui")


def _score(name: str, score: Estimate) -> str:
    return f"{name} {score.value:.1%} (95% interval {score.low:.1%} to {score.high:.1%})"


def _command(verb: str, **flags: str | list[str]) -> str:
    """In a form that works from the user's shell, which `mlflow run` may not have activated."""
    program = _program("thenwhat")
    words = [program, verb] if program else ["mlflow", "run", ".", "-e", verb]
    for flag, value in flags.items():
        if not program:
            words += ["-P", f"{flag}={value if isinstance(value, str) else json.dumps(value)}"]
            continue
        for text in [value] if isinstance(value, str) else value:
            words += [f"--{flag}", text]
    return "  " + shlex.join(words)


def _program(name: str) -> str | None:
    """How to call a script of this environment, if thenwhat is installed in it."""
    scripts = Path(sys.executable).parent
    if not (scripts / "thenwhat").exists():
        return None
    if str(scripts.parent) in (os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX")):
        return name
    path = scripts / name
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
