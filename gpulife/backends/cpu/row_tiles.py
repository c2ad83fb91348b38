"""The Numba kernel that drives a row program's `sweep` (circuit/rows/emit_llvm.py) over a grid."""

from typing import Any

import numpy as np

from gpulife.backends.cpu.awake import Tile, awake_parts, tile_of
from gpulife.backends.cpu.intrinsics import address_of, call
from gpulife.backends.cpu.marking import keep_tile, mark_tile, no_differences, room_to_keep
from gpulife.backends.layout import record_type
from gpulife.jit import helper, kernel

JOB = record_type(
    *("sweep", "empty_row", "table", "lanes", "carried", "lead_runs"),
    *("top", "bottom", "tiles", "tile_rows", "tile_runs"),  # tile_runs is whole vectors
)


@helper
def _step_tile(source: Any, target: Any, sums: Any, layout: Any, job: Any, tile: Tile) -> None:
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


@kernel
def step_tiles(
    task: int, tasks: int, source: Any, target: Any, record: Any, jobs: Any, awake: Any, changed: Any
) -> None:
    layout, job = record[0], jobs[0]
    sums = np.empty(job.carried * (job.tile_runs + job.lead_runs + 2 * job.lanes), np.uint32)
    kept = room_to_keep(layout, job, job.tile_rows if len(awake) else 0)
    differences = no_differences(layout, job)
    for number in range(task, job.tiles, tasks):
        # A sweep writes whole vectors, for which the rows have room.
        tile = tile_of(job, number, -(-layout.runs // job.lanes) * job.lanes, job.lanes)
        for top, rows, left, runs in awake_parts(layout, tile, awake, job.lanes):
            part = Tile(top, rows, left, runs)
            if len(awake):
                keep_tile(source, target, layout, part, kept)
            _step_tile(source, target, sums, layout, job, part)
            if len(awake):
                mark_tile(target, layout, part, kept, differences, changed)
