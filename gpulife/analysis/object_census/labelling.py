"""Finding the clusters of cells in one plane of plain words, [rows, words]."""

import numpy as np

from gpulife.analysis.object_census.sparse import AREA, SIDE, ZERO, shape_hash
from gpulife.backends.intrinsics import leading_zeros, pointer, trailing_zeros
from gpulife.jit import helper, kernel

_NONE, _ONE, _LAST = np.uint64(0), np.uint64(1), np.uint64(63)


@helper
def _with_row(
    row: np.ndarray, at: int, one: np.uint64, two: np.uint64, three: np.uint64
) -> tuple[np.uint64, ...]:
    """The cells with at least one, two and three neighbours, after counting those around word `at + 1`."""
    middle = row[at + 1]
    left, right = middle << _ONE | row[at] >> _LAST, middle >> _ONE | row[at + 2] << _LAST
    some, most = left | middle | right, left & middle | right & (left | middle)
    return one | some, two | most | one & some, three | left & middle & right | one & most | two & some


@kernel
def bridge(envelope: np.ndarray, fewest: int, links: np.ndarray) -> None:
    """`envelope` and each cell that has `fewest` (1 to 3) or more neighbours in it. Both have a blank rim."""
    pitch = envelope.shape[1]
    count = envelope.size - 2 * pitch - 2
    # One loop over the whole plane, which the compiler turns into vectors however short the rows are.
    above, level, below = pointer(envelope, 0), pointer(envelope, pitch), pointer(envelope, 2 * pitch)
    target = pointer(links, pitch + 1)
    for at in range(count):
        one, two, three = _with_row(above, at, _NONE, _NONE, _NONE)
        one, two, three = _with_row(level, at, one, two, three)
        one, two, three = _with_row(below, at, one, two, three)
        target[at] = level[at + 1] | (one if fewest == 1 else two if fewest == 2 else three)
    for y in range(links.shape[0]):
        links[y, 0] = links[y, pitch - 1] = 0


@helper
def _runs_through(bits: np.uint64, word: np.uint64) -> np.uint64:
    """The whole runs of ones in a word that hold any of these of its bits."""
    upward = word & ~(word + bits)
    for distance in (1, 2, 4, 8, 16, 32):
        bits |= word & bits >> np.uint64(distance)
        word &= word >> np.uint64(distance)
    return bits | upward


@helper
def _flood(links: np.ndarray, pitch: int, start: int, bit: np.uint64, piece: np.ndarray) -> int:
    """Move all that is connected to one bit out of `links`, into rows (word, bits) of `piece`. How many?"""
    bits = _runs_through(bit, links[start])
    links[start] ^= bits
    piece[0, 0], piece[0, 1] = start, bits
    done, length = 0, 1
    while done < length:
        word, bits = np.int64(piece[done, 0]), piece[done, 1]
        done += 1
        for dx, near in ((0, bits | bits << _ONE | bits >> _ONE), (-1, bits << _LAST), (1, bits >> _LAST)):
            for dy in range(-1, 2 if near else -1):
                at = np.uint64(word + dy * pitch + dx)
                if near & links[at]:
                    reached = _runs_through(near & links[at], links[at])
                    links[at] ^= reached
                    piece[length, 0], piece[length, 1] = at, reached
                    length += 1
    return length


@helper
def _box(piece: np.ndarray, length: int, pitch: int) -> tuple[int, int, int, int]:
    """The first and last column, and the first and last row."""
    left, right, first, last = ZERO + 64 * pitch, ZERO, ZERO + (1 << 62), ZERO
    for i in range(length):
        word, bits = np.int64(piece[i, 0]), piece[i, 1]
        if bits:
            left = min(left, word % pitch * 64 + np.int64(trailing_zeros(bits)))
            right = max(right, word % pitch * 64 + 63 - np.int64(leading_zeros(bits)))
            first, last = min(first, word), max(last, word)
    return left, right, first // pitch, last // pitch


@kernel
def clusters(
    links: np.ndarray,
    cells: np.ndarray,
    seeds: np.ndarray,
    states: np.ndarray,
    pitch: int,
    largest: int,
    recent: np.ndarray,
    piece: np.ndarray,
    found: np.ndarray,
    keys: np.ndarray,
    starts: np.ndarray,
) -> tuple[int, int]:
    """Move the live cells of each connected piece of `links` that holds a seed out of `cells`, into lists.

    All three planes are flat, with `pitch` words to a row and a blank rim, and `links` is used up. A piece
    more than `largest` cells across stays where it is. Each other gets a row (left, top, shape) of `found`.
    The shape's cells, counted from that corner, are `keys[starts[shape]:starts[shape + 1]]`. Returns the
    numbers of rows and of shapes.

    `states` has a flat plane for each bit of the cells' states, or none if there are two.
    `recent` is a blank table for the (hash, shape) of those seen. One that loses its slot is listed twice.
    """
    rows = shapes = 0
    starts[0] = 0
    for word in range(len(links)):
        while links[word] & seeds[word]:
            sown = links[word] & seeds[word]
            length = _flood(links, pitch, word, sown & ~(sown - _ONE), piece)
            left, right, top, bottom = _box(piece, length, pitch)
            if max(right - left, bottom - top) >= largest:
                continue
            for i in range(length):
                piece[i, 1] &= cells[piece[i, 0]]
                cells[piece[i, 0]] ^= piece[i, 1]
            left, _, top, _ = _box(piece, length, pitch)
            shape, count = keys[starts[shapes] :], ZERO
            for i in range(length):
                at, bits = np.int64(piece[i, 0]), piece[i, 1]
                corner = (at // pitch - top) * SIDE + at % pitch * 64 - left
                while bits:
                    bit, state = trailing_zeros(bits), ZERO
                    for plane in range(len(states)):
                        state |= np.int64(states[plane, at] >> bit & _ONE) << plane
                    shape[count] = corner + np.int64(bit) + max(0, state - 1) * AREA
                    bits, count = bits & bits - _ONE, count + 1
            name = shape_hash(shape, count)
            slot = name & len(recent) - 1
            if recent[slot, 0] != name:
                recent[slot, 0], recent[slot, 1] = name, shapes
                starts[shapes + 1] = starts[shapes] + count
                shapes += 1
            found[rows, 0], found[rows, 1], found[rows, 2] = left, top, recent[slot, 1]
            rows += 1
    return rows, shapes
