"""Sets up the checkout's virtual environment for scripts/run and scripts/test. Standard library only."""

import ctypes
import hashlib
import os
import subprocess
import sys
import venv
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WINDOWS = sys.platform == "win32"
COMPUTE_CAPABILITY = (75, 76)  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR


def cuda_extra():
    """The extra that suits the NVIDIA driver and first card, or None without them."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if WINDOWS else "libcuda.so.1")
    except OSError:
        return None
    version, device, major, minor = (ctypes.c_int() for _ in range(4))
    if driver.cuInit(0) or driver.cuDeviceGet(ctypes.byref(device), 0):
        return None
    driver.cuDriverGetVersion(ctypes.byref(version))
    for value, attribute in zip((major, minor), COMPUTE_CAPABILITY, strict=True):
        driver.cuDeviceGetAttribute(ctypes.byref(value), attribute, device)
    # CUDA 13 compiles for nothing older than Turing, though its drivers still run those cards.
    if version.value >= 13000 and (major.value, minor.value) >= (7, 5):
        return "cuda13"
    return "cuda12" if version.value >= 12000 else None


def _install(folder, python, extras):
    # Debian's Python has pip but, without python3-venv, nothing to put a pip into a new environment.
    own_pip = find_spec("ensurepip") is not None
    if not python.exists():
        venv.create(folder, symlinks=not WINDOWS)
    if own_pip:
        subprocess.run([python, "-m", "ensurepip", "--default-pip"], stdout=subprocess.DEVNULL, check=True)
    pip = [python, "-m", "pip"] if own_pip else [sys.executable, "-m", "pip", "--python", python]
    project = f".[{','.join(extras)}]" if extras else "."
    options = ["--quiet", "--disable-pip-version-check", "--editable", project]
    subprocess.run([*pip, "install", *options], cwd=ROOT, stdout=sys.stderr, check=True)


class Environment:
    """A virtual environment that remembers which extras it holds, for this checkout's pyproject.toml."""

    def __init__(self, name=".venv"):
        if sys.version_info < (3, 11):  # noqa: UP036
            sys.exit(f"gpulife needs Python 3.11 or later, and this is {sys.version.split()[0]}")
        self.folder = ROOT / name
        self.python = self.folder / ("Scripts/python.exe" if WINDOWS else "bin/python")
        self.stamp = self.folder / "gpulife-extras.txt"
        self.key = hashlib.sha256(os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
        key, *self.extras = (self.stamp.read_text().split() if self.stamp.exists() else None) or [None]
        self.current = key == self.key and self.python.exists()

    def cuda_extra(self):
        """The one installed (waking the driver can take a second), or else the one to install."""
        return next((extra for extra in self.extras if extra.startswith("cuda")), None) or cuda_extra()

    def require(self, *extras):
        wanted = sorted({*self.extras, *filter(None, extras)})
        if self.current and wanted == self.extras:
            return
        print(f"Installing gpulife{wanted or ''} into {self.folder}, once ...", file=sys.stderr, flush=True)
        try:
            _install(self.folder, self.python, wanted)
            self.stamp.write_text(" ".join([self.key, *wanted]))
        except (OSError, subprocess.CalledProcessError) as error:
            sys.exit(f"could not set up {self.folder}: {error}")

    def become(self, module, *arguments):
        """Replace this process, so that signals reach the module. With -P, no local file shadows it."""
        command = [str(self.python), "-P", "-m", module, *arguments]
        os.environ["PATH"] = os.pathsep.join([str(self.python.parent), *os.get_exec_path()])
        if WINDOWS:  # where exec would return to the shell at once
            sys.exit(subprocess.call(command))
        os.execv(command[0], command)
