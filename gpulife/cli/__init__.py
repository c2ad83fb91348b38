"""The command line: one file a command, holding one function of the same name.

Command files import nothing heavy at the top, because `gpulife --help` loads them all.
"""

import contextlib
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer

from gpulife.cli import job
from gpulife.errors import GpulifeError
from gpulife.runs.signals import Signalled
from gpulife.text import printable

COMMANDS = ("run", "view", "render", "bench", "info", "identify", "sweep", "damage", "convert")

# Click's UsageError, which Typer does not export.
_UsageError: Any = typer.BadParameter.__base__


def _print_version(asked: bool) -> None:
    if asked:
        from gpulife.version import version

        print(f"gpulife {version()}")
        raise typer.Exit


def _gpulife(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Huge cellular-automaton grids under any rule, on CUDA or every CPU core.

    Try: gpulife run --size 4096x4096 --generations 1000
    """


def _application(asked_for: str) -> typer.Typer:
    """With only the command asked for, if it is one: the others would add to its start-up."""
    app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["--help", "-h"]})
    app.callback()(_gpulife)
    for name in [asked_for] if asked_for in COMMANDS else COMMANDS:
        app.command(name)(getattr(import_module(f"gpulife.cli.{name}"), name))
    return app


def _dispatch(arguments: list[str]) -> None:
    command: Any = typer.main.get_command(_application(arguments[0]))
    for each in (command, *command.commands.values()):
        for parameter in each.params:
            if getattr(parameter, "is_flag", False):
                parameter.metavar = ""  # or the help would show "<bool>", as if it took a value
    # Not `command.main`, which would answer Ctrl-C and a broken pipe itself, and silently.
    with command.make_context("gpulife", arguments) as context:
        command.invoke(context)


def fail(message: object, status: int) -> int:
    """Print an error's one line, and pass on its exit status."""
    with contextlib.suppress(OSError):  # standard error may be what broke
        print(f"gpulife: {printable(message)}", file=sys.stderr)
    return status


def execute(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    try:
        try:
            _dispatch(list(arguments) or ["--help"])
        finally:
            sys.stdout.flush()
    except typer.Exit as request:
        return request.exit_code
    except _UsageError as error:
        command = error.ctx.command_path if error.ctx else "gpulife"
        return fail(f"{error.format_message().rstrip('.')} (see `{command} --help`)", 2)
    except GpulifeError as error:
        return fail(error, 1)
    except Signalled as signalled:
        return fail(signalled, 128 + signalled.number)
    except KeyboardInterrupt:
        return fail("interrupted", 128 + signal.SIGINT)
    except BrokenPipeError:
        # Or Python's last flush would fail too, with a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return fail("standard output was closed", 141)
    except MemoryError:
        return fail("out of memory", 1)
    except OSError as error:
        return fail(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error, 1)
    return 0


def main() -> NoReturn:
    # Searching Numba's many objects for garbage, as it loads and again at exit, is a third of a small run.
    gc.set_threshold(50_000)
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:  # closed by whatever started us, as with `2>&-`
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    arguments = sys.argv[1:]
    status = (
        job.execute_together(arguments, execute, fail) if job.launched_tasks() > 1 else execute(arguments)
    )
    gc.freeze()
    sys.exit(status)
