"""Counting the patterns in a block one place at a time, where there are too many to count as pairs."""

from typing import Any

import numpy as np

from gpulife.backends.intrinsics import trailing_zeros
from gpulife.jit import helper, kernel

U64 = np.uint64


@helper
def _from_column(word: Any, following: Any, column: Any) -> Any:
    return word >> U64(column) | following << U64(63) - U64(column) << U64(1)


@kernel
def add_patterns(live: Any, mask: Any, rows: int, wide: int, tall: int, counts: Any) -> None:
    """Count each block that is not empty, if its corner is in the first `rows` and in the columns of `mask`.

    `live` is one plane of plain words, with a word more than `mask` and `tall - 1` rows more.
    """
    strips, row_bits = np.empty(tall, U64), U64(2**wide - 1)
    for row in range(rows):
        for half in range(2 * len(mask)):
            word, shift, occupied, corners = half >> 1, U64(32 * (half & 1)), U64(0), U64(0)
            for y in range(tall):
                strips[y] = _from_column(live[row + y, word], live[row + y, word + 1], shift)
                occupied |= strips[y]
            for x in range(wide):
                corners |= occupied >> U64(x)
            corners &= mask[word] >> shift & U64(2**32 - 1)
            while corners:
                column, pattern = trailing_zeros(corners), U64(0)
                for y in range(tall):
                    pattern = pattern << U64(wide) | strips[y] >> column & row_bits
                counts[pattern] += 1
                corners &= corners - U64(1)


@kernel
def count_windows(task: int, tasks: int, live: Any, words: int, row_pairs: int) -> Any:
    """How often each 4 x 4 window has its corner at an even row and column of these words.

    Bit 4 y + x of a window's number is its cell in row y and column x. Empty ones may be left out.
    """
    counts, nibbles = np.zeros(1 << 16, np.uint32), U64(0x0F0F0F0F0F0F0F0F)
    for pair in range(task * row_pairs // tasks, (task + 1) * row_pairs // tasks):
        for word in range(words):
            own, right = live[2 * pair :, word], live[2 * pair :, word + 1]
            if not (own[0] | own[1] | own[2] | own[3] | (right[0] | right[1] | right[2] | right[3]) & U64(3)):
                continue
            for x in range(0, 8, 2):
                top = bottom = U64(0)  # each has a byte of two rows for every eighth window
                for y in range(2):
                    top |= (_from_column(own[y], right[y], x) & nibbles) << U64(4 * y)
                    bottom |= (_from_column(own[y + 2], right[y + 2], x) & nibbles) << U64(4 * y)
                for byte in range(0, 64, 8):
                    counts[top >> U64(byte) & U64(255) | (bottom >> U64(byte) & U64(255)) << U64(8)] += 1
    return counts
