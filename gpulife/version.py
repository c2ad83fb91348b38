"""The version of gpulife."""

import tomllib
from importlib import metadata

from gpulife.files import PACKAGE


def version() -> str:
    try:
        return metadata.version("gpulife")
    except metadata.PackageNotFoundError:  # a bare checkout
        return tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text())["project"]["version"]
