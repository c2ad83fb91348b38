"""The docs' examples. A page's examples run in order, in one folder.

A `console` block runs as written, and must print what it shows; `...` stands for any lines. The `sh` and
`python` blocks run on smaller grids, and a comment after a `print` is what it must print.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest
from PIL import Image

from gpulife import viewer
from gpulife.cli import execute
from gpulife.files import PACKAGE

ROOT = PACKAGE.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOT_RUN = ("pip ", "ssh ", ". .venv", "python3 scripts/test", "scripts/")
SMALLER = {
    r"python3 scripts/run": "gpulife run",
    r"--backend cuda\b": "--backend cpu",
    r"--serve 8000": "--serve 0",
    r"mpiexec -n 8": "mpiexec -n 2",
    r"gpulife bench (?=--)": "gpulife bench --time 0.01s ",
    r"side = 16384": "side = 1024",
    r", 64, 128, 256\], 200": "], 20",
    r"1024, 50_000": "256, 200",
    r"512x512x512": "32x32x32",
    r"(?<!\d)(4096|8192|16384|32768|65536|[24]00000|1000000)(?!\d)": "256",
    r"(--generations|--effective) (1e\d|\d{4,})": r"\1 400",
    r"--seeds \d+": "--seeds 3",
    r"search\(100_000": "search(50",
}


def blocks(page):
    return re.findall(r"(?ms)^```(python|sh|console)\n(.*?)^```", page.read_text(encoding="utf-8"))


def in_bash(script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | {"PATH": path, "PYTHONPATH": str(ROOT)}
    subprocess.run(["bash", "-o", "pipefail", "-c", script], env=variables, check=True, timeout=300)


def run_commands(code):
    for command in [code] if code.startswith("#!") else code.replace("\\\n", "").splitlines():
        if command.startswith("gpulife"):  # in this process, which has its kernels loaded
            assert execute(shlex.split(command, comments=True)[1:]) == 0, command
        elif not command.startswith(NOT_RUN):
            in_bash(command)


def check_transcript(code, capsys):
    for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", code):
        capsys.readouterr()
        run_commands(command)
        lines = [r"(.*\n)*" if line == "..." else re.escape(line) + "\n" for line in shown.splitlines()]
        printed = capsys.readouterr().out
        assert re.fullmatch("".join(lines), printed), f"{command}\n{printed}"


def run_python(code, names, capsys):
    if "mpi4py" in code:
        in_bash(f"mpiexec -n 2 {shlex.quote(sys.executable)} -c {shlex.quote(code)}")
        return
    capsys.readouterr()
    exec(code, names)
    if shown := re.findall(r"(?m)^print\(.*\)  # (.*)", code):
        assert capsys.readouterr().out.splitlines() == shown


@pytest.fixture
def brief_views(page, request, monkeypatch):
    """Any view, even one for a browser, is a window that closes after a frame."""
    if any(re.search(r"gpulife view|\.view\(", code) for _, code in blocks(page)):
        request.getfixturevalue("display")
    view = viewer.view

    def briefly(universe, **options):
        return view(universe, **options | {"frames": 1, "serve": None, "window": (640, 480)})

    monkeypatch.setattr(viewer, "view", briefly)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.stem)
def test_a_pages_examples_run(page, brief_views, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    names = {}
    for language, code in blocks(page):
        if language == "console":
            check_transcript(code, capsys)
            continue
        for large, small in SMALLER.items():
            code = re.sub(large, small, code)
        if language == "python":
            run_python(code, names, capsys)
        else:
            run_commands(code)
    for picture in re.findall(r"\(images/(.*?)\)", page.read_text(encoding="utf-8")):
        if any(picture in code for _, code in blocks(page)):
            with Image.open(picture) as drawn, Image.open(ROOT / "docs" / "images" / picture) as shown:
                assert drawn.size == shown.size and len(drawn.getcolors(2**24)) > 2


def test_the_programs_among_the_examples_are_short():
    programs = [code for language, code in blocks(ROOT / "docs" / "examples.md") if language == "python"]
    assert max(len(program.splitlines()) for program in programs) < 25
