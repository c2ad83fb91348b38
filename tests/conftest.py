import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from gpulife.backends import cuda_problem

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def need():
    """need(program, package) gives the program's path. Without it a test skips, or in CI fails."""

    def find(program, package):
        path = shutil.which(program)
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {program}: install {package}")
        return path

    return find


@pytest.fixture(scope="session")
def need_emulator(need):
    """Call it before using `cuda-emulated`."""
    return lambda: need("c++", "a C++ compiler, such as g++")


@pytest.fixture(params=["cpu", "cuda-emulated", pytest.param("cuda", marks=pytest.mark.gpu)])
def fast_backend(request, need_emulator):
    """Each backend that is checked against the reference."""
    if request.param == "cuda-emulated":
        need_emulator()
    return request.param


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and cuda_problem():
        pytest.skip(f"needs a real GPU: {cuda_problem()}")
