"""Adding bit planes on the CPU, in one trip through memory where NumPy would take five."""

from typing import Any

from gpulife.analysis.observables.counter import full_adder
from gpulife.backends.intrinsics import pointer
from gpulife.jit import also_helpers, kernel

also_helpers(full_adder)


@kernel
def add_planes(task: int, tasks: int, sums: Any, carries: Any, plane: Any) -> None:
    start, stop = task * len(sums) // tasks, (task + 1) * len(sums) // tasks
    low, high, new = pointer(sums, start), pointer(carries, start), pointer(plane, start)
    for i in range(stop - start):
        low[i], high[i] = full_adder(low[i], high[i], new[i])
