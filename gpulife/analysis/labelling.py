"""Finding the clusters of cells in one plane of plain words, [rows, words]."""

import numpy as np

from gpulife.analysis.sparse import SIDE, shape_hash
from gpulife.jit import kernel

_ONE, _LAST = np.uint64(1), np.uint64(63)
# Slots in the table of shapes already seen. A shape that loses its slot is only listed twice.
_RECENT = 1 << 14


@kernel
def bridge(envelope: np.ndarray, fewest: int, links: np.ndarray) -> None:
    """`envelope` and each cell that has `fewest` (1 to 3) or more neighbours in it. Both have a blank rim."""
    for y in range(1, envelope.shape[0] - 1):
        for w in range(1, envelope.shape[1] - 1):
            one = two = three = np.uint64(0)
            for row in range(y - 1, y + 2):
                middle = envelope[row, w]
                left = middle << _ONE | envelope[row, w - 1] >> _LAST
                right = middle >> _ONE | envelope[row, w + 1] << _LAST
                for cells in (left, middle, right):
                    one, two, three = one | cells, two | one & cells, three | two & cells
            links[y, w] = envelope[y, w] | (one if fewest == 1 else two if fewest == 2 else three)


@kernel
def clusters(
    links: np.ndarray,
    cells: np.ndarray,
    seeds: np.ndarray,
    largest: int,
    fronts: np.ndarray,
    found: np.ndarray,
    keys: np.ndarray,
    starts: np.ndarray,
) -> tuple[int, int]:
    """Move the live cells of each connected piece of `links` that holds a seed out of `cells`, into lists.

    All three planes have a blank rim, and `links` is used up. A piece more than `largest` cells across stays
    where it is. Each other gets a row (left, top, shape) of `found`. The shape's cells, counted from that
    corner, are `keys[starts[shape]:starts[shape + 1]]`. Returns the numbers of rows and of shapes.
    """
    recent = np.zeros((_RECENT, 2), np.int64)
    rows = shapes = 0
    starts[0] = 0
    for row in range(links.shape[0]):
        for word in range(links.shape[1]):
            while links[row, word] & seeds[row, word]:
                column = 64 * word
                while not (links[row, word] & seeds[row, word]) >> np.uint64(column & 63) & _ONE:
                    column += 1
                links[row, word] ^= _ONE << np.uint64(column & 63)
                shape, count = keys[starts[shapes] :], 0
                left, right, top, bottom = column, column, row, row
                side, waiting = 0, 1
                fronts[0, 0] = row << 16 | column
                while waiting:
                    reached = 0
                    for i in range(waiting):
                        y, x = fronts[side, i] >> 16, fronts[side, i] & 0xFFFF
                        left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
                        if max(right - left, bottom - top) < largest:
                            shape[count] = fronts[side, i]
                            count += cells[y, x >> 6] >> np.uint64(x & 63) & _ONE != 0
                        for v in range(y - 1, y + 2):
                            for u in range(x - 1, x + 2):
                                at, place = (np.uint32(v), np.uint32(u >> 6)), np.uint64(u & 63)
                                fronts[1 - side, reached] = v << 16 | u
                                reached += links[at] >> place & _ONE != 0
                                links[at] &= ~(_ONE << place)
                    side, waiting = 1 - side, reached
                if max(right - left, bottom - top) >= largest:
                    continue

                for i in range(count):
                    y, x = shape[i] >> 16, shape[i] & 0xFFFF
                    cells[y, x >> 6] ^= _ONE << np.uint64(x & 63)
                    right, bottom = min(right, x), min(bottom, y)
                left, top = right, bottom  # those of the live cells alone
                for i in range(count):
                    shape[i] = ((shape[i] >> 16) - top) * SIDE + (shape[i] & 0xFFFF) - left
                name = shape_hash(shape, count)
                slot = name & _RECENT - 1
                if recent[slot, 0] != name:
                    recent[slot, 0], recent[slot, 1] = name, shapes
                    starts[shapes + 1] = starts[shapes] + count
                    shapes += 1
                found[rows, 0], found[rows, 1], found[rows, 2] = left, top, recent[slot, 1]
                rows += 1
    return rows, shapes
