"""Results as the terminal shows them, or as a file holds them."""

import json
import os
import shlex
import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from pipelines.outputs import open_output
from pipelines.results import Result
from pipelines.selection import Selected
from pipelines.sources import NAMED

if TYPE_CHECKING:
    from pipelines.comparison import Comparison
    from pipelines.promote import Decision
    from tuning.reproduce.conclusion import Conclusion

PAPERS_PRESETS = {"cloze/gru": "the report's GRU", "next/t1-t2": "the paper's LSTM, which writes"}


def columns(rows: Iterable[tuple[str, str]]) -> str:
    listed = list(rows)
    width = max(len(name) for name, _ in listed)
    return "\n".join(f"{name:<{width}}  {text}" for name, text in listed)


def write_lines(lines: Iterable[str], output: Path | None) -> None:
    """A bad row half way leaves no file that looks like a result."""
    if not output:
        sys.stdout.writelines(f"{line}\n" for line in lines)
        return
    with open_output(output) as file:
        file.writelines(f"{line}\n".encode() for line in lines)


def show_result(result: Result, as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.as_json()))
        return
    if isinstance(result, Selected):
        print(result.table() + "\n")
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
        rows += [("", str(one)) for one in result.files.get(split, ())]
    if not result.scores:
        rows += [(key.replace("_", " "), f"{n:,}") for key, n in result.data.counts.items()]
    facts = {"regime": result.regime, "model": result.model_uri, "run": result.run_id}
    facts["preset"] = result.preset if isinstance(result, Selected) else None
    print(columns([*rows, *((name, fact) for name, fact in facts.items() if fact)]))
    _show_notes(result.data.notes)


def show_findings(findings: "Comparison | Decision | Conclusion", as_json: bool) -> None:
    if as_json:
        print(json.dumps(findings.as_json()))
        return
    print(findings.as_text())
    _show_notes(findings.notes)


def _show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print("\n" + textwrap.fill(note, 100))


def show_next_commands(result: Result) -> None:
    """After a training: one answer of its model, and what to try next."""
    model, context = result.model_uri or "", " ".join(result.example["context"])
    endings = result.example.get("endings")
    if shown := _answer_lines(result):
        print("\n".join([f"\nFor example: {context}", *shown]))
    print("\nNext:")
    print(
        _command(
            "predict", model=model, context=context, **({"ending": endings} if endings else {})
        )
    )
    scored = result.data.datasets.get("test") or result.data.datasets["valid"]
    train = result.data.datasets.get("train")
    held_out = train and scored.source == train.source and scored.source not in NAMED
    print(_command("evaluate", model=model, data="FILE" if held_out else scored.source))
    if scored.source == "sample":
        for preset, what in PAPERS_PRESETS.items():
            print(f"{_command('train', preset=preset)}  # {what}")
    print(_command("presets"))
    mlflow = _program("mlflow") or "mlflow"
    from_make = mlflow.startswith(".venv") and Path("MLproject").exists()
    print("  make ui" if from_make else f"  {mlflow} ui")


def _answer_lines(result: Result) -> list[str]:
    answer = result.answer
    if "choice" not in answer:
        return [f"  -> {answer['text']}"] if "text" in answer else []
    pairs = zip(result.example["endings"], answer["probabilities"], strict=True)
    return [
        f"  {'->' if number == answer['choice'] else '  '} {probability:6.1%}  {ending}"
        for number, (ending, probability) in enumerate(pairs, 1)
    ]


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
