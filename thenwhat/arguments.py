"""Parsing the command line, with flags that are derived from the commands' signatures."""

import argparse
import inspect
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any, NoReturn, get_args

from modeling.errors import UserError, require, suggestion
from pipelines.data.readers.sources import parts_of
from thenwhat import __version__
from thenwhat.command import Command
from thenwhat.commands import COMMANDS
from thenwhat.flags import Flag, Shortcuts

SHORTCUTS = {
    "seed": ("seed", Flag("decides the weights, the order and the wrong endings", "N")),
    "recipe": ("recipe", Flag("for next/ presets: fast (the default) or paper")),
    "language": ("corpus.language", Flag("of the text, as spaCy names it (default: en)")),
    "parser": (
        "parser.name",
        Flag("stanza (the default) or spacy; --parser.model names its model"),
    ),
    "sentences": ("decoding.sentences", Flag("continue for so many, with none repeated", "N")),
    "rerank": (
        "rerank.model",
        Flag("a cloze model that chooses among a writer's candidates", "MODEL"),
    ),
}
SETTINGS_HELP = (
    "A setting is given as --section.key VALUE, and `thenwhat presets --preset NAME` shows them. "
    "--columns.context, .endings, .label and others name a table's columns. After training, only "
    "those, encoder.int8, backbone.int8, training.precision, a cloze model's language and the "
    "settings of decoding, retrieval, rerank, scoring and parser can change."
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}; see `{self.prog} --help`")


class _Once(argparse.Action):
    """Stores a flag's value, and refuses another, which argparse would put in its place."""

    def __call__(self, _: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if value is not None:
            _set_once(vars(namespace), self.dest, value, str(flag))


class _Extend(argparse.Action):
    """Collects every value of a flag that repeats, each of which may be a list."""

    def __call__(self, _: Any, namespace: Any, lists: Any, flag: str | None = None) -> None:
        earlier = getattr(namespace, self.dest) or []
        setattr(namespace, self.dest, [*earlier, *chain.from_iterable(lists)])


def parse(argv: Sequence[str] | None = None) -> tuple[Command, dict[str, Any]]:
    """Return the command, and the arguments that are given, by the names of its parameters."""
    parser = _Parser(
        prog="thenwhat",
        description="Train, tune, compare and serve models of what happens next in a text.",
    )
    parser.add_argument("--version", action="version", version=f"thenwhat {__version__}")
    subparsers = parser.add_subparsers(dest="verb", required=True, metavar="VERB")
    for verb, command in COMMANDS.items():
        summary = str(command.function.__doc__).splitlines()[0]
        epilog = SETTINGS_HELP if "settings" in parameters_of(command.function) else None
        subparser = subparsers.add_parser(
            verb, help=summary, description=summary, epilog=epilog, allow_abbrev=False
        )
        for flag, options in flags_of(command).items():
            subparser.add_argument(f"--{flag}", **options)
    namespace, rest = parser.parse_known_args(argv)
    arguments = {name: value for name, value in vars(namespace).items() if value not in (None, [])}
    verb = arguments.pop("verb")
    for flag, options in flags_of(COMMANDS[verb]).items():
        require(flag in arguments or not options.get("required"), f"--{flag} needs a value")
    settings = _settings(rest, verb)
    for flag, (key, _) in SHORTCUTS.items():
        if value := arguments.pop(flag, None):
            _set_once(settings, key, value, f"--{key} (or --{flag})")
    return COMMANDS[verb], arguments | ({"settings": settings} if settings else {})


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(function).parameters


def flags_of(command: Command) -> dict[str, dict[str, Any]]:
    """Return the options of `add_argument` for each of a command's flags."""
    _, *for_output = parameters_of(command.show).values()
    flags: dict[str, dict[str, Any]] = {}
    for parameter in (*parameters_of(command.function).values(), *for_output):
        kind, *_, flag = get_args(parameter.annotation)
        if isinstance(flag, Shortcuts):
            flags |= {name: _options(SHORTCUTS[name][1], str) for name in flag}
        else:
            options = _options(flag, kind) | {"required": parameter.default is parameter.empty}
            flags.setdefault(parameter.name.replace("_", "-"), options)
    return flags


def _options(flag: Flag, kind: object) -> dict[str, Any]:
    options = {"help": flag.help, "metavar": flag.metavar, "type": _optional, "action": _Once}
    if kind is bool:
        return options | {"type": _switch, "nargs": "?", "const": True}
    if flag.repeats:  # `mlflow run` cannot repeat a flag, so a JSON list stands for several.
        return options | {
            "type": parts_of,
            "action": _Extend,
            "nargs": "+" if flag.takes_several else 1,
        }
    number = next((number for number in (int, float) if number in (kind, *get_args(kind))), None)
    return options | ({"type": _number(number)} if number else {})


def _switch(text: str) -> bool:
    """Parse the value of a boolean flag, which `mlflow run` always gives one."""
    if text.lower() not in ("true", "false"):
        raise argparse.ArgumentTypeError(f"takes true or false, not '{text}'")
    return text.lower() == "true"


def _optional(text: str) -> str | None:
    """Read an empty string as None, since `mlflow run` passes absent parameters so."""
    return text or None


def _number(kind: type[int | float]) -> Callable[[str], float | None]:
    def read(text: str) -> float | None:
        return kind(text) if text else None

    read.__name__ = kind.__name__  # argparse shows it in its message.
    return read


def _set_once(values: dict[str, Any], key: str, value: object, flag: str) -> None:
    earlier = values.get(key)
    require(
        earlier in (None, value),
        f"{flag} takes one value, but is given '{earlier}' and '{value}'; leave one out",
    )
    values[key] = value


def _settings(words: Sequence[str], verb: str) -> dict[str, str]:
    """Read the words that are left as `--section.key value`."""
    command, settings, remaining = COMMANDS[verb], dict[str, str](), iter(words)
    takes_settings = "settings" in parameters_of(command.function)
    for word in remaining:
        flag, equals, value = word.partition("=")
        hint = suggestion(flag, [f"--{known}" for known in flags_of(command)], cutoff=0.75)
        require(
            flag.startswith("--") and takes_settings and ("." in flag or not hint),
            f"{verb} does not take {flag}; see `thenwhat {verb} --help`.{hint}",
        )
        value = value if equals else next(remaining, "--")
        require(not value.startswith("--"), f"{flag} needs a value")
        _set_once(settings, flag.removeprefix("--"), value, flag)
    return settings
