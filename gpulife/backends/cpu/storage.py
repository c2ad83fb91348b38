"""Numba kernels that read and write a packed grid. kernels/storage.cu has their CUDA twins.

`record` is `Layout.record`, and rows count from the first that is held. Tasks are groups of rows.
"""

from typing import Any

import numpy as np
from numba.extending import overload, register_jitable

from gpulife.backends import hashing
from gpulife.backends.cpu.intrinsics import pointer, popcount
from gpulife.backends.hashing import ALL, ONE, draw_states, live_cells, position_key, word_hash
from gpulife.jit import helper, kernel

U32, U64 = np.uint32, np.uint64

for _function in (hashing.mix, position_key, word_hash, live_cells, draw_states):
    register_jitable(forceinline=True)(_function)


@overload(hashing.any_set, strict=False)
def _any_set(words: Any) -> Any:
    return lambda words: words != 0


@helper
def task_rows(task: int, tasks: int, rows: int) -> range:
    return range(task * rows // tasks, (task + 1) * rows // tasks)


@helper
def row_offset(layout: Any, plane: int, row: int) -> int:
    z = row // layout.height
    return (
        layout.origin
        + plane * layout.plane_size
        + z * layout.slice_size
        + (row - z * layout.height) * layout.row_size
    )


@helper
def last_run_mask(layout: Any, phase: int) -> Any:
    """The bits of a string's last word that are cells."""
    cells = layout.width - (layout.runs - 1) * 32 * layout.phases
    return U32((1 << (cells - phase + layout.phases - 1) // layout.phases) - 1)


@helper
def _swap(value: Any, mask: int, distance: int) -> Any:
    moved = (value ^ value >> U64(distance)) & U64(mask)
    return value ^ moved ^ moved << U64(distance)


@helper
def _interleave(halves: Any) -> Any:
    """The low half's bits to the even places, and the high half's to the odd."""
    halves = _swap(_swap(halves, 0x00000000FFFF0000, 16), 0x0000FF000000FF00, 8)
    return _swap(_swap(_swap(halves, 0x00F000F000F000F0, 4), 0x0C0C0C0C0C0C0C0C, 2), 0x2222222222222222, 1)


@helper
def _separate(word: Any) -> Any:
    word = _swap(_swap(_swap(word, 0x2222222222222222, 1), 0x0C0C0C0C0C0C0C0C, 2), 0x00F000F000F000F0, 4)
    return _swap(_swap(word, 0x0000FF000000FF00, 8), 0x00000000FFFF0000, 16)


@helper
def _interleave_four(quarters: Any) -> Any:
    quarters = _swap(_swap(quarters, 0x00000000FF00FF00, 24), 0x0000F0F00000F0F0, 12)
    return _swap(_swap(quarters, 0x00CC00CC00CC00CC, 6), 0x0A0A0A0A0A0A0A0A, 3)


@helper
def _separate_four(word: Any) -> Any:
    word = _swap(_swap(word, 0x0A0A0A0A0A0A0A0A, 3), 0x00CC00CC00CC00CC, 6)
    return _swap(_swap(word, 0x0000F0F00000F0F0, 12), 0x00000000FF00FF00, 24)


@helper
def load_row(cells: Any, layout: Any, plane: int, row: int, word: int, count: int, plain: Any) -> None:
    """Write `count` plain words of a row, from number `word`, through the pointer `plain`."""
    start, pitch = row_offset(layout, plane, row), layout.pitch
    if layout.phases == 2:
        strings = pointer(cells, start + word)
        for i in range(count):
            plain[i] = _interleave(U64(strings[i]) | U64(strings[pitch + i]) << U64(32))
    else:
        halves, pitch = pointer(cells.view(np.uint16), 2 * start + word), 2 * pitch
        for i in range(count):
            low = U64(halves[i]) | U64(halves[pitch + i]) << U64(16)
            high = U64(halves[2 * pitch + i]) | U64(halves[3 * pitch + i]) << U64(16)
            plain[i] = _interleave_four(low | high << U64(32))
    if 64 * (word + count) > layout.width:
        plain[count - 1] &= (ONE << U64(layout.width % 64)) - ONE


@helper
def store_row(cells: Any, layout: Any, plane: int, row: int, word: int, count: int, plain: Any) -> None:
    start, pitch = row_offset(layout, plane, row), layout.pitch
    if layout.phases == 2:
        strings = pointer(cells, start + word)
        for i in range(count):
            both = _separate(plain[i])
            strings[i], strings[pitch + i] = both, both >> U64(32)
    else:
        halves, pitch = pointer(cells.view(np.uint16), 2 * start + word), 2 * pitch
        for i in range(count):
            four = _separate_four(plain[i])
            halves[i], halves[pitch + i] = four, four >> U64(16)
            halves[2 * pitch + i], halves[3 * pitch + i] = four >> U64(32), four >> U64(48)


@kernel
def load_words(task: int, tasks: int, cells: Any, record: Any, top: int, word: int, block: Any) -> None:
    planes, rows, count = block.shape
    for row in task_rows(task, tasks, rows):
        for plane in range(planes):
            load_row(
                cells, record[0], plane, top + row, word, count, pointer(block, (plane * rows + row) * count)
            )


@kernel
def store_words(
    task: int, tasks: int, cells: Any, record: Any, first_plane: int, top: int, word: int, block: Any
) -> None:
    planes, rows, count = block.shape
    for row in task_rows(task, tasks, rows):
        for plane in range(planes):
            plain = pointer(block, (plane * rows + row) * count)
            store_row(cells, record[0], first_plane + plane, top + row, word, count, plain)


_STRETCH = 256  # plain words that are converted at a time


@kernel
def fill_soup(
    task: int, tasks: int, cells: Any, record: Any, seed: Any, threshold: Any, highest: int
) -> None:
    layout = record[0]
    words = (layout.width + 63) // 64
    plain, states = np.empty((layout.planes, _STRETCH), U64), np.empty(layout.planes, U64)
    for row in task_rows(task, tasks, layout.rows):
        for word in range(0, words, _STRETCH):
            count = min(_STRETCH, words - word)
            for i in range(count):
                key = position_key(seed, U64(layout.first_row + row), U64(word + i))
                plain[0, i] = live_cells(key, threshold)
                if layout.planes > 1:
                    draw_states(key, plain[0, i], highest, states)
                    for plane in range(layout.planes):
                        plain[plane, i] = states[plane]
            for plane in range(layout.planes):
                store_row(cells, layout, plane, row, word, count, pointer(plain, plane * _STRETCH))


@kernel
def digest(task: int, tasks: int, cells: Any, record: Any) -> Any:
    layout = record[0]
    words, plain, total = (layout.width + 63) // 64, np.empty(_STRETCH, U64), U64(0)
    for row in task_rows(task, tasks, layout.rows):
        for plane in range(layout.planes):
            for word in range(0, words, _STRETCH):
                count = min(_STRETCH, words - word)
                load_row(cells, layout, plane, row, word, count, pointer(plain, 0))
                for i in range(count):
                    term = word_hash(U64(plane), U64(layout.first_row + row), U64(word + i), plain[i])
                    total += term & (ALL * U64(plain[i] != 0))
    return total


@kernel
def count(task: int, tasks: int, cells: Any, other: Any, compares: bool, record: Any) -> int:
    """The cells that are not 0, or with `compares`, that differ from the other buffer's."""
    layout = record[0]
    merged, total, runs = np.empty(_STRETCH, U32), 0, layout.runs
    any_plane, keep = pointer(merged, 0), U32(0xFFFFFFFF if compares else 0)
    for row in task_rows(task, tasks, layout.rows):
        first = row_offset(layout, 0, row)
        for phase in range(layout.phases):
            for run in range(0, runs, _STRETCH):
                start, length = first + phase * layout.pitch + run, min(_STRETCH, runs - run)
                own, theirs = pointer(cells, start), pointer(other, start)
                for i in range(length):
                    any_plane[i] = own[i] ^ theirs[i] & keep
                for plane in range(1, layout.planes):
                    offset = plane * layout.plane_size
                    for i in range(length):
                        any_plane[i] |= own[offset + i] ^ theirs[offset + i] & keep
                if run + length == runs:
                    any_plane[length - 1] &= last_run_mask(layout, phase)
                found = U32(0)
                for i in range(length):
                    found = U32(found + popcount(any_plane[i]))
                total += int(found)
    return total
