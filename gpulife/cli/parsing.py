"""Parsing a command line with Typer, which takes each command's options from its function's signature.

Typer only parses here. If it ran the command too, it would answer Ctrl-C and a broken pipe itself, silently.
"""

from collections.abc import Callable
from importlib import import_module
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, NamedTuple, get_args, get_origin

import typer
from typer.core import TyperCommand, TyperGroup

from gpulife.cli.options import GROUPS, flag

COMMANDS = ("run", "view", "render", "bench", "info", "identify", "sweep", "search", "damage", "convert")
# In these commands, repeating some options adds to a list, so a user would expect it of all of them.
# Elsewhere the last value wins, as scripts that override their own defaults expect.
_REFUSING_REPEATS = ("sweep", "bench")


class Call(NamedTuple):
    """A command's function, and the value of each option, including those in its groups."""

    command: Callable[..., int | None]
    options: dict[str, Any]

    def __call__(self) -> int:
        """Carry out the command, and give its exit status."""
        arguments = dict(self.options)
        for name, parameter in signature(self.command).parameters.items():
            if (group := parameter.annotation) in GROUPS:
                arguments[name] = group(*map(arguments.pop, group._fields))
        return self.command(**arguments) or 0


class _PlainHelp:
    """The help option is a flag too, which Typer would show as taking a "<bool>"."""

    def get_help_option(self, ctx: Any) -> Any:
        option = super().get_help_option(ctx)  # type: ignore[misc]
        option.metavar = ""
        return option


class _Command(_PlainHelp, TyperCommand):
    pass


class _Group(_PlainHelp, TyperGroup):
    pass


def _gpulife(version: Annotated[bool, flag("--version", help="Show the version.")] = False) -> None:
    """Huge cellular-automaton grids under any rule, on CUDA or every CPU core.

    Try: gpulife run --size 4096x4096 --generations 1000
    """


def parse(arguments: list[str]) -> Call | int:
    """What the arguments ask for, or an exit status if they asked for help, which has then been shown."""
    settings = {"help_option_names": ["--help", "-h"]}
    app = typer.Typer(cls=_Group, callback=_gpulife, add_completion=False, context_settings=settings)
    # Loading the other commands would only add to the start-up time.
    for name in arguments[:1] if arguments[0] in COMMANDS else COMMANDS:
        command = getattr(import_module(f"gpulife.cli.commands.{name}"), name)
        app.command(name, cls=_Command)(_recorder(command))
    return app(arguments, prog_name="gpulife", standalone_mode=False)


def parameters_of(command: Callable[..., Any]) -> dict[str, Parameter]:
    """A command's parameters, with each group of options replaced by its fields."""
    found: dict[str, Parameter] = {}
    for name, parameter in signature(command).parameters.items():
        group = parameter.annotation
        found |= signature(group).parameters if group in GROUPS else {name: parameter}
    return {name: parameter.replace(kind=Parameter.KEYWORD_ONLY) for name, parameter in found.items()}


def _recorder(command: Callable[..., Any]) -> Callable[..., Call]:
    """A function for Typer to call, which has the command's options and only records their values."""
    parameters = parameters_of(command)
    # Typer drops all but the last value of an option unless it is a list, so these become lists.
    listed = _as_lists(parameters) if command.__name__ in _REFUSING_REPEATS else {}

    def record(**options: Any) -> Call:
        for name in listed:
            options[name], *others = dict.fromkeys(options[name] or [parameters[name].default])
            if others:
                raise typer.TyperException(
                    f"--{name} takes one value, but has {options[name]} and {others[0]}"
                )
        return Call(command, options)

    vars(record)["__signature__"] = Signature(list((parameters | listed).values()))
    record.__doc__ = command.__doc__
    return record


def _as_lists(parameters: dict[str, Parameter]) -> dict[str, Parameter]:
    """Each option that takes a single value, changed to take a list of them."""
    listed = {}
    for name, parameter in parameters.items():
        optional, option = get_args(parameter.annotation)
        kind: Any = (get_args(optional) or [optional])[0]
        if kind is not bool and get_origin(kind) is not list:
            default = None if parameter.default is None else [parameter.default]
            listed[name] = parameter.replace(annotation=Annotated[list[kind] | None, option], default=default)
    return listed
