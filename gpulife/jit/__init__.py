"""Compiling the host's hot loops with Numba, once for each version of their source."""

import contextlib
import inspect
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba import types
from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from gpulife.cache import file_name, read_entry, source_hash, write_entry
from gpulife.files import PACKAGE
from gpulife.jit.pipeline import Pipeline, loading

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_KERNEL_OPTIONS = _OPTIONS | {"nopython": True, "nogil": True}
_HELPER_OPTIONS = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": True, "_nrt": False}


class _Function(CPUDispatcher):
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        # Numba would compile it again for each constant that it is given.
        plain = {name: types.unliteral(kind) for name, kind in keywords.items()}
        return super().get_call_template(tuple(map(types.unliteral, arguments)), plain)


def helper(function: Callable[..., Any]) -> Any:
    """For a function that only kernels call. It is inlined, and must not make or return an array."""
    return _Function(function, targetoptions=_HELPER_OPTIONS | {"nopython": True}, pipeline_class=Pipeline)


def also_helpers(*functions: Callable[..., Any]) -> None:
    """Let kernels call plain functions that Python calls too."""
    for function in functions:
        register_jitable(pipeline_class=Pipeline, **_HELPER_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """A helper that may make arrays."""
    options = _HELPER_OPTIONS | {"nopython": True, "_nrt": True}
    return _Function(function, targetoptions=options, pipeline_class=Pipeline)


class _CheckedFiles:
    """Takes the place of Numba's own cache files, and there is no public way to do that.

    Numba loads damaged machine code, stops on a full disk, and notices a change only to a function's own
    file, not to what is inlined from others.
    """

    def __init__(self, folder: Path, function: Callable[..., Any]) -> None:
        self._folder, self._name = folder, f"{function.__module__}.{function.__qualname__}"
        folder = Path(inspect.getfile(function)).resolve().parent
        area = next((each for each in folder.parents if each.parent == PACKAGE), folder)
        sources = area, PACKAGE / "backends", PACKAGE / "jit"
        self._version = repr((numba.__version__, sys.version, [*map(source_hash, sources)]))

    def _entry(self, key: tuple[Any, ...]) -> tuple[Path, str]:
        """A new version takes the file of the old one, so that updates leave nothing behind."""
        signature_and_processor = f"{self._name} {sys.implementation.cache_tag} {key[:2]}"
        path = self._folder / f"{file_name(signature_and_processor)}.nbc"
        return path, f"{signature_and_processor} {key[2:]} {self._version}"

    def load(self, key: tuple[Any, ...]) -> Any:
        stored = read_entry(*self._entry(key))
        return stored and pickle.loads(stored)

    def save(self, key: tuple[Any, ...], code: Any) -> None:
        # The last item is the environments of the functions inlined, whose modules loading would import.
        write_entry(*self._entry(key), pickle.dumps((*code[:-1], ())))


class _CheckedCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(Path(self.cache_path), function)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that it can compile, which takes longer than loading every kernel.
        rtsys.initialize(context)
        with loading(context):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # Numba first tries the folder with a file of its own
            super().save_overload(signature, compiled)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, keep the code on disk, and run without the GIL."""
    compiled = _Function(function, targetoptions=_KERNEL_OPTIONS, pipeline_class=Pipeline)
    with contextlib.suppress(RuntimeError):  # no folder is writable, as in some containers
        compiled._cache = _CheckedCache(function)
    return compiled
