import contextlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

from gpulife.viewer.document import Document
from gpulife.viewer.simulation import Simulation
from gpulife.viewer.watcher import Opening
from gpulife.web.address import Address
from gpulife.web.server import Server


@pytest.fixture(scope="module")
def chromium(need):
    from playwright.sync_api import expect, sync_playwright  # A GPU server may lack it, and test the rest.

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=need("chromium", "chromium"))


@pytest.fixture
def new_tab(chromium):
    """The panel is 320 pixels wide, which leaves a picture of 640 x 640. A script's error fails the test."""
    errors = []
    with contextlib.ExitStack() as stack:

        def open_tab(**options):
            context = chromium.new_context(**{"viewport": {"width": 960, "height": 640}} | options)
            stack.callback(context.close)
            tab = context.new_page()
            tab.on("pageerror", lambda error: errors.append(error))
            return tab

        yield open_tab
    assert not errors


@pytest.fixture
def serve():
    """serve(universe) gives the address of a paused simulation of it, and the server."""
    with contextlib.ExitStack() as stack:

        def start(universe):
            simulation = stack.enter_context(Simulation(Document(universe, trusted=False), 1))
            address = stack.enter_context(Address(0))
            return address, stack.enter_context(Server(address, simulation, Opening()))

        yield start


@pytest.fixture
def command(tmp_path, monkeypatch):
    """command(line) starts gpulife with no display, and gives the process and the address that it prints."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=":")
    monkeypatch.delenv("DISPLAY", raising=False)
    with contextlib.ExitStack() as stack:

        def start(line):
            words = [sys.executable, "-m", "gpulife", *line.split()]
            pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
            process = stack.enter_context(subprocess.Popen(words, cwd=tmp_path, text=True, **pipes))
            stack.callback(process.kill)
            return process, next(
                found[0] for text in process.stderr if (found := re.search(r"http\S+", text))
            )

        yield start
