"""Numba kernels that read and write a packed grid. kernels/storage.cu has their CUDA twins.

`record` is `Layout.record`, and rows count from the first that is held. Tasks are groups of rows.
The helpers that draw, hash and count a stretch of words serve batches too.
"""

from typing import Any

import numpy as np
from numba.extending import overload

from gpulife.backends import hashing
from gpulife.backends.hashing import ALL, ONE, draw_states, live_cells, position_key, word_hash
from gpulife.backends.intrinsics import interleaved, on_stack, pointer, popcount, recast, separated
from gpulife.jit import also_helpers, helper, kernel

U16, U32, U64 = np.uint16, np.uint32, np.uint64

also_helpers(hashing.mix, position_key, word_hash, live_cells, draw_states)


@overload(hashing.any_set, strict=False, inline="always")
def _any_set(words: Any) -> Any:
    return lambda words: words != 0


@helper
def task_rows(task: int, tasks: int, rows: int) -> range:
    return range(task * rows // tasks, (task + 1) * rows // tasks)


@helper
def row_offset(layout: Any, plane: int, row: int) -> int:
    z = row // layout.height if row >= layout.height else 0  # most grids are flat, and division is slow
    return (
        layout.origin
        + plane * layout.plane_size
        + z * layout.slice_size
        + (row - z * layout.height) * layout.row_size
    )


@helper
def last_bundle_mask(layout: Any, phase: int) -> Any:
    """The bits of a string's last word that are cells."""
    cells = layout.width - (layout.bundles - 1) * 32 * layout.phases
    return U32((1 << (cells - phase + layout.phases - 1) // layout.phases) - 1)


@helper
def load_row(cells: Any, layout: Any, plane: int, row: int, word: int, count: int, plain: Any) -> None:
    """Write `count` plain words of a row, from number `word`, through the pointer `plain`."""
    start, pitch = pointer(cells, row_offset(layout, plane, row)), layout.pitch
    if layout.phases == 2:
        halves = recast(plain, U32(0))
        for i in range(count):
            halves[2 * i], halves[2 * i + 1] = interleaved((start[word + i], start[word + i + pitch]))
    else:
        strings, quarters = recast(start, U16(0)), recast(plain, U16(0))
        for i in range(count):
            at = word + i
            four = strings[at], strings[at + 2 * pitch], strings[at + 4 * pitch], strings[at + 6 * pitch]
            quarters[4 * i], quarters[4 * i + 1], quarters[4 * i + 2], quarters[4 * i + 3] = interleaved(four)
    if 64 * (word + count) > layout.width:
        plain[count - 1] &= (ONE << U64(layout.width % 64)) - ONE


@helper
def store_row(cells: Any, layout: Any, plane: int, row: int, word: int, count: int, plain: Any) -> None:
    start, pitch = pointer(cells, row_offset(layout, plane, row)), layout.pitch
    if layout.phases == 2:
        halves = recast(plain, U32(0))
        for i in range(count):
            start[word + i], start[word + i + pitch] = separated((halves[2 * i], halves[2 * i + 1]))
    else:
        strings, quarters = recast(start, U16(0)), recast(plain, U16(0))
        for i in range(count):
            at = word + i
            four = separated((quarters[4 * i], quarters[4 * i + 1], quarters[4 * i + 2], quarters[4 * i + 3]))
            strings[at], strings[at + 2 * pitch], strings[at + 4 * pitch], strings[at + 6 * pitch] = four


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
    task: int, tasks: int, cells: Any, record: Any, top: int, word: int, block: Any, first_plane: int
) -> None:
    planes, rows, count = block.shape
    for row in task_rows(task, tasks, rows):
        for plane in range(planes):
            plain = pointer(block, (plane * rows + row) * count)
            store_row(cells, record[0], first_plane + plane, top + row, word, count, plain)


_STRETCH = 256  # words that are converted or counted at a time


@helper
def draw_soup(soup: tuple[Any, Any, int], row: int, word: int, states: Any, plain: Any, apart: int) -> None:
    """Write one plain word of a soup, which is a seed, a threshold and the highest state.

    Its planes go `apart` words from each other, and `states` is scratch memory for them.
    """
    key = position_key(soup[0], U64(row), U64(word))
    plain[0] = live_cells(key, soup[1])
    if len(states) > 1:
        draw_states(key, plain[0], soup[2], states)
        for plane in range(len(states)):
            plain[plane * apart] = states[plane]


@helper
def digest_term(plane: int, row: int, word: int, cells: Any) -> Any:
    return word_hash(U64(plane), U64(row), U64(word), cells) & (ALL * U64(cells != 0))


@helper
def count_cells(
    own: Any, other: Any, compares: bool, mask: Any, length: int, planes: int, apart: int, merged: Any
) -> int:
    """The cells under a mask of uint32 that are not 0, or with `compares`, that differ from the other's.

    Planes are `apart` words from each other. `merged` is scratch memory as long as the mask, at first all 0.
    """
    keep, found = U32(0xFFFFFFFF if compares else 0), U32(0)
    if planes == 1 and not compares:
        for i in range(length):
            found = U32(found + popcount(U32(own[i] & mask[i])))
        return int(found)
    for plane in range(1, planes):
        offset, earlier = plane * apart, U32(0xFFFFFFFF if plane > 1 else 0)
        for i in range(length):
            merged[i] = merged[i] & earlier | own[offset + i] ^ other[offset + i] & keep
    for i in range(length):
        found = U32(found + popcount(U32((own[i] ^ other[i] & keep | merged[i]) & mask[i])))
    return int(found)


@kernel
def fill_soup(task: int, tasks: int, cells: Any, record: Any, soup: tuple[Any, Any, int]) -> None:
    layout = record[0]
    words = (layout.width + 63) // 64
    plain, states = on_stack(layout.planes * _STRETCH, ONE), on_stack(layout.planes, ONE)
    first_row = layout.first_row
    for row in task_rows(task, tasks, layout.rows):
        for word in range(0, words, _STRETCH):
            count = min(_STRETCH, words - word)
            for i in range(count):
                draw_soup(soup, first_row + row, word + i, states, pointer(plain, i), _STRETCH)
            for plane in range(layout.planes):
                store_row(cells, layout, plane, row, word, count, pointer(plain, plane * _STRETCH))


@kernel
def digest(task: int, tasks: int, cells: Any, record: Any) -> Any:
    layout = record[0]
    words, plain, total = (layout.width + 63) // 64, on_stack(_STRETCH, ONE), U64(0)
    for row in task_rows(task, tasks, layout.rows):
        for plane in range(layout.planes):
            for word in range(0, words, _STRETCH):
                count = min(_STRETCH, words - word)
                load_row(cells, layout, plane, row, word, count, pointer(plain, 0))
                for i in range(count):
                    total += digest_term(plane, layout.first_row + row, word + i, plain[i])
    return total


@kernel
def count(task: int, tasks: int, cells: Any, other: Any, compares: bool, record: Any, row_mask: Any) -> int:
    layout, merged, total = record[0], on_stack(_STRETCH, U32(0)), 0
    for i in range(_STRETCH):
        merged[i] = 0
    planes, apart = layout.planes, layout.plane_size
    for row in task_rows(task, tasks, layout.rows):
        first = row_offset(layout, np.int64(0), row)
        for word in range(0, len(row_mask), _STRETCH):
            own, theirs = pointer(cells, first + word), pointer(other, first + word)
            mask, length = pointer(row_mask, word), min(_STRETCH, len(row_mask) - word)
            total += count_cells(own, theirs, compares, mask, length, planes, apart, merged)
    return total
