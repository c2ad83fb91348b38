import json
import os
import signal
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import get_args

import pytest

import gpulife
from gpulife.cli import COMMANDS, execute, paths
from gpulife.cli.parsing import parameters_of

ROOT = Path(gpulife.__file__).parents[1]


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], cwd=ROOT, text=True, timeout=60, **options)


def test_help_loads_no_heavy_library():
    script = "import sys; from gpulife.cli import execute; execute([]); print(*sys.modules, file=sys.stderr)"
    shown = python("-c", script, capture_output=True)
    assert "bench" in shown.stdout
    assert not {"numpy", "numba", "matplotlib", "OpenGL", "cupy"} & set(shown.stderr.split())


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    assert execute([command, "--help"]) == 0
    shown = capsys.readouterr().out
    assert command in shown
    assert "<bool>" not in shown


@pytest.mark.parametrize("arguments", [["fly"], ["--size"], ["run", "--size"], ["run", "a", "b"]])
def test_a_usage_error_is_one_line(arguments, capsys):
    assert execute(arguments) == 2
    assert capsys.readouterr().err.count("\n") == 1


@pytest.mark.parametrize(
    ("command", "option"),
    [
        *(("sweep", name) for name in ("seeds", "seed", "generations", "backend", "gpu", "output", "plot")),
        *(("bench", name) for name in ("gpu", "time", "effective", "output", "plot")),
    ],
)
def test_a_command_that_takes_lists_drops_no_repeat(command, option, capsys):
    assert execute([command, f"--{option}", "1", f"--{option}=2"]) == 2
    assert f"--{option} takes one value, but has 1 and 2 (see `gpulife {command}" in capsys.readouterr().err


def test_elsewhere_the_last_value_wins(capsys):
    assert execute(["run", "-s", "8", "-g1", "-g", "2", "-b", "numpy", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["generation"] == 2


@pytest.mark.parametrize("command", COMMANDS)
def test_every_path_is_known_to_the_check_of_paths(command):
    parameters = parameters_of(getattr(import_module(f"gpulife.cli.commands.{command}"), command))
    metavars = {name: get_args(each.annotation)[1].metavar for name, each in parameters.items()}
    named = {name for name, metavar in metavars.items() if metavar in ("FILE", "PATH", "PATTERN", "RULE")}
    assert named <= {*paths.PATTERNS, *paths.RULES, *paths.RESULTS, *paths.OUTPUTS}


def test_a_file_name_cannot_break_the_line_or_steer_the_terminal(capsys):
    assert execute(["run", "a\nb\x1b[2J.rle", "-b", "numpy"]) == 1
    assert capsys.readouterr().err[:-1].isprintable()


@pytest.mark.parametrize(
    "command",
    [
        "--version",
        "run glider -q -b numpy",
        "run glider -q -b numpy -g 4 -o -",
        "run -s 8 -q -b numpy -g 1e12 --stats /dev/stdout",
        "sweep -s 8 -g 4 -q -b numpy --json",
    ],
)
def test_a_closed_pipe_ends_in_silence(command):
    reader, writer = os.pipe()
    os.close(reader)
    ended = python("-m", "gpulife", *command.split(), stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (141, "")


@pytest.mark.parametrize("closed", [0, 1, 2])
def test_a_closed_standard_stream_gives_no_traceback(closed):
    source = "-" if closed == 0 else "glider"
    ended = python(
        "-m", "gpulife", "convert", source, "-", capture_output=True, preexec_fn=lambda: os.close(closed)
    )
    assert (ended.returncode, ended.stderr.count("\n")) == ((1, 1) if closed == 0 else (0, 0))


@pytest.mark.parametrize("command", ["run", "identify", "damage"])
@pytest.mark.parametrize(("count", "status"), [("1e1", 0), ("0,010", 0), ("1,0", 2), ("-1", 1)])
def test_every_command_reads_generations_alike(command, count, status):
    assert execute([command, "glider", "--backend", "numpy", "-r", "/2/3", "--generations", count]) == status


@pytest.mark.parametrize("command", ["render glider -b numpy -g 2 -o out.png", "convert glider out.rle"])
def test_sigterm_while_writing_leaves_no_draft(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGTERM))
    usual = signal.signal(signal.SIGTERM, signal.SIG_IGN)  # or a failure would end the tests
    status = execute(command.split())
    signal.signal(signal.SIGTERM, usual)
    assert (status, list(tmp_path.iterdir())) == (143, [])
