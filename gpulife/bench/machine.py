"""What works on this machine."""

import platform
import sys
from importlib.util import find_spec
from typing import Any

from gpulife.backends import find_backend
from gpulife.backends.diagnosis import Probe, probe
from gpulife.backends.memory import free_host_memory
from gpulife.bench import golly
from gpulife.bench.results import GOLLY
from gpulife.cache import cache_folder
from gpulife.version import version

# What each optional feature imports, and how to get it.
_FEATURES = {
    "viewer": (("glfw", "OpenGL", "slimgui"), "pip install glfw PyOpenGL slimgui"),
    "video": (("av",), "pip install av"),
    "mpi": (("mpi4py",), "pip install mpi4py"),
}


def software() -> dict[str, str]:
    system = f"{platform.system()} {platform.machine()}"
    return {"gpulife": version(), "python": sys.version.split()[0], "system": system}


def survey() -> dict[str, Any]:
    """Each backend is proved by a small run. The other features are only looked for."""
    backends = {name: probe(name) for name in ("cuda", "cpu", "numpy", "cuda-emulated")}
    features = {
        name: Probe(True, "installed") if all(map(find_spec, modules)) else Probe(False, remedy)
        for name, (modules, remedy) in _FEATURES.items()
    }
    features[GOLLY] = Probe(bool(golly.find()), golly.find() or "install Golly to compare it in `bench`")
    return software() | {
        "auto": find_backend("auto").name,
        "backends": {name: found._asdict() for name, found in backends.items()},
        "features": {name: found._asdict() for name, found in features.items()},
        "free_memory": free_host_memory(),
        "cache": str(cache_folder() or "none: set GPULIFE_CACHE"),
    }
