"""The Numba kernel that drives a row program's `sweep` (circuit/rows/emit_llvm.py) over a grid."""

from typing import Any

import numpy as np

from gpulife.backends.cpu.intrinsics import address_of, call, helper, kernel, pointer
from gpulife.backends.cpu.tiles import Tile, awake_tiles, mark_changes, trimmed
from gpulife.backends.skipping import BAND_ROWS, TILE_ROWS

U64 = np.uint64

JOB = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("sweep", "empty_row", "table", "lanes", "reach", "stride", "carried", "lead_runs"),
            *("top", "bottom", "tiles", "tile_rows", "tile_runs"),  # tile_runs is whole vectors
        )
    ]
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
    """With maps of changes, tiles are a band tall, and only the awake stretches of each are stepped."""
    layout, job = record[0], jobs[0]
    strips, is_tracked = -(-layout.runs // job.tile_runs), len(before) > 0
    sums = np.empty(job.carried * (job.tile_runs + job.lead_runs + 2 * job.lanes), np.uint32)
    awake = np.empty(job.tile_runs, U64)
    for number in range(task, job.tiles, tasks):
        top, left = job.top + number // strips * job.tile_rows, number % strips * job.tile_runs
        tile = Tile(top, min(job.tile_rows, job.bottom - top), left, min(job.tile_runs, layout.runs - left))
        pending = U64(not is_tracked)
        for run in range(tile.runs * is_tracked):
            awake[run] = awake_tiles(before, layout, top // BAND_ROWS, left + run, -(-job.reach // TILE_ROWS))
            pending |= awake[run]
        while pending:
            stretch = pending & ~(pending + (pending & ~pending + U64(1)))
            pending ^= stretch
            part = trimmed(tile, awake, stretch) if is_tracked else tile
            # A sweep writes whole vectors, which must end within the row.
            extra = part.left % job.lanes
            if part.rows > 0:
                _step_tile(
                    source,
                    target,
                    sums,
                    layout,
                    job,
                    Tile(part.top, part.rows, part.left - extra, part.runs + extra),
                    after,
                )
