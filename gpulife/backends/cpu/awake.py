"""Reading and marking maps of changes (backends/skipping.py) in Numba. kernels/skipping.cuh is the twin."""

from typing import Any, NamedTuple

import numpy as np

from gpulife.backends.cpu.intrinsics import pointer, popcount
from gpulife.backends.cpu.storage import last_run_mask
from gpulife.backends.skipping import BAND_ROWS, TILE_ROWS
from gpulife.backends.stepper import Changes
from gpulife.jit import helper, inlined

U32, U64 = np.uint32, np.uint64

UNTRACKED = Changes(*np.zeros((2, 0, 0), U64))


class Tile(NamedTuple):
    top: int
    rows: int
    left: int
    runs: int


@helper
def mark_changes(new: Any, old: Any, layout: Any, tile: Tile, row: int, phase: int, changed: Any) -> None:
    marks = pointer(changed, (1 + row // BAND_ROWS) * layout.pitch + 1 + tile.left)
    bit, last = U64(1) << U64(row % BAND_ROWS // TILE_ROWS), tile.runs - 1
    for run in range(last):
        marks[run] |= bit if new[run] != old[run] else U64(0)
    mask = last_run_mask(layout, phase) if tile.left + tile.runs == layout.runs else U32(0xFFFFFFFF)
    if (new[last] ^ old[last]) & mask:
        marks[last] |= bit


@helper
def _awake_rows(before: Any, layout: Any, band: int, run: int, spread: int) -> Any:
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


@helper
def _bits(word: Any) -> Any:
    return np.int64(popcount(word))


@helper
def _trimmed(tile: Tile, awake: Any, stretch: Any) -> Tile:
    """The part of a band's tile that covers one stretch of its awake rows."""
    start = TILE_ROWS * _bits(~stretch & stretch - U64(1))
    stop = min(tile.rows, start + TILE_ROWS * _bits(stretch))
    low, high = 0, tile.runs - 1
    while not awake[low] & stretch:
        low += 1
    while not awake[high] & stretch:
        high -= 1
    return Tile(tile.top + start, stop - start, tile.left + low, high + 1 - low)


@inlined
def awake_parts(layout: Any, job: Any, number: int, before: Any, reach: int) -> Any:
    """What to step of one of a job's tiles, as rows of (top, rows, left, runs).

    With no map that is all of it. With one, the tile is a band tall, and each awake stretch is a part.
    """
    strips = -(-layout.runs // job.tile_runs)
    top, left = job.top + number // strips * job.tile_rows, number % strips * job.tile_runs
    tile = Tile(top, min(job.tile_rows, job.bottom - top), left, min(job.tile_runs, layout.runs - left))
    parts, awake, count = np.empty((32, 4), np.int64), np.empty(tile.runs, U64), 0
    pending = U64(len(before) == 0)
    for run in range(tile.runs if len(before) else 0):
        awake[run] = _awake_rows(before, layout, top // BAND_ROWS, left + run, -(-reach // TILE_ROWS))
        pending |= awake[run]
    while pending:
        stretch = pending & ~(pending + (pending & ~pending + U64(1)))
        pending ^= stretch
        part = _trimmed(tile, awake, stretch) if len(before) else tile
        for field in range(4):
            parts[count, field] = part[field]
        count += part.rows > 0
    return parts[:count]
