"""Numba kernels that drive a rule's compiled `sweep` (circuit/emit/stencil_llvm.py) over a grid.

A fused pass copies a tile, with a bundle to each side and `depth` rows above and below, into scratch memory,
steps it there between two buffers, and copies back what is still right. It works down the tile a few
rows at a time, taking those through every generation, each one row behind the last, while they are in the
first-level cache. A row of scratch memory has every phase of every plane, `scratch_pitch` words apart.
"""

from typing import Any, NamedTuple

import numpy as np

from gpulife.backends.cpu.kernels.awake import step_awake
from gpulife.backends.cpu.kernels.cutting import Cut, Tile, tile_of
from gpulife.backends.cpu.kernels.storage import last_bundle_mask
from gpulife.backends.intrinsics import address_of, call, pointer, prefetch
from gpulife.backends.packed.layout import record_type
from gpulife.jit import helper, kernel

U32 = np.uint32

JOB = record_type(
    *Cut._fields,
    *("sweep", "lanes", "planes", "scratch_pitch", "scratch_rows", "chunk_rows"),
    "ring",  # whether a whole row is whole bundles, joined end to end
    *("dead_edge_height", "background", "next_background"),  # Stepper.edges
)

_LINE = 16  # uint32 in a cache line, and in the widest vector


@kernel
def step_once(task: int, tasks: int, source: Any, target: Any, record: Any, jobs: Any) -> None:
    layout, job = record[0], jobs[0]
    strides = 4 * layout.pitch, 4 * layout.row_size, 4 * layout.plane_size, 4 * layout.slice_size, 4
    pairs, bundles = (job.bottom - job.top + 1) // 2, job.right - job.left
    first, last = task * pairs // tasks, (task + 1) * pairs // tasks
    for pair in range(first, last, job.chunk_rows // 2):
        start = layout.origin + (job.top + 2 * pair) * layout.row_size + job.left
        count = min(job.chunk_rows // 2, last - pair)
        call(job.sweep, (address_of(source, start), address_of(target, start), count, bundles, *strides))


@helper
def _clear_outside(buffer: Any, layout: Any, job: Any, tile: Tile, rows: range, background: int) -> None:
    """Undo births beyond the edges of a plane, in some rows of a scratch buffer."""
    last, bundles = layout.bundles - tile.left, tile.bundles + 2
    for string in range(layout.planes * layout.phases):
        fill = U32(-background if string < layout.phases else 0)
        mask = last_bundle_mask(layout, string % layout.phases)
        for row in rows:
            start = (row * job.planes * layout.phases + string) * job.scratch_pitch
            if not 0 <= layout.first_row + tile.top - job.depth + row < job.dead_edge_height:
                for bundle in range(bundles):
                    buffer[start + bundle] = fill
            if tile.left == 0:
                buffer[start] = fill
            if last < bundles:
                buffer[start + last] = buffer[start + last] & mask | fill & ~mask
            if last + 1 < bundles:
                buffer[start + last + 1] = fill


@helper
def _join_ends(buffer: Any, phases: int, job: Any, bundles: int, rows: range) -> None:
    """Put beside each end of a ring's rows the one word that is read from beyond it."""
    pitch = job.scratch_pitch
    for row in range(rows.start * job.planes, rows.stop * job.planes):
        first_phase, last_phase = row * phases * pitch, ((row + 1) * phases - 1) * pitch
        buffer[first_phase + bundles + 1] = buffer[first_phase + 1]
        buffer[last_phase] = buffer[last_phase + bundles]


class _Frame(NamedTuple):
    """A tile with the rows and bundles around it."""

    corner: int  # its offset in a plane of the grid
    rows: int
    bundles: int
    row_size: int  # in scratch memory


@helper
def _copy_rows(grid: Any, buffer: Any, layout: Any, job: Any, frame: _Frame, rows: range, back: bool) -> None:
    """Copy rows of the frame into a scratch buffer, or `back` to the grid without the outer bundles."""
    for plane in range(job.planes):
        for row in rows:
            for phase in range(layout.phases):
                stored = (
                    frame.corner + plane * layout.plane_size + (row * layout.phases + phase) * layout.pitch
                )
                kept = row * frame.row_size + (plane * layout.phases + phase) * job.scratch_pitch
                cells, copy = pointer(grid, stored + back), pointer(buffer, kept + back)
                source, target = (copy, cells) if back else (cells, copy)
                for bundle in range(frame.bundles - 2 * back):
                    target[bundle] = source[bundle]


@helper
def _prefetch_strings(source: Any, target: Any, layout: Any, job: Any, frame: _Frame, strings: range) -> None:
    """Ask memory for strings that will soon be copied in, and for those that will be written back by then."""
    behind = (job.depth + job.chunk_rows) * layout.row_size
    for string in strings:
        for plane in range(job.planes):
            offset = frame.corner + plane * layout.plane_size + string * layout.pitch
            for bundle in range(0, frame.bundles - 1 + _LINE, _LINE):
                prefetch(address_of(source, offset + bundle))
                prefetch(address_of(target, offset + bundle - behind))


@helper
def _touches_dead_edge(layout: Any, job: Any, tile: Tile) -> bool:
    at_side = tile.left == 0 or tile.left + tile.bundles + 1 >= layout.bundles
    is_clear = job.depth <= layout.first_row + tile.top <= job.dead_edge_height - tile.rows - job.depth
    return job.dead_edge_height > 0 and (at_side or not is_clear)


@helper
def _step_tile(source: Any, target: Any, scratch: Any, layout: Any, job: Any, tile: Tile) -> None:
    depth, phases = job.depth, layout.phases
    corner = layout.origin + (tile.top - depth) * layout.row_size + tile.left - 1
    row_size = job.planes * phases * job.scratch_pitch
    frame = _Frame(corner, tile.rows + tile.rows % 2 + 2 * depth, tile.bundles + 2, row_size)
    # A ring does not step the bundles at its sides, because copying two words a row joins its ends.
    is_ring, at_edge = job.ring and tile.bundles == layout.bundles, _touches_dead_edge(layout, job, tile)
    skipped, stepped = (
        np.int64(is_ring),
        tile.bundles if is_ring else -(-frame.bundles // job.lanes) * job.lanes,
    )
    # The buffers of even and odd generations. Their first stepped words start a cache line, and lie half a
    # page apart, so that a row and its next generation do not compete for the same cache sets.
    even = pointer(scratch, _LINE + -(address_of(scratch, 0) // 4) % _LINE - skipped)
    odd = pointer(even, (job.scratch_rows * row_size + 1023) // 1024 * 1024 + 512)
    first_held = 0  # the row at the top of scratch memory. The pointers are to where row 0 would be.

    for chunk in range(0, frame.rows, job.chunk_rows):
        end = min(frame.rows, chunk + job.chunk_rows)
        if end - first_held > job.scratch_rows:
            # The rows still needed move to the top, so that scratch memory stays in the second-level cache.
            top, first_held = first_held * row_size, chunk - depth - 1
            done = first_held * row_size - top
            for buffer in even, odd:
                for word in range(top, top + (depth + 1) * row_size):
                    buffer[word] = buffer[word + done]
            even, odd = pointer(even, -done), pointer(odd, -done)
        _copy_rows(source, even, layout, job, frame, range(chunk, end), back=False)
        # Each generation asks for a share of the next chunk, which then arrives from memory at no cost.
        ahead, share = end * phases, -(-job.chunk_rows * phases // depth)
        for age in range(1, depth + 1):
            _prefetch_strings(
                source, target, layout, job, frame, range(ahead, min(ahead + share, frame.rows * phases))
            )
            ahead += share
            rows, (read, written) = (
                range(max(age, chunk - age), end - age),
                (even, odd) if age % 2 else (odd, even),
            )
            if rows.start < rows.stop:
                offset = rows.start * row_size + skipped
                call(
                    job.sweep,
                    (address_of(read, offset), address_of(written, offset), len(rows) // 2, stepped),
                )
                if is_ring:
                    _join_ends(written, phases, job, tile.bundles, rows)
                if at_edge:
                    _clear_outside(
                        written, layout, job, tile, rows, job.next_background if age % 2 else job.background
                    )
        finished = range(max(depth, chunk - depth), min(depth + tile.rows, end - depth))
        _copy_rows(target, odd if depth % 2 else even, layout, job, frame, finished, back=True)


@kernel
def step_fused(task: int, tasks: int, source: Any, target: Any, record: Any, jobs: Any) -> None:
    layout, job = record[0], jobs[0]
    buffer_size = job.scratch_rows * job.planes * layout.phases * job.scratch_pitch
    scratch = np.empty(2 * buffer_size + 2048, U32)
    for number in range(task, job.tiles, tasks):
        _step_tile(source, target, scratch, layout, job, tile_of(job, number))


@kernel
def step_once_awake(
    task: int, tasks: int, source: Any, target: Any, record: Any, jobs: Any, bitmaps: Any
) -> None:
    step_awake(step_once, task, tasks, source, target, record, jobs, bitmaps)
