"""What all commands have in common: how they are declared, and the base of their results."""

import json as json_module
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import wraps
from typing import Annotated, Any, NamedTuple, ParamSpec, TypeVar

from thenwhat.environment import turn_telemetry_off
from thenwhat.flags import Flag

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")


@dataclass(frozen=True, kw_only=True)
class CommandResult:
    """Base class of the commands' results. `notes` say what to know before trusting one.

    `text` is what the command prints, and `json` what it prints with --json.
    """

    notes: tuple[str, ...] = ()
    text: str = field(default="", repr=False)
    json: Mapping[str, Any] = field(default_factory=dict, repr=False)


def print_result(
    result: CommandResult, json: Annotated[bool, Flag("print the result as JSON")] = False
) -> None:
    print(json_module.dumps(result.json) if json else result.text)


class Command(NamedTuple):
    """A command's function and its output. The parameters of both are its flags."""

    function: Callable[..., Any]
    show: Callable[..., None] = print_result  # Its first argument is the function's result.
    exit_code: Callable[[Any], int] = lambda _: 0


def without_telemetry(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    @wraps(function)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Returned:
        turn_telemetry_off()
        return function(*args, **kwargs)

    return call
