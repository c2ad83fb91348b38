import ctypes
import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from gpulife.backends import cuda_problem
from gpulife.backends.cuda import availability

STRICT_CUPY = Path(__file__).with_name("strict_cupy")

# The user's own caches are neither read nor filled. This one is kept from run to run, for speed.
_CACHE = Path(__file__).parents[1] / ".pytest_cache"
os.environ.update(GPULIFE_CACHE=str(_CACHE / "gpulife"), CUPY_CACHE_DIR=str(_CACHE / "cupy"))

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


@pytest.fixture(scope="module")
def display(need):
    need("xdotool", "xdotool")
    command = f"{need('Xvfb', 'xvfb')} -displayfd 1 -screen 0 1280x720x24 -nolisten tcp -noreset".split()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
            patch.delenv("WAYLAND_DISPLAY", raising=False)
            yield
        server.terminate()


@pytest.fixture(params=["cpu", "cuda-emulated", pytest.param("cuda", marks=pytest.mark.gpu)])
def fast_backend(request, need_emulator):
    """Each backend that is checked against the reference."""
    if request.param == "cuda-emulated":
        need_emulator()
    return request.param


@pytest.fixture
def no_tree(monkeypatch):
    """Keep the unbounded plane dense. Otherwise the clock would decide which storage is tested."""
    monkeypatch.setattr("gpulife.space.unbounded.suits_tree", lambda rule: False)


@pytest.fixture(scope="session")
def has_real_gpu():
    return cuda_problem() is None and not hasattr(sys.modules["cupy"], "counts")


def _forget_the_driver():
    for found in availability._setup_problem, availability._kernel_problem, availability.gpu_count:
        found.cache_clear()
    availability.why_not_for_small_jobs.cache_clear()


@pytest.fixture(autouse=True)
def _gpu(request):
    """With no GPU, a test marked `gpu` runs on the stand-in for CuPy, and so do its child processes."""
    marker = request.node.get_closest_marker("gpu")
    if not marker or request.getfixturevalue("has_real_gpu"):
        yield
        return
    if marker.kwargs.get("real"):
        pytest.skip(f"needs a real GPU: {cuda_problem()}")
    request.getfixturevalue("need_emulator")()
    if "cupy" in sys.modules and not hasattr(sys.modules["cupy"], "counts"):
        pytest.fail(f"there is a GPU, but {cuda_problem()}")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(STRICT_CUPY)
        patch.setenv("PYTHONPATH", str(STRICT_CUPY), prepend=os.pathsep)
        patch.setattr(ctypes, "CDLL", import_module("stand_in_driver").CDLL)
        _forget_the_driver()
        yield
    _forget_the_driver()


@pytest.fixture
def counts(has_real_gpu):
    """What the stand-in for CuPy has been asked since the test began. For tests marked `gpu`."""
    if has_real_gpu:
        pytest.skip("only the stand-in for CuPy counts")
    found = import_module("cupy").counts
    found.clear()
    return found
