"""Cutting a job into tiles, and those into the parts that a map (backends/maps.py) has awake, in Numba."""

from typing import Any, NamedTuple

import numpy as np

from gpulife.backends.cpu.intrinsics import (
    pointer,
    popcount,
)
from gpulife.backends.maps import BAND_ROWS, TILE_ROWS
from gpulife.backends.stepper import Changes
from gpulife.jit import helper, inlined

U64 = np.uint64

UNTRACKED = Changes(*np.zeros((2, 0), U64))


class Tile(NamedTuple):
    top: int
    rows: int
    left: int
    runs: int


@helper
def tile_of(job: Any, number: int, runs: int, narrowest: int) -> Tile:
    """One of a job's tiles. The last of a row takes runs from the one before, if it would be too narrow."""
    strips = -(-runs // job.tile_runs)
    top, strip = job.top + number // strips * job.tile_rows, number % strips
    left = min(strip * job.tile_runs, runs - narrowest)
    right = runs if strip + 1 == strips else min((strip + 1) * job.tile_runs, runs - narrowest)
    return Tile(top, min(job.tile_rows, job.bottom - top), left, right - left)


@helper
def _bits(word: Any) -> Any:
    return np.int64(popcount(word))


@helper
def _trimmed(tile: Tile, awake: Any, stretch: Any, unit: int) -> Tile:
    """The part of a band's tile that covers one stretch of its awake rows."""
    start = TILE_ROWS * _bits(~stretch & stretch - U64(1))
    stop = min(tile.rows, start + TILE_ROWS * _bits(stretch))
    low, high = 0, tile.runs - 1
    while not awake[low] & stretch:
        low += 1
    while not awake[high] & stretch:
        high -= 1
    runs = min(tile.runs, ((high - low) // unit + 1) * unit)
    return Tile(tile.top + start, stop - start, tile.left + min(low, tile.runs - runs), runs)


@inlined
def awake_parts(layout: Any, tile: Tile, awake: Any, unit: int) -> Any:
    """What to step of a tile, as rows of (top, rows, left, runs).

    With no map that is all of it. With one, the tile is a band tall, and each awake stretch is a part,
    widened within the tile to a multiple of `unit` runs.
    """
    parts, count = np.empty((32, 4), np.int64), 0
    own, pending = pointer(awake, tile.top // BAND_ROWS * layout.pitch + tile.left), U64(len(awake) == 0)
    for run in range(tile.runs if len(awake) else 0):
        pending |= own[run]
    while pending:
        stretch = pending & ~(pending + (pending & ~pending + U64(1)))
        pending ^= stretch
        part = _trimmed(tile, own, stretch, unit) if len(awake) else tile
        for field in range(4):
            parts[count, field] = part[field]
        count += part.rows > 0
    return parts[:count]
