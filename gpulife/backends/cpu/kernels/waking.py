"""Finding the awake tiles (packed/tile_bitmaps.py). kernels/waking.cu has what CUDA needs of this."""

from typing import Any

import numpy as np

from gpulife.backends.cpu.kernels.storage import task_rows
from gpulife.backends.hashing import ALL, ONE
from gpulife.backends.intrinsics import pointer
from gpulife.backends.packed.stepper import NARROW_TILE
from gpulife.backends.packed.tile_bitmaps import BAND_ROWS, TILE_ROWS
from gpulife.jit import kernel

U64 = np.uint64


@kernel
def cross_seams(changed: Any, links: Any) -> None:
    for link in range(len(links)):
        source, rotation = ALL if links[link, 1] < 0 else changed[links[link, 1]], links[link, 2]
        rotated = source << U64(rotation) | source >> U64(-rotation & 63)
        changed[links[link, 0]] |= rotated & U64(links[link, 3])


@kernel
def spread_marks(task: int, tasks: int, changed: Any, awake: Any, record: Any, offsets: Any) -> None:
    spread = record[0]
    columns, sideways = spread.columns, spread.sideways
    nearby = np.empty(columns + 2 * sideways, U64)
    for band in task_rows(task, tasks, spread.bands):
        entry = spread.origin + band * spread.pitch
        marks, leftmost = pointer(awake, entry), pointer(changed, entry - sideways)
        for column in range(columns):
            marks[column] = 0
        for column in range(len(nearby)):
            nearby[column] = 0
        for number, offset in enumerate(offsets):
            if number == 0 or offset >> 6 != offsets[number - 1] >> 6:
                upper = pointer(leftmost, (offset >> 6) * spread.pitch)
                for column in range(len(nearby)):
                    nearby[column] |= upper[column] | upper[column + spread.pitch]
        anywhere = U64(0)
        for column in range(len(nearby)):
            anywhere |= nearby[column]
        for column in range(len(nearby) if anywhere else 0):
            if nearby[column]:
                woken = U64(0)
                for offset in offsets:
                    upper, bits = pointer(leftmost, (offset >> 6) * spread.pitch + column), U64(offset & 63)
                    woken |= upper[0] >> bits | upper[spread.pitch] << ONE << U64(63) - bits
                for beside in range(max(0, column - 2 * sideways), min(columns, column + 1)):
                    marks[beside] |= woken


@kernel
def mark_occupied(task: int, tasks: int, cells: Any, spare: Any, record: Any, marks: Any) -> None:
    """Mark the narrow tiles of a 2D grid that are not all 0 in both buffers."""
    layout = record[0]
    tile_bits = NARROW_TILE // layout.phases
    per_bundle = 32 // tile_bits
    bands = task_rows(task, tasks, -(-layout.height // BAND_ROWS))
    found = np.empty(layout.bundles, np.uint32)
    for top in range(bands.start * BAND_ROWS, min(bands.stop * BAND_ROWS, layout.height), TILE_ROWS):
        for bundle in range(len(found)):
            found[bundle] = 0
        for plane in range(layout.planes):
            for string in range(min(TILE_ROWS, layout.height - top) * layout.phases):
                offset = (
                    layout.origin + plane * layout.plane_size + top * layout.row_size + string * layout.pitch
                )
                own, other = pointer(cells, offset), pointer(spare, offset)
                for bundle in range(len(found)):
                    found[bundle] |= own[bundle] | other[bundle]
        band, bit = pointer(marks, top // BAND_ROWS * layout.pitch * per_bundle), top % BAND_ROWS // TILE_ROWS
        for bundle in range(len(found)):
            for column in range(per_bundle if found[bundle] else 0):
                is_occupied = found[bundle] >> column * tile_bits & (1 << tile_bits) - 1 != 0
                band[bundle * per_bundle + column] |= U64(is_occupied) << U64(bit)
