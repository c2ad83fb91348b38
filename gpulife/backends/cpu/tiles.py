"""Numba kernels that drive a rule's compiled `sweep` (circuit/emit_llvm.py) over a grid.

A fused pass copies a tile, with a run to each side and `depth` rows above and below, into scratch memory,
steps it there between two buffers, and copies back what is still right. It works down the tile a few
rows at a time, taking those through every generation, each one row behind the last, while they are in the
first-level cache.
"""

from typing import Any

import numpy as np

from gpulife.backends.cpu.intrinsics import address_of, call, helper, kernel, pointer, popcount, prefetch
from gpulife.backends.cpu.storage import last_run_mask
from gpulife.backends.skipping import BAND_ROWS, TILE_ROWS

U32, U64 = np.uint32, np.uint64

JOB = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("sweep", "lanes", "depth"),
            *("top", "bottom", "tiles", "tile_rows", "tile_runs", "chunk_rows"),
            # The height of a plane with dead edges, else 0; then its background now and a generation on.
            *("plane_height", "background", "next_background"),
        )
    ]
)

_LINE = 16  # uint32 in a cache line, and in the widest vector


@kernel
def step_once(task: int, tasks: int, source: Any, target: Any, record: Any, jobs: Any) -> None:
    layout, job = record[0], jobs[0]
    string, plane, runs = 4 * layout.pitch, 4 * layout.plane_size, max(layout.runs, job.lanes)
    for number in range(task, job.tiles, tasks):
        top = job.top + number * job.tile_rows
        bottom = min(top + job.tile_rows, job.bottom)
        for row in range(top, bottom, job.chunk_rows):
            start, pairs = layout.origin + row * layout.row_size, (min(job.chunk_rows, bottom - row) + 1) // 2
            read, written = address_of(source, start), address_of(target, start)
            call(job.sweep, (read, string, plane, 4 * layout.slice_size, written, string, plane, pairs, runs))


@helper
def _clear_outside(
    buffer: Any, layout: Any, job: Any, shape: Any, place: Any, rows: range, fill: int
) -> None:
    """Undo births beyond the edges of a plane. `place` is the grid's (row, run) of the buffer's first word."""
    planes, pitch, plane_size = shape
    top, left = place
    last = layout.runs - 1 - left
    for plane in range(planes):
        value = U32(-fill if plane == 0 else 0)
        for phase in range(layout.phases):
            mask = last_run_mask(layout, phase)
            for row in rows:
                start = plane * plane_size + (row * layout.phases + phase) * pitch
                if not 0 <= layout.first_row + top + row < job.plane_height:
                    for run in range(pitch):
                        buffer[start + run] = value
                if left < 0:
                    buffer[start] = value
                if last < pitch:
                    buffer[start + last] = buffer[start + last] & mask | value & ~mask
                if last + 1 < pitch:
                    buffer[start + last + 1] = value


@helper
def _mark_changes(
    result: Any, old: Any, layout: Any, phase: int, row: int, left: int, runs: int, changed: Any
) -> None:
    marks = pointer(changed, (1 + row // BAND_ROWS) * layout.pitch + 1 + left)
    tile = U64(1) << U64(row % BAND_ROWS // TILE_ROWS)
    mask = last_run_mask(layout, phase) if left + runs == layout.runs else U32(0xFFFFFFFF)
    for run in range(runs - 1):
        marks[run] |= tile if result[run] != old[run] else U64(0)
    if (result[runs - 1] ^ old[runs - 1]) & mask:
        marks[runs - 1] |= tile


@helper
def _step_tile(
    source: Any,
    target: Any,
    scratch: Any,
    layout: Any,
    job: Any,
    tile: tuple[int, int, int, int],
    changed: Any,
) -> None:
    top, rows, left, runs = tile
    depth, phases, planes = job.depth, layout.phases, len(source) // layout.plane_size
    tall, pitch = rows + rows % 2 + 2 * depth, -(-(runs + 2) // job.lanes) * job.lanes
    row_size = phases * pitch
    plane_size = tall * row_size
    first = _LINE + -(address_of(scratch, 0) // 4) % _LINE
    # Half a page apart, so that a row and its next generation do not compete for the same cache sets.
    second = first + (planes * plane_size + 1023) // 1024 * 1024 + 512
    corner = layout.origin + (top - depth) * layout.row_size + left - 1
    at_edge = job.plane_height > 0 and (
        left == 0
        or left + runs + 1 >= layout.runs
        or not depth <= layout.first_row + top <= job.plane_height - rows - depth
    )

    for chunk in range(0, tall, job.chunk_rows):
        end = chunk + job.chunk_rows
        for plane in range(planes):
            for string in range(chunk * phases, min(end, tall) * phases):
                cells = pointer(source, corner + plane * layout.plane_size + string * layout.pitch)
                copy = pointer(scratch, first + plane * plane_size + string * pitch)
                for run in range(runs + 2):
                    copy[run] = cells[run]

        ahead, strings = end * phases, -(-job.chunk_rows * phases // depth)
        for age in range(1, depth + 1):
            # Spread over the generations, the next rows arrive from memory at no cost.
            for string in range(ahead, min(ahead + strings, tall * phases)):
                for plane in range(planes):
                    offset = corner + plane * layout.plane_size + string * layout.pitch
                    for run in range(0, runs + 1 + _LINE, _LINE):
                        prefetch(address_of(source, offset + run))
                        prefetch(
                            address_of(target, offset + run - (depth + job.chunk_rows) * layout.row_size)
                        )
            ahead += strings
            start, stop = max(age, chunk - age), min(tall, end) - age
            if start >= stop:
                continue
            read, written = (first, second) if age % 2 else (second, first)
            rows_in, rows_out = (
                address_of(scratch, read + start * row_size),
                address_of(scratch, written + start * row_size),
            )
            strides = 4 * pitch, 4 * plane_size
            call(job.sweep, (rows_in, *strides, 0, rows_out, *strides, (stop - start) // 2, pitch))
            if at_edge:
                fill = job.next_background if age % 2 else job.background
                shape, place = (layout.planes, pitch, plane_size), (top - depth, left - 1)
                _clear_outside(pointer(scratch, written), layout, job, shape, place, range(start, stop), fill)

        for plane in range(planes):
            for row in range(max(depth, chunk - depth), min(depth + rows, end - depth)):
                for phase in range(phases):
                    offset = corner + plane * layout.plane_size + (row * phases + phase) * layout.pitch + 1
                    kept = plane * plane_size + (row * phases + phase) * pitch + 1
                    result, cells = (
                        pointer(scratch, (second if depth % 2 else first) + kept),
                        pointer(target, offset),
                    )
                    for run in range(runs):
                        cells[run] = result[run]
                    if len(changed):
                        _mark_changes(
                            result,
                            pointer(source, offset),
                            layout,
                            phase,
                            top - depth + row,
                            left,
                            runs,
                            changed,
                        )


@helper
def _awake(before: Any, layout: Any, band: int, run: int, spread: int) -> Any:
    """The tiles of one run of a band that a change can reach."""
    marks = pointer(before, band * layout.pitch + run)
    above = own = below = U64(0)
    for side in range(3):
        above |= marks[side]
        own |= marks[layout.pitch + side]
        below |= marks[2 * layout.pitch + side]
    awake = own
    for distance in range(1, spread + 1):
        near, far = U64(distance), U64(64 - distance)
        awake |= own << near | above >> far | own >> near | below << far
    return awake


@kernel
def step_fused(
    task: int, tasks: int, source: Any, target: Any, record: Any, jobs: Any, before: Any, after: Any
) -> None:
    """With maps of changes, tiles are a band tall, and only the awake stretches of each are stepped."""
    layout, job = record[0], jobs[0]
    planes, strips = len(source) // layout.plane_size, -(-layout.runs // job.tile_runs)
    buffer_size = (
        planes * (job.tile_rows + 1 + 2 * job.depth) * layout.phases * (job.tile_runs + 2 + job.lanes)
    )
    scratch, awake = np.empty(2 * buffer_size + 2048, U32), np.zeros(job.tile_runs, U64)
    for number in range(task, job.tiles, tasks):
        top, left = job.top + number // strips * job.tile_rows, number % strips * job.tile_runs
        rows, runs = min(job.tile_rows, job.bottom - top), min(job.tile_runs, layout.runs - left)
        pending = U64(0 if len(before) else 1)
        for run in range(runs if len(before) else 0):
            awake[run] = _awake(before, layout, top // BAND_ROWS, left + run, -(-job.depth // TILE_ROWS))
            pending |= awake[run]
        while pending:
            lowest = pending & (~pending + U64(1))
            stretch = pending & ~(pending + lowest)
            pending ^= stretch
            tile = top, rows, left, runs
            if len(before):
                start = TILE_ROWS * np.int64(popcount(lowest - U64(1)))
                stop = min(rows, start + TILE_ROWS * np.int64(popcount(stretch)))
                low, high = 0, runs - 1
                while not awake[low] & stretch:
                    low += 1
                while not awake[high] & stretch:
                    high -= 1
                tile = top + start, stop - start, left + low, high + 1 - low
            if tile[1] > 0:
                _step_tile(source, target, scratch, layout, job, tile, after)
