"""The viewport's Numba kernels. kernels/viewport.cu has their CUDA twins.

They run on the calling thread alone: the backend's pool may be busy with a long step.
"""

from typing import Any

import numpy as np

from gpulife.backends.cpu.intrinsics import pointer, popcount
from gpulife.backends.cpu.storage import last_run_mask
from gpulife.jit import helper, kernel
from gpulife.render.raster import DISTANCE, OFFSET, ONE, SAMPLE, STRIP, VEIL, ZIGZAG

U32, I32 = np.uint32, np.int32


@helper
def _lower_states(
    words: Any, stride: int, planes: int, flip: Any, mask: Any, runs: int, work: Any, lowest: Any
) -> None:
    """Bring `lowest` down to the lowest live state under a mask. `work` has the live bits, and room after."""
    for i in range(runs):
        work[runs + i], work[2 * runs + i] = work[i] & mask, 0 if work[i] & mask else 255
    # From the highest plane down, keep the cells that have a 0 there, if any do.
    for plane in range(planes - 1, -1, -1):
        flipped, bit = U32(flip if plane == 0 else 0), U32(1 << plane)
        for i in range(runs):
            candidates = work[runs + i]
            clear = U32(candidates & ~(words[plane * stride + i] ^ flipped))
            work[runs + i] = clear if clear else candidates
            work[2 * runs + i] |= U32(0) if clear else bit
    for i in range(runs):
        lowest[i] = min(lowest[i], work[2 * runs + i])


@helper
def _summary(count: int, state: int, read: int, per_cell: float, tally: int) -> int:
    return int((255 * count + read - 0.5) * per_cell) << 8 | (state * (count != 0) + tally * count) & 255


@kernel
def sample(cells: Any, layouts: Any, queries: Any, masks: Any, out: Any) -> None:
    """Each block's mask is counted in every run of a row at once, which vectorises."""
    layout, query = layouts[0], queries[0]
    level, planes, tally, columns = query.level, query.planes, query.tally, query.columns
    fields, run_level = len(masks), 6 if layout.phases == 2 else 7
    left, right = query.left << level, min(layout.width, query.left + columns << level)
    first_run = left >> run_level
    runs = (right - 1 >> run_level) + 1 - first_run
    # Room for a string's live bits and `_lower_states`, and then for counts and states, each [fields, runs].
    work, places = np.empty((3 + 2 * fields) * runs, U32), np.empty(columns, U32)
    live, counts, lowest = pointer(work, 0), pointer(work, 3 * runs), pointer(work, (3 + fields) * runs)
    for column in range(columns):
        x = left + (column << level)
        places[column] = ((x & (1 << run_level) - 1) >> level) * runs + (x >> run_level) - first_run
    flip = U32(-query.background)
    for row in range(query.rows):
        top = (query.top + row << level) - layout.first_row
        rows = range(top, min(layout.height, top + (1 << level)), query.row_step)
        for i in range(fields * runs):
            counts[i], lowest[i] = 0, 255 if planes > 1 else 1
        for layer in range(query.slices):
            start = layout.origin + query.first_plane * layout.plane_size + first_run
            start += (query.first_slice + layer * query.slice_step) * layout.slice_size
            for y in rows:
                for phase in range(layout.phases):
                    words = pointer(cells, start + y * layout.row_size + phase * layout.pitch)
                    for i in range(runs):
                        live[i] = words[i] ^ flip
                    for plane in range(1, planes):
                        for i in range(runs):
                            live[i] |= words[plane * layout.plane_size + i]
                    if first_run + runs == layout.runs:
                        live[runs - 1] &= last_run_mask(layout, phase)
                    for field in range(fields):
                        mask = masks[field, phase]
                        if not mask:
                            continue
                        for i in range(runs):
                            counts[field * runs + i] += popcount(U32(live[i] & mask))
                        if planes > 1:
                            states = pointer(work, (3 + fields + field) * runs)
                            _lower_states(words, layout.plane_size, planes, flip, mask, runs, live, states)

        samples, read = pointer(out, row * columns), len(rows) * query.slices << level
        plain = columns - 1 if level <= run_level else 0
        for column in range(plain):
            place = places[U32(column)]
            samples[column] = _summary(counts[place], lowest[place], read, 1 / read, tally)
        for column in range(plain, columns):  # a block that spans several runs, or may be short
            first, count, state = np.int64(places[column]), 0, U32(255)
            width = min(1 << level, right - left - (column << level))
            for place in range(first, first + (width - 1 >> run_level) + 1):
                count, state = count + counts[place], min(state, lowest[place])
            read = len(rows) * query.slices * width
            samples[column] = _summary(count, state, read, 1 / read, tally)


@helper
def _mix(first: Any, second: Any, share: Any) -> Any:
    # Numba widens every result to 64 bits. The casts let LLVM keep four pixels in a vector.
    share, rest = U32(share), U32(ONE - share)
    red_blue = U32(U32(first & 0xFF00FF) * rest + U32(second & 0xFF00FF) * share)
    green = U32(U32(first & 0xFF00) * rest + U32(second & 0xFF00) * share)
    return U32(U32(red_blue & 0xFF00FF00 | green & 0xFF0000) >> 8 | 0xFF000000)


@helper
def _join(before: Any, after: Any, distance: Any, backdrop: int, lines: int, out: Any) -> None:
    """Pixels that lie at these distances past the boundaries between two colours."""
    for x in range(len(out)):
        out[x] = _mix(before[x], after[x], min(max(I32(distance[x] + ONE // 2), I32(0)), I32(ONE)))
    if lines:
        for x in range(len(out)):
            cover = max(I32(ONE - abs(I32(distance[x] - ONE // 2))), I32(0))
            out[x] = _mix(out[x], backdrop, U32(U32(cover) * U32(lines)) >> 8)


@kernel
def compose(
    samples: Any,
    palette: Any,
    columns: Any,
    column_strips: Any,
    rows: Any,
    row_strips: Any,
    backdrop: int,
    lines: int,
    out: Any,
) -> None:
    """Fill uint32 [height, width] pixels, from the tables of raster.py."""
    height, width = out.shape
    colours = np.empty(column_strips.shape[1], U32)
    before, after = np.empty(width, U32), np.empty(width, U32)
    distance = np.empty(width, I32)
    scanlines = np.empty((2, width), U32)  # those of an even and an odd strip
    column_samples, column_veils = column_strips[SAMPLE], column_strips[VEIL]
    ready = -1
    for y in range(height):
        upper = rows[STRIP, y]
        for strip in range(max(upper, ready + 1), upper + 2):
            row, veil, offset = row_strips[SAMPLE, strip], row_strips[VEIL, strip], row_strips[OFFSET, strip]
            sampled = samples[max(row, 0)]
            for x in range(len(colours)):
                column = column_samples[x]
                colours[x] = palette[sampled[U32(column)] if (row | column) >= 0 else 0]
            for x in range(len(colours)):
                colours[x] = _mix(colours[x], backdrop, max(veil, column_veils[x]))
            lefts = columns[STRIP, offset:]
            for x in range(width):
                before[x], after[x] = colours[U32(lefts[x])], colours[U32(lefts[x] + 1)]
            _join(before, after, columns[DISTANCE, offset:], backdrop, lines, scanlines[strip % 2])
        ready = upper + 1
        zigzag = columns[ZIGZAG, row_strips[OFFSET, upper] :]
        for x in range(width):
            distance[x] = rows[DISTANCE, y] + zigzag[x]
        _join(scanlines[upper % 2], scanlines[ready % 2], distance, backdrop, lines, out[y])
