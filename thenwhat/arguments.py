"""The command line's verbs and flags. It imports nothing heavy, so that --help is quick."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

from modeling.errors import UserError, require, suggestion
from pipelines.sources import parts_of
from thenwhat import __version__


def _switch(text: str) -> bool:
    """`mlflow run` gives every flag a value, so a switch takes one too."""
    if text.lower() not in ("true", "false"):
        raise argparse.ArgumentTypeError(f"takes true or false, not '{text}'")
    return text.lower() == "true"


def _optional(text: str) -> str | None:
    """`mlflow run` passes a parameter that was left out as an empty string."""
    return text or None


def _number(kind: type[int | float]) -> Callable[[str], float | None]:
    def read(text: str) -> float | None:
        return kind(text) if text else None

    read.__name__ = kind.__name__  # argparse shows it in its message.
    return read


SWITCH = {"type": _switch, "nargs": "?", "const": True}
# `mlflow run` cannot repeat a flag, so a JSON list of strings stands for several.
SEVERAL = {"type": parts_of, "action": "extend"}

FLAGS: dict[str, dict[str, Any]] = {
    "preset": {"help": "a name from `thenwhat presets`, or a YAML file (default: cloze/nli-small)"},
    "data": {
        **SEVERAL,
        "help": "a file, a folder, a glob, or a name: sample, rocstories, "
        "wikitext-103, wikipedia, or wikipedia:N for its first N shards; repeat it for more",
    },
    "valid": {
        **SEVERAL,
        "help": "data that chooses the checkpoint (default: held out from --data)",
    },
    "test": {**SEVERAL, "help": "data that the chosen checkpoint is scored on, once"},
    "name": {"help": "the registered model that gets a new version (default: the task's)"},
    "seed": {"metavar": "N", "help": "decides the weights, the order and the wrong endings"},
    "seeds": {"type": _number(int), "metavar": "N", "help": "repeat with so many seeds"},
    "recipe": {"help": "for next/ presets: fast (the default) or paper"},
    "language": {"help": "of a corpus, as spaCy names it (default: en)"},
    "parser": {"help": "stanza (the default) or spacy; --parser.model names its model"},
    "text": {**SEVERAL, "help": "a text, in place of --input"},
    "resume": {"metavar": "RUN_ID", "help": "go on with a stopped run, as it was configured"},
    "init-from": {"metavar": "MODEL", "help": "start from a trained model's weights"},
    "bundle": {**SWITCH, "help": "pack the encoder and parser into the registered model"},
    "model": {
        "required": True,
        "help": "a ready preset (cloze/nli-small), a URI (models:/story-cloze/1) or a model folder",
    },
    "models": {
        **SEVERAL,
        "nargs": "+",
        "required": True,
        "metavar": "MODEL",
        "help": "two or more ready presets, URIs or folders, with spaces or commas between",
    },
    "metric": {"help": "default: accuracy, strict_bleu or strict_event_accuracy"},
    "margin": {
        "type": _number(float),
        "help": "the least gain, in the metric's units (default: 0)",
    },
    "force": {**SWITCH, "help": "move the alias whatever the scores are"},
    "rollback": {**SWITCH, "help": "return @champion to @previous; --model may be just the name"},
    "input": {**SEVERAL, "help": "a file, a folder or a glob"},
    "output": {"help": "the file to write (default: standard output)"},
    "overwrite": {**SWITCH, "help": "let --output replace an input, or a file of another kind"},
    "format": {"help": "jsonl (the default), or labels: one ending's number a line"},
    "context": {**SEVERAL, "help": "the story so far, or one sentence"},
    "ending": {**SEVERAL, "help": "a candidate; repeat it for each"},
    "device": {"help": "auto (the default), cpu, cuda or cuda:N"},
    "space": {"help": "a search space from `thenwhat presets`, or a YAML file"},
    "table": {
        **SEVERAL,
        "help": "cloze, text, events or context; or several of the last three, with commas",
    },
    "budget": {"help": "smoke, cpu or paper (default: smoke on the sample, and else cpu)"},
    "encoder-data": {
        **SEVERAL,
        "help": "text for the cloze table's skip-thought encoders (default: --data)",
    },
    "trials": {"type": _number(int), "metavar": "N", "help": "the most trainings to run"},
    "minutes": {"type": _number(float), "help": "stop the sweep after so long"},
    "ray-address": {"metavar": "HOST:PORT", "help": "a cluster to join (default: RAY_ADDRESS)"},
    "gpus-per-trial": {
        "type": _number(float),
        "metavar": "SHARE",
        "help": "0.25 puts four on a card (default: 1 if the cluster has GPUs)",
    },
    "cpus-per-trial": {"type": _number(float), "metavar": "N", "help": "default: a fair share"},
    "storage": {"help": "for checkpoints: a folder that all nodes share, or a URI such as s3://"},
    "score-seen": {**SWITCH, "help": "score items that a model has seen, on purpose"},
    "json": {**SWITCH, "help": "print the result as JSON"},
}


@dataclass(frozen=True)
class Verb:
    summary: str
    flags: str
    takes_settings: bool = False
    own_help: Mapping[str, str] = field(default_factory=dict)


VERBS = {
    "train": Verb(
        "train a model, score it and register it",
        "preset data valid test name seed seeds recipe language parser resume init-from bundle "
        "device ray-address score-seen json",
        takes_settings=True,
    ),
    "preprocess": Verb(
        "check the data and fill the cache, without training",
        "preset data valid test language parser device ray-address score-seen json",
        takes_settings=True,
    ),
    "evaluate": Verb(
        "score a model on data", "model data parser device score-seen json", takes_settings=True
    ),
    "predict": Verb(
        "choose an ending, or write what comes next, for a file or for one context",
        "model input output overwrite format context ending parser device",
        takes_settings=True,
    ),
    "events": Verb(
        "show the events of each sentence",
        "input text output overwrite language parser device",
        takes_settings=True,
    ),
    "tune": Verb(
        "search a space of settings with Ray Tune, and register the best model",
        "space preset data valid test name seed seeds trials minutes recipe language parser "
        "resume bundle output overwrite device ray-address gpus-per-trial cpus-per-trial storage "
        "score-seen json",
        takes_settings=True,
        own_help={
            "seeds": "trainings of each point, each of which counts against --trials",
            "preset": "the preset to vary (default: the space's)",
            "output": "where to write the best preset (default: best-SPACE-RUN.yaml)",
        },
    ),
    "reproduce": Verb(
        "train and score every row of a paper's table, and judge the paper's claims",
        "table budget data valid test encoder-data seed seeds language parser resume output "
        "overwrite device ray-address gpus-per-trial cpus-per-trial storage score-seen json",
        takes_settings=True,
        own_help={
            "valid": "the cloze table needs labelled items; the others hold out from --data",
            "seeds": "trainings of each row (default: 3 for cloze beyond smoke, and else 1)",
            "output": "the folder for the tables (default: reproduce-TABLE-RUN)",
        },
    ),
    "compare": Verb(
        "score models on the same items, and test each difference",
        "models data parser device score-seen json",
        takes_settings=True,
    ),
    "promote": Verb(
        "make a registered version the @champion, if it beats the present one",
        "model data metric margin force rollback parser device score-seen json",
        takes_settings=True,
        own_help={
            "model": "the challenger, such as models:/story-cloze/2; exits 3 if it is not promoted",
            "data": "items that neither model was trained on, or a name for its validation items",
        },
    ),
    "presets": Verb(
        "list the presets and spaces, or show every setting of a preset", "preset json"
    ),
}

# Flags that are short for a setting.
SHORT_FOR = {
    "seed": "seed",
    "recipe": "recipe",
    "language": "corpus.language",
    "parser": "parser.name",
}

SETTINGS_HELP = (
    "A setting is given as --section.key VALUE, and `thenwhat presets --preset NAME` shows them. "
    "After training, only encoder.int8, training.precision and those of decoding, scoring and "
    "parser can change."
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}; see `{self.prog} --help`")


class _Once(argparse.Action):
    """Stores a flag's value, and refuses another, which argparse would put in its place."""

    def __call__(self, _: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if value is not None:
            _set_once(vars(namespace), self.dest, value, str(flag))


def parse(argv: Sequence[str] | None = None) -> argparse.Namespace:
    """The verb and its flags, and under `settings` the overrides by dotted key."""
    parser = _Parser(
        prog="thenwhat",
        description="Train, tune, compare and serve models of what happens next in a text.",
    )
    parser.add_argument("--version", action="version", version=f"thenwhat {__version__}")
    subparsers = parser.add_subparsers(dest="verb", required=True, metavar="VERB")
    for name, verb in VERBS.items():
        epilog = SETTINGS_HELP if verb.takes_settings else None
        subparser = subparsers.add_parser(
            name, help=verb.summary, description=verb.summary, epilog=epilog, allow_abbrev=False
        )
        for flag in verb.flags.split():
            options: dict[str, Any] = {"type": _optional, "action": _Once, **FLAGS[flag]}
            options["help"] = verb.own_help.get(flag, options["help"])
            subparser.add_argument(f"--{flag}", **options)
    arguments, rest = parser.parse_known_args(argv)
    arguments.settings = _settings(rest, arguments.verb)
    for flag, key in SHORT_FOR.items():
        if value := vars(arguments).pop(flag, None):
            _set_once(arguments.settings, key, value, f"--{key} (or --{flag})")
    return arguments


def _set_once(values: dict[str, Any], key: str, value: object, flag: str) -> None:
    earlier = values.get(key)
    require(
        earlier in (None, value),
        f"{flag} takes one value, but is given '{earlier}' and '{value}'; leave one out",
    )
    values[key] = value


def _settings(words: Sequence[str], name: str) -> dict[str, str]:
    verb = VERBS[name]
    settings: dict[str, str] = {}
    remaining = iter(words)
    for word in remaining:
        flag, equals, value = word.partition("=")
        hint = suggestion(flag, [f"--{known}" for known in verb.flags.split()], cutoff=0.75)
        require(
            flag.startswith("--") and verb.takes_settings and ("." in flag or not hint),
            f"{name} does not take {flag}; see `thenwhat {name} --help`.{hint}",
        )
        value = value if equals else next(remaining, "--")
        require(not value.startswith("--"), f"{flag} needs a value")
        _set_once(settings, flag.removeprefix("--"), value, flag)
    return settings
