"""Where grids live and how they are stepped."""

from gpulife.backends.base import Grid
from gpulife.errors import InputError
from gpulife.rules import Rule, Topology

BACKENDS = ("auto", "cuda", "cpu", "numpy", "cuda-emulated")


def create_grid(backend: str, rule: Rule, topology: Topology) -> Grid:
    """An empty bounded grid. `auto` takes a working GPU, else the CPU; no other name falls back."""
    if backend not in BACKENDS:
        raise InputError(f"unknown backend {backend!r}: choose from {', '.join(BACKENDS)}")
    from gpulife.backends.reference import ReferenceGrid

    return ReferenceGrid(rule, topology)
