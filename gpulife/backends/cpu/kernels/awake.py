"""Running a kernel that steps one generation on the awake tiles, and marking those that change.

kernels/skipping.cuh is the CUDA twin. The stepping kernels know nothing of bitmaps, so a run that skips
nothing does not wait for this to compile.
"""

from typing import Any, NamedTuple

import numpy as np

from gpulife.backends.cpu.kernels.cutting import Tile, tile_of
from gpulife.backends.cpu.kernels.storage import last_bundle_mask
from gpulife.backends.intrinsics import (
    VECTOR_WORDS,
    add_differences,
    address_of,
    copy_vector,
    pointer,
    popcount,
    prefetch,
)
from gpulife.backends.packed.tile_bitmaps import BAND_ROWS, TILE_ROWS
from gpulife.jit import helper, inlined

U32, U64 = np.uint32, np.uint64


@helper
def _bits(word: Any) -> Any:
    return np.int64(popcount(word))


@helper
def _trimmed(tile: Tile, awake: Any, stretch: Any, unit: int) -> Tile:
    """The part of a band's tile that covers a stretch of its awake rows, widened to whole units."""
    start = TILE_ROWS * _bits(~stretch & stretch - U64(1))
    stop = min(tile.rows, start + TILE_ROWS * _bits(stretch))
    low, high = 0, tile.bundles - 1
    while not awake[low] & stretch:
        low += 1
    while not awake[high] & stretch:
        high -= 1
    bundles = min(tile.bundles, ((high - low) // unit + 1) * unit)
    return Tile(tile.top + start, stop - start, tile.left + min(low, tile.bundles - bundles), bundles)


class _Words(NamedTuple):
    """Where a part's words lie in an array."""

    corner: int
    string_size: int
    plane_size: int


@helper
def _string(array: Any, words: _Words, plane: int, string: int) -> Any:
    return pointer(array, words.corner + plane * words.plane_size + string * words.string_size)


@helper
def _keep(source: Any, target: Any, stored: _Words, kept: Any, layout: Any, part: Tile) -> _Words:
    """Copy what the step will overwrite, and prefetch what it will read."""
    strings = part.rows * layout.phases
    copied = _Words(0, part.bundles, strings * part.bundles)
    for plane in range(layout.planes):
        for string in range(strings):
            offset = stored.corner + plane * stored.plane_size + string * stored.string_size
            prefetch(address_of(source, offset))
            prefetch(address_of(source, offset + part.bundles))
            for bundle in range(0, part.bundles, VECTOR_WORDS):
                copy_vector(_string(kept, copied, plane, string), pointer(target, offset), bundle)
    return copied


@helper
def _mark(
    new: Any, new_words: _Words, old: Any, old_words: _Words, layout: Any, part: Tile, total: Any, marks: Any
) -> None:
    """Mark the tiles in which the cells differ. `total` is scratch memory, for one string."""
    last = layout.bundles - 1 - part.left
    for top in range(0, part.rows, TILE_ROWS):
        tile = U64(1) << U64((part.top + top) % BAND_ROWS // TILE_ROWS)
        in_slice = (part.top + top) % layout.slice_rows
        for phase in range(layout.phases):
            for bundle in range(part.bundles):
                total[bundle] = 0
            for row in range(min(TILE_ROWS, part.rows - top)):
                is_margin = layout.height <= in_slice + row < layout.slice_rows
                string = (top + row) * layout.phases + phase
                for plane in range(0 if is_margin else layout.planes):
                    strings = _string(new, new_words, plane, string), _string(old, old_words, plane, string)
                    for bundle in range(0, part.bundles, VECTOR_WORDS):
                        add_differences(total, strings[0], strings[1], bundle)
            if last < part.bundles:
                total[last] &= last_bundle_mask(layout, phase)
            for bundle in range(min(part.bundles, last + 1)):
                marks[bundle] |= tile if total[bundle] else U64(0)


@inlined
def step_awake(
    step: Any, task: int, tasks: int, source: Any, target: Any, record: Any, jobs: Any, bitmaps: Any
) -> None:
    """The job's tiles are a band tall. Each stretch of awake rows in one becomes a job for `step`."""
    layout, job, parts, (awake, changed) = record[0], jobs[0], jobs.copy(), bitmaps
    kept = np.empty(BAND_ROWS * layout.planes * layout.phases * job.tile_bundles + VECTOR_WORDS, U32)
    differences = np.empty(job.tile_bundles + VECTOR_WORDS, U32)
    for number in range(task, job.tiles, tasks):
        tile = tile_of(job, number)
        band = tile.top // BAND_ROWS * layout.pitch
        own, pending = pointer(awake, band + tile.left), U64(0)
        for bundle in range(tile.bundles):
            pending |= own[bundle]
        while pending:
            stretch = pending & ~(pending + (pending & ~pending + U64(1)))
            pending ^= stretch
            part = _trimmed(tile, own, stretch, job.unit)
            if part.rows <= 0:
                break
            alone = parts[0]
            alone.top, alone.bottom, alone.tiles = part.top, part.top + part.rows, 1
            alone.left, alone.right = part.left, part.left + part.bundles
            stored = _Words(
                layout.origin + part.top * layout.row_size + part.left, layout.pitch, layout.plane_size
            )
            old_words = _keep(source, target, stored, kept, layout, part)
            # Given a literal 0 and 1, Numba would compile a second copy of the kernel.
            step(np.int64(0), np.int64(1), source, target, record, parts)
            marks = pointer(changed, band + part.left)
            _mark(target, stored, kept, old_words, layout, part, pointer(differences, 0), marks)
