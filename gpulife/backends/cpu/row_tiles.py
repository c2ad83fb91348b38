"""The Numba kernel that drives a row program's `sweep` (circuit/rows/emit_llvm.py) over a grid."""

from typing import Any

import numpy as np

from gpulife.backends.cpu.awake import Tile, awake_parts, mark_changes
from gpulife.backends.cpu.intrinsics import address_of, call, pointer
from gpulife.backends.layout import record_type
from gpulife.jit import helper, kernel

JOB = record_type(
    *("sweep", "empty_row", "table", "lanes", "reach", "stride", "carried", "lead_runs"),
    *("top", "bottom", "tiles", "tile_rows", "tile_runs"),  # tile_runs is whole vectors
)


@helper
def _step_tile(source: Any, target: Any, sums: Any, layout: Any, job: Any, tile: Tile, changed: Any) -> None:
    corner = layout.origin + tile.top * layout.row_size + tile.left
    for word in range(job.carried * (tile.runs + job.lead_runs + 2 * job.lanes)):
        sums[word] = 0
    places = (
        address_of(source, corner),
        address_of(target, corner),
        job.empty_row,
        job.table,
        address_of(sums, 0),
    )
    call(job.sweep, (*places, 4 * layout.pitch, 4 * layout.plane_size, tile.rows, tile.runs))
    for plane in range(layout.planes if len(changed) else 0):
        for row in range(0, tile.rows, job.stride):
            for phase in range(layout.phases):
                offset = corner + plane * layout.plane_size + (row * layout.phases + phase) * layout.pitch
                new, old = pointer(target, offset), pointer(source, offset)
                mark_changes(new, old, layout, tile, tile.top + row, phase, changed)


@kernel
def step_tiles(
    task: int, tasks: int, source: Any, target: Any, record: Any, jobs: Any, before: Any, after: Any
) -> None:
    layout, job = record[0], jobs[0]
    sums = np.empty(job.carried * (job.tile_runs + job.lead_runs + 2 * job.lanes), np.uint32)
    for number in range(task, job.tiles, tasks):
        for top, rows, left, runs in awake_parts(layout, job, number, before, job.reach):
            # A sweep writes whole vectors, which must end within the row.
            extra = left % job.lanes
            _step_tile(source, target, sums, layout, job, Tile(top, rows, left - extra, runs + extra), after)
