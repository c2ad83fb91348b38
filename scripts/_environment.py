"""Sets up the checkout's virtual environment for scripts/run and scripts/test. Standard library only."""

from __future__ import annotations  # so that an old Python gets as far as being told so

import hashlib
import os
import runpy
import subprocess
import sys
import venv
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
WINDOWS = sys.platform == "win32"


def _install(folder: Path, python: Path, extras: list[str]) -> None:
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

    def __init__(self, name: str = ".venv") -> None:
        if sys.version_info < (3, 11):  # noqa: UP036
            sys.exit(f"gpulife needs Python 3.11 or later, and this is {sys.version.split()[0]}")
        self.folder = ROOT / name
        self.python = self.folder / ("Scripts/python.exe" if WINDOWS else "bin/python")
        self.stamp = self.folder / "gpulife-extras.txt"
        self.key = hashlib.sha256(os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
        key, *self.extras = (self.stamp.read_text().split() if self.stamp.exists() else None) or [None]
        self.current = key == self.key and self.python.exists()

    def cuda_extra(self) -> str | None:
        """The one installed (waking the driver can take a second), or else the one to install."""
        if installed := [extra for extra in self.extras if extra.startswith("cuda")]:
            return installed[0]
        driver = runpy.run_path(str(ROOT / "gpulife" / "nvidia.py"))["find_driver"]()
        return driver and driver.extra

    def require(self, *extras: str | None) -> None:
        wanted = sorted({*self.extras, *filter(None, extras)})
        if self.current and wanted == self.extras:
            return
        print(
            f"Installing {', '.join(['gpulife', *wanted])} into {self.folder} ...",
            file=sys.stderr,
            flush=True,
        )
        try:
            _install(self.folder, self.python, wanted)
            self.stamp.write_text(" ".join([self.key, *wanted]))
        except (OSError, subprocess.CalledProcessError) as error:
            sys.exit(f"could not set up {self.folder}: {error}")

    def become(self, module: str, *arguments: str) -> NoReturn:
        """Replace this process, so that signals reach the module. With -P, no local file shadows it."""
        command = [str(self.python), "-P", "-m", module, *arguments]
        os.environ["PATH"] = os.pathsep.join([str(self.python.parent), *os.get_exec_path()])
        if WINDOWS:  # where exec would return to the shell at once
            sys.exit(subprocess.call(command))
        os.execv(command[0], command)
