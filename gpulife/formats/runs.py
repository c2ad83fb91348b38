"""Cells as runs, the form that RLE, RLE3 and plaintext share.

A batch of runs is int64 counts and int16 symbols. A symbol below 256 is a state, and its count a number of
cells. `ROW` and `LAYER` start a row or a slice that many further on. The loops see plain words as twice as
many uint32 halves, so that no value needs a sign bit.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gpulife.backends.box import Box
from gpulife.backends.words import PIECE_WORDS, pieces, words_over
from gpulife.errors import FormatError
from gpulife.formats.loops import Loop
from gpulife.formats.pattern import FURTHEST, Block, Pattern

Runs = tuple[np.ndarray, np.ndarray]

ROW, LAYER = 256, 257
BATCH = 1 << 18

# Multiplying a single bit by this puts a different number in the top five bits for each.
_DE_BRUIJN = 0x077CB531
_BIT_NUMBERS = np.argsort([(_DE_BRUIJN << bit & 0xFFFFFFFF) >> 27 for bit in range(32)])


def empty_runs(length: int) -> Runs:
    return np.empty(length, np.int64), np.empty(length, np.int16)


@Loop
def _measure(counts: Any, symbols: Any, cursor: Any, low: Any, high: Any) -> int:
    """Move the cursor (x, y, z), widen the live cells' box `low` to `high`, and give the highest state."""
    x, y, z = cursor[0], cursor[1], cursor[2]
    highest, left, right = 0, FURTHEST, 0
    for index in range(len(counts) + 1):
        count, symbol = (counts[index], symbols[index]) if index < len(counts) else (0, -1)
        if 0 <= symbol < ROW:
            left = min(left, x if symbol else FURTHEST)
            x += count
            right = x if symbol else right
            highest = max(highest, symbol)
            continue
        if right:
            low[0], low[1], low[2] = min(low[0], left), min(low[1], y), min(low[2], z)
            high[0], high[1], high[2] = max(high[0], right), max(high[1], y + 1), z + 1
            left, right = FURTHEST, 0
        if symbol == ROW:
            x, y = 0, y + count
        elif symbol == LAYER:
            x, y, z = 0, 0, z + count
    cursor[0], cursor[1], cursor[2] = x, y, z
    return highest


@Loop
def _paint(counts: Any, symbols: Any, cursor: Any, halves: Any, left: int, top: int, layer: int) -> int:
    """Paint runs into a band with this corner. Gives the index of the first live one that lies beyond it."""
    planes, rows, width = halves.shape
    x, y, z = cursor[0], cursor[1], cursor[2]
    done = len(counts)
    for index in range(len(counts)):
        count, symbol = counts[index], symbols[index]
        if symbol == ROW:
            x, y = 0, y + count
        elif symbol == LAYER:
            x, y, z = 0, 0, z + count
        elif symbol:
            if z != layer or not 0 <= y - top < rows:
                done = index
                break
            start, stop = max(x - left, 0), min(x - left + count, 32 * width)
            x += count
            while start < stop:
                length = min(stop - start, 32 - (start & 31))
                bits = ((1 << length) - 1) << (start & 31)
                for plane in range(planes):
                    halves[plane, y - top, start >> 5] |= bits * (symbol >> plane & 1)
                start += length
        else:
            x += count
    cursor[0], cursor[1], cursor[2] = x, y, z
    return done


def pattern_of(batches: Callable[[], Iterator[Runs]], work: int, layers: bool = False) -> Pattern:
    """The live cells of about `work` runs that start at (0, 0). They are read now, and again for each use."""
    cursor, low, high = np.zeros(3, np.int64), np.full(3, FURTHEST), np.zeros(3, np.int64)
    measure, highest = _measure.given(work), 1
    for counts, symbols in batches():
        highest = max(highest, measure(counts, symbols, cursor, low, high))
        if cursor.max() > FURTHEST:
            raise FormatError("the pattern is more than 2^60 cells across")
    low = np.minimum(low, high)
    (left, top, front), (width, height, depth) = low.tolist(), (high - low).tolist()

    def blocks() -> Iterator[Block]:
        paint, cursor = _paint.given(work), np.zeros(3, np.int64)
        words = len(words_over(range(width)))
        # At first the band is one that no run lies in.
        band = Block(0, -1, -1, np.zeros((1, 1, 1), np.uint64))
        for counts, symbols in batches():
            while True:
                halves = band.words.view(np.uint32)
                done = paint(counts, symbols, cursor, halves, left, top + band.y, front + band.z)
                if done == len(counts):
                    break
                if band.z >= 0:
                    yield band
                counts, symbols = counts[done:], symbols[done:]
                y, z = int(cursor[1]) - top, int(cursor[2]) - front
                rows = max(1, min(height - y, PIECE_WORDS // 4 // words))
                band = Block(0, y, z, np.zeros((highest.bit_length(), rows, words), np.uint64))
        if band.z >= 0:
            yield band

    pattern = Pattern(width, height, blocks, highest + 1, x=left, y=top)
    return replace(pattern, depth=depth, z=front) if layers else pattern


@Loop
def _find(
    halves: Any, left: int, top: int, ends_rows: bool, cursor: Any, counts: Any, symbols: Any, bits: Any
) -> int:
    """List the runs that end in a piece. The cursor: the last run's row, the open run's start and state."""
    planes, rows, width = halves.shape
    y, start, state = cursor[0], cursor[1], cursor[2]
    found = 0
    for row in range(rows):
        for half in range(width):
            changes = 0
            for plane in range(planes):
                cells = halves[plane, row, half] & 0xFFFFFFFF
                changes |= (cells ^ (cells << 1 | state >> plane & 1)) & 0xFFFFFFFF
            if changes and y != top + row:
                counts[found], symbols[found] = top + row - y, ROW
                found, y = found + 1, top + row
            while changes:
                bit = bits[((changes & -changes) * _DE_BRUIJN & 0xFFFFFFFF) >> 27]
                changes &= changes - 1
                x = left + 32 * half + bit
                counts[found], symbols[found] = x - start, state
                found += x > start
                start, state = x, 0
                for plane in range(planes):
                    state |= (halves[plane, row, half] >> bit & 1) << plane
        if ends_rows:
            counts[found], symbols[found] = left + 32 * width - start, state
            found += state > 0
            start = state = 0
    cursor[0], cursor[1], cursor[2] = y, start, state
    return found


def runs_of(box: Box) -> Iterator[Runs]:
    """A box's runs, with no dead ones at the end of a row or of the box."""
    cursor, last_word = np.zeros(3, np.int64), words_over(range(len(box.columns))).stop
    for outer_rows, outer_words, block in box.pieces():
        for rows, words in pieces(range(len(outer_rows)), range(len(outer_words)), BATCH // 16):
            piece = np.ascontiguousarray(block[:, rows.start : rows.stop, words.start : words.stop])
            population, left = int(np.bitwise_count(piece).sum()), outer_words[words.start]
            if population or cursor[1:].any():
                counts, symbols = empty_runs(2 * population + 2 * len(rows) + 2)
                find = _find.given(2 * piece.size + 2 * population)
                corner, ends_rows = (64 * left, outer_rows[rows.start]), left + len(words) == last_word
                found = find(piece.view(np.uint32), *corner, ends_rows, cursor, counts, symbols, _BIT_NUMBERS)
                yield counts[:found], symbols[:found]
