"""The backends by name, and how `auto` chooses among them."""

import contextlib
import math
import pkgutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from gpulife.backends.base import Backend, KernelMismatch, warn_once
from gpulife.backends.cuda.availability import cuda_problem, gpu_count, select_gpu, why_not_for_small_jobs
from gpulife.backends.grid import Grid
from gpulife.errors import BackendError, InputError
from gpulife.parallel.ranks import Ranks
from gpulife.rules import Rule, Topology

# Each is imported only when it is asked for.
_FACTORIES = {
    "cuda": "gpulife.backends.cuda.backend:on_current_gpu",
    "cpu": "gpulife.backends.cpu.backend:on_this_processor",
    "numpy": "gpulife.backends.reference:ReferenceBackend",
    "cuda-emulated": "gpulife.backends.cuda.backend:on_emulator",
}
BACKENDS = ("auto", *_FACTORIES)

# Up to so many cells, a core steps a generation in about the time that a GPU takes to start a kernel.
SMALL_GRID = 2**16


def find_backend(name: str, small: bool = False) -> Backend:
    """`auto` takes a working GPU, unless the job is `small`. No other name falls back."""
    if name == "auto":
        reason = why_not_for_small_jobs() if small else cuda_problem()
        return replace(find_backend("cpu" if reason else "cuda"), automatic=True, reason=reason)
    if name not in _FACTORIES:
        raise InputError(f"unknown backend {name!r}: choose from {', '.join(BACKENDS)}")
    return pkgutil.resolve_name(_FACTORIES[name])()


def rank_backend(name: str, ranks: Ranks, small: bool = False) -> Backend:
    """As `find_backend`, with each rank on its own GPU."""

    def choose() -> Backend:
        if ranks.size > 1 and name in ("auto", "cuda") and gpu_count():
            with contextlib.suppress(BackendError):  # `find_backend` reports it, or falls back
                ranks.select_device(partial(select_gpu, ranks.local_rank % gpu_count()))
        return find_backend(name, small)

    return ranks.own(choose)


def shared_backend(name: str, ranks: Ranks) -> Backend:
    """The backend that all the ranks will use."""
    backend = rank_backend(name, ranks)
    ranks.require_same("their backend", ranks.allgather(backend.name))
    return backend


def with_fallback(backend: Backend, make: Callable[[Backend], Grid]) -> Grid:
    """Where a kernel of the grid fails its self-check, `auto` makes it on the next best backend."""
    try:
        return make(backend)
    except KernelMismatch as mismatch:
        next_best = backend.next_best(f"a {backend.name} kernel failed its self-check")
        if not backend.automatic or not next_best:
            raise
        warn_once(f"gpulife: {mismatch}. Going on with {next_best.name} ({next_best.describe()}).")
    return with_fallback(next_best, make)


def create_grid(backend: str | Backend, rule: Rule, topology: Topology) -> Grid:
    """An empty bounded grid."""
    if isinstance(backend, str):
        backend = find_backend(backend, small=math.prod(topology.shape) * rule.reach <= SMALL_GRID)
    return with_fallback(backend, lambda backend: backend.grid(rule, topology))
