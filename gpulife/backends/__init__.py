"""Where grids live and how they are stepped."""

from gpulife.backends.base import Grid
from gpulife.backends.cuda.availability import cuda_problem, require_cuda, select_gpu
from gpulife.errors import InputError
from gpulife.ranks import ALONE, Ranks
from gpulife.rules import Rule, Topology

__all__ = ["BACKENDS", "Grid", "create_grid", "cuda_problem", "grid_class", "select_gpu"]

BACKENDS = ("auto", "cuda", "cpu", "numpy", "cuda-emulated")


def grid_class(backend: str) -> type[Grid]:
    """`auto` takes a working GPU, else the CPU, and `cuda_problem()` says why. No other name falls back."""
    if backend == "auto":
        backend = "cpu" if cuda_problem() else "cuda"
    match backend:
        case "cuda":
            require_cuda()
            from gpulife.backends.cuda.grid import CudaGrid

            return CudaGrid
        case "cpu":
            from gpulife.backends.cpu.grid import CpuGrid

            return CpuGrid
        case "numpy":
            from gpulife.backends.reference import ReferenceGrid

            return ReferenceGrid
        case "cuda-emulated":
            from gpulife.backends.cuda.grid import EmulatedGrid

            return EmulatedGrid
    raise InputError(f"unknown backend {backend!r}: choose from {', '.join(BACKENDS)}")


def create_grid(backend: str, rule: Rule, topology: Topology, ranks: Ranks = ALONE) -> Grid:
    """An empty bounded grid."""
    if ranks.size > 1:
        from gpulife.backends.mpi.grid import split_grid

        return split_grid(backend, rule, topology, ranks)
    return grid_class(backend)(rule, topology)
