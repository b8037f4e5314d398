"""Describes a Typer application's commands, arguments and flags, leaving out the help."""

from enum import Enum
from typing import Any, Literal, get_args, get_origin

import typer

from compatibility import Facts, Interface

_NUMBERS = {int: ["whole numbers"], float: ["whole numbers", "fractions"]}


def describe_commands(name: str, app: typer.Typer) -> Interface:
    """A subject for each command, each argument, and each spelling of a flag."""
    return _command(name, typer.main.get_command(app))


def _command(subject: str, command: Any) -> Interface:
    interface: Interface = {subject: {"requires": []}}
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for parameter in command.params:
        if parameter in arguments:
            # A user never types an argument's name, so only its place counts.
            spellings = [f"<argument {arguments.index(parameter) + 1}>"]
        else:
            spellings = [*parameter.opts, *parameter.secondary_opts]
        interface |= {f"{subject} {spelling}": _parameter(parameter) for spelling in spellings}
        if parameter.required:
            interface[subject]["requires"].append(spellings[0])
    for name, subcommand in getattr(command, "commands", {}).items():
        interface |= _command(f"{subject} {name}", subcommand)
    return interface


def _parameter(parameter: Any) -> Facts:
    if getattr(parameter, "is_flag", False):
        return {"offers": ["no value"]}
    kind = parameter.type_descriptor.annotation
    facts: Facts = {"offers": list(_NUMBERS.get(kind, ["whole numbers", "fractions", "text"]))}
    if parameter.nargs == -1 or parameter.multiple:
        facts["offers"].append("many values")
    if choices := _choices(kind):
        facts["choices"] = choices
    if not (choices and parameter.type_descriptor.parameter_info.case_sensitive):
        facts["offers"].append("any letter case")
    if getattr(parameter, "min", None) is not None:
        facts["minimum"] = parameter.min
    if getattr(parameter, "max", None) is not None:
        facts["maximum"] = parameter.max
    return facts


def _choices(kind: Any) -> list[str]:
    if isinstance(kind, type) and issubclass(kind, Enum):
        return [str(member.value) for member in kind]
    return [str(value) for value in get_args(kind)] if get_origin(kind) is Literal else []
