"""Compiling the host's hot loops with Numba, once for each version of their source."""

import contextlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

from gpulife.files import PACKAGE, source_hash

# For functions that only kernels call: they need no wrappers, which would double the time to compile them.
# They save the atomic counting of references too, so they must not make or return an array.
helper = njit(
    error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, _nrt=False
)

# For a long part of a kernel, or one that makes arrays: it is compiled only with its caller.
inlined = njit(inline="always")


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, keep the code on disk, and run without the GIL."""
    # Numba checks only the function's own file, so after an update it would load stale code for what is
    # inlined from others. Those are in its folder or in the backends; the name is part of the cache's key.
    for folder in (Path(inspect.getfile(function)).resolve().parent, PACKAGE / "backends"):
        function.__qualname__ += f"_{source_hash(folder)[:8]}"
    compiled = njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable, as in some containers
        compiled.enable_caching()
    return compiled
