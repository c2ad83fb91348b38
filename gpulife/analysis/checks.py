"""The check on what users hand to a measurement."""

import os

from gpulife.errors import InputError
from gpulife.formats import Pattern
from gpulife.universe import Universe


def require_universe(function: str, given: object) -> None:
    if isinstance(given, Universe):
        return
    if isinstance(given, str | os.PathLike):
        maker = "gpulife.load"
    elif isinstance(given, Pattern):
        maker = "Universe.from_pattern"
    elif isinstance(given, list | tuple) or hasattr(given, "shape"):
        maker = "Universe.from_array"
    else:
        maker = "gpulife.load or Universe.soup"
    raise InputError(f"{function} takes a Universe, not {type(given).__name__}: make one with {maker}")
