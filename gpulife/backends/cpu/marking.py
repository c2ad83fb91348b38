"""Finding the tiles that a pass changed, and marking them in a map (backends/maps.py), in Numba."""

from typing import Any

import numpy as np

from gpulife.backends.cpu.awake import Tile
from gpulife.backends.cpu.intrinsics import (
    VECTOR_WORDS,
    add_differences,
    address_of,
    copy_vector,
    pointer,
    prefetch,
)
from gpulife.backends.cpu.storage import last_run_mask
from gpulife.backends.maps import BAND_ROWS, TILE_ROWS
from gpulife.jit import helper, inlined

U32, U64 = np.uint32, np.uint64


@inlined
def no_differences(layout: Any, job: Any) -> Any:
    """Room for the bits that differ in each phase of one row of tiles."""
    return np.zeros((layout.phases, job.tile_runs + VECTOR_WORDS), U32)


@helper
def compare(new: Any, old: Any, runs: int, phase: int, differences: Any) -> None:
    total = pointer(differences, phase * differences.shape[1])
    for run in range(0, runs, VECTOR_WORDS):
        add_differences(total, new, old, run)


@helper
def mark_row(differences: Any, layout: Any, tile: Tile, row: int, changed: Any) -> None:
    """After each row is compared. The last of a row of tiles moves the differences into the map."""
    if (row + 1) % TILE_ROWS and row + 1 < tile.top + tile.rows:
        return
    marks = pointer(changed, row // BAND_ROWS * layout.pitch + tile.left)
    bit, last = U64(1) << U64(row % BAND_ROWS // TILE_ROWS), layout.runs - 1 - tile.left
    for phase in range(layout.phases):
        total = pointer(differences, phase * differences.shape[1])
        if last < tile.runs:
            total[last] &= last_run_mask(layout, phase)
        for run in range(min(tile.runs, last + 1)):
            if total[run]:  # a row that a program strides over may lie in another thread's band
                marks[run] |= bit
        for run in range(tile.runs + VECTOR_WORDS):
            total[run] = 0


@inlined
def room_to_keep(layout: Any, job: Any, rows: int) -> Any:
    return np.empty(rows * layout.planes * layout.phases * job.tile_runs + VECTOR_WORDS, U32)


@helper
def keep_tile(source: Any, target: Any, layout: Any, tile: Tile, kept: Any) -> None:
    """Copy what a sweep will overwrite, and call for what it will read."""
    corner, strings = layout.origin + tile.top * layout.row_size + tile.left, tile.rows * layout.phases
    for plane in range(layout.planes):
        for string in range(strings):
            offset = corner + plane * layout.plane_size + string * layout.pitch
            prefetch(address_of(source, offset))
            prefetch(address_of(source, offset + tile.runs))
            copy, old = pointer(kept, (plane * strings + string) * tile.runs), pointer(target, offset)
            for run in range(0, tile.runs, VECTOR_WORDS):
                copy_vector(copy, old, run)


@helper
def mark_tile(target: Any, layout: Any, tile: Tile, kept: Any, differences: Any, changed: Any) -> None:
    """Mark where the cells differ from what `keep_tile` copied."""
    corner, strings = layout.origin + tile.top * layout.row_size + tile.left, tile.rows * layout.phases
    for row in range(tile.rows):
        for plane in range(layout.planes if (tile.top + row) % layout.slice_rows < layout.height else 0):
            for phase in range(layout.phases):
                string = row * layout.phases + phase
                new = pointer(target, corner + plane * layout.plane_size + string * layout.pitch)
                old = pointer(kept, (plane * strings + string) * tile.runs)
                compare(new, old, tile.runs, phase, differences)
        mark_row(differences, layout, tile, tile.top + row, changed)
