"""The Numba kernel that drives a row program's `sweep` (circuit/emit/rows_llvm.py) over a grid."""

from typing import Any

import numpy as np

from gpulife.backends.cpu.kernels.awake import step_awake
from gpulife.backends.cpu.kernels.cutting import Cut, tile_of
from gpulife.backends.cpu.kernels.margins import wrap
from gpulife.backends.intrinsics import address_of, call
from gpulife.backends.packed.layout import record_type
from gpulife.jit import kernel

JOB = record_type(*Cut._fields, "sweep", "empty_row", "table", "carried")


@kernel
def step_tiles(task: int, tasks: int, source: Any, target: Any, record: Any, jobs: Any) -> None:
    layout, job = record[0], jobs[0]
    sums = np.empty(job.carried * (job.tile_bundles + job.unit), np.uint32)
    for number in range(task, job.tiles, tasks):
        tile = tile_of(job, number)
        corner = layout.origin + tile.top * layout.row_size + tile.left
        for word in range(len(sums)):
            sums[word] = 0
        ends, tables = (address_of(source, corner), address_of(target, corner)), (job.empty_row, job.table)
        shape = 4 * layout.pitch, 4 * layout.plane_size, tile.rows, tile.bundles
        call(job.sweep, (*ends, *tables, address_of(sums, 0), *shape))


@kernel
def step_tiles_awake(
    task: int, tasks: int, source: Any, target: Any, record: Any, jobs: Any, bitmaps: Any
) -> None:
    step_awake(step_tiles, task, tasks, source, target, record, jobs, bitmaps)


@kernel
def take_passes(buffers: Any, record: Any, margins: Any, jobs: Any, count: int) -> None:
    """As many_passes.py describes. A pass takes each of the jobs in turn."""
    source, zero, one = buffers[0], np.int64(0), np.int64(1)  # Literals would compile each kernel again.
    for done in range(count):
        target = buffers[2 - (count - done) % 2]
        wrap(zero, one, source, record, margins[0], margins[1], margins[2][done % 2])
        for number in range(len(jobs)):
            step_tiles(zero, one, source, target, record, jobs[number:])
        source = target
