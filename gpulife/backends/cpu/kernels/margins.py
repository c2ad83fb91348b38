"""Filling the margins by the plans of packed/margins.py. kernels/margins.cu is the CUDA twin."""

from typing import Any

import numpy as np

from gpulife.backends.cpu.kernels.storage import row_offset, task_rows
from gpulife.backends.intrinsics import pointer
from gpulife.backends.packed.margins import BACKGROUND
from gpulife.backends.packed.tile_bitmaps import BAND_ROWS
from gpulife.jit import helper, kernel


@helper
def _copy_pieces(
    cells: Any, pieces: Any, target: int, source: int, rows: int, stride: int, fill: int
) -> None:
    for piece in range(len(pieces)):
        rotation, mask = pieces[piece, 2], pieces[piece, 3]
        into = pointer(cells, target + pieces[piece, 0])
        if source < 0 or pieces[piece, 1] == BACKGROUND:
            for row in range(rows):
                into[row * stride] = into[row * stride] & ~mask | fill & mask
        else:
            origin = pointer(cells, source + pieces[piece, 1])
            for row in range(rows):
                word = np.int64(origin[row * stride])
                rotated = word << rotation | word >> 32 - rotation
                into[row * stride] = into[row * stride] & ~mask | rotated & mask


@helper
def _wrap_sides(cells: Any, layout: Any, pieces: Any, row: int, stop: int, background: int) -> None:
    while row < stop:
        count = min(32, stop - row, layout.height - row % layout.height)
        for plane in range(len(cells) // layout.plane_size):
            offset, fill = row_offset(layout, plane, row), -background if plane == 0 else 0
            _copy_pieces(cells, pieces, offset, offset, count, layout.row_size, fill)
        row += count


@helper
def _wrap_ends(cells: Any, layout: Any, pieces: Any, margin_rows: Any, share: range, background: int) -> None:
    for plane in range(len(cells) // layout.plane_size):
        start, fill = plane * layout.plane_size, -background if plane == 0 else 0
        for index in share:
            target, source = start + margin_rows[index, 0], start + margin_rows[index, 1]
            for string in range(0, layout.row_size, layout.pitch):
                into, origin = pointer(cells, target + string), pointer(cells, source + string)
                for bundle in range(layout.bundles):
                    into[bundle] = fill if source < 0 else origin[bundle]
            _copy_pieces(cells, pieces, target, source, np.int64(1), layout.row_size, fill)


@kernel
def wrap(
    task: int, tasks: int, cells: Any, record: Any, pieces: Any, margin_rows: Any, background: int
) -> None:
    layout = record[0]
    rows = task_rows(task, tasks, layout.rows)
    _wrap_sides(cells, layout, pieces, rows.start, rows.stop, background)
    _wrap_ends(cells, layout, pieces, margin_rows, task_rows(task, tasks, len(margin_rows)), background)


@kernel
def wrap_near_awake(
    task: int, tasks: int, cells: Any, record: Any, pieces: Any, margin_rows: Any, background: int, awake: Any
) -> None:
    """The same, but for sides that no narrow tile of `awake`, [bands, columns], can see in a pass."""
    layout, last_but_one = record[0], max(0, awake.shape[1] - 2)  # the last column may be a cell wide
    for band in task_rows(task, tasks, len(awake)):
        near = np.uint64(0)
        for other in range(max(0, band - 1), min(band + 2, len(awake))):
            near |= awake[other, 0] | awake[other, last_but_one] | awake[other, -1]
        if near:
            _wrap_sides(
                cells, layout, pieces, band * BAND_ROWS, min((band + 1) * BAND_ROWS, layout.rows), background
            )
    _wrap_ends(cells, layout, pieces, margin_rows, task_rows(task, tasks, len(margin_rows)), background)


@kernel
def gather(
    task: int, tasks: int, cells: Any, record: Any, words: Any, starts: Any, copies: Any, background: int
) -> None:
    plane_size = record[0].plane_size
    for plane in range(len(cells) // plane_size):
        buffer, fill = pointer(cells, plane * plane_size), background if plane == 0 else 0
        for index in task_rows(task, tasks, len(words)):
            word = np.int64(buffer[words[index]])
            for copy in range(starts[index], starts[index + 1]):
                source, bit = copies[copy] >> 5, copies[copy] & 31
                cell = fill if source < 0 else buffer[source >> 5] >> (source & 31) & 1
                word = word & ~(1 << bit) | cell << bit
            buffer[words[index]] = word
