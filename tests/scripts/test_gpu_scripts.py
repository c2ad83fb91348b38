"""The scripts that are first run on a GPU, or in place of one."""

import json
import runpy
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

SCRIPTS = Path(__file__).parents[2] / "scripts"


def script(name, *arguments):
    return subprocess.run([sys.executable, SCRIPTS / name, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("architecture", ["75", "90", "120"])
def test_kernel_cost_reports_each_rule(architecture):
    pytest.importorskip("cuda.bindings.nvrtc", reason="needs NVRTC")
    done = script("kernel_cost", "--json", "--arch", architecture, "B3/S23", "R2,C0,S5-9,B6-8")
    assert done.returncode == 0, done.stderr
    life, wide = json.loads(done.stdout)
    assert 7.5 < life["alu"] < 11 < wide["alu"] and life["spilled"] == 0
    assert life["host_microseconds"] > 0


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("arguments", "status", "row"),
    [
        (
            "headline sizes skipping tests --tests test_a_grid_stays_out_of_the_pool",
            0,
            "GPU tests that passed | 1 |",
        ),
        ("tests --tests past_2_to_the_32_words", 1, "GPU tests that passed | 0 |  | FAILED"),
    ],
)
def test_gpu_check_ends_in_a_verdict(counts, monkeypatch, arguments, status, row):
    monkeypatch.setenv("PYTEST_ADDOPTS", "tests/backends/cuda/test_gpu.py tests/backends/test_storage.py")
    done = script("gpu_check", "--side=128", "--generations=16", *arguments.split())
    assert (done.returncode, row in done.stdout) == (status, True), done.stdout + done.stderr


def test_gpu_check_hands_its_path_on(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "carried wheels")
    check = runpy.run_path(str(SCRIPTS / "gpu_check"))["Check"](Mock())
    code = "import os; assert os.environ['PYTHONPATH'].endswith('carried wheels')"
    check.command("child", [sys.executable, "-c", code], 60)
    assert check.rows[0][-1] == "ok"
