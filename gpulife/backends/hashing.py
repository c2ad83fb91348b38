"""The definitions of seeded soups and of the digest. kernels/hashing.cuh is their CUDA twin.

These functions take uint64 scalars or arrays alike, so NumPy runs them as they are and Numba compiles them.
"""

from typing import Any

import numpy as np

Words = Any

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
ALL = np.uint64(2**64 - 1)
ONE = np.uint64(1)


def mix(value: Words) -> Words:
    """SplitMix64's output function."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


def position_key(key: Words, row: Words, word: Words) -> Words:
    return mix(mix(mix(key + GOLDEN) + row * GOLDEN) + word * GOLDEN)


def word_hash(plane: Words, row: Words, word: Words, cells: Words) -> Words:
    """A non-zero plain word's term in the digest."""
    return mix(position_key(plane, row, word) ^ cells)


def any_set(words: Words) -> bool:
    return bool(np.any(words))


def density_threshold(density: float) -> int:
    """Density in units of 2^-63."""
    return round(density * 2**63)


def live_cells(counter: Words, threshold: Words) -> Words:
    """64 cells, each alive if its own uniform 63-bit number is below `threshold`.

    The numbers are drawn a bit at a time, highest first, so about seven draws decide all 64 cells.
    """
    undecided = counter | ALL
    alive = undecided * (threshold >> np.uint64(63))
    threshold = threshold << ONE
    while threshold and any_set(undecided):
        counter = counter + GOLDEN
        draw = mix(counter)
        if threshold >> np.uint64(63):
            alive = alive | (undecided & ~draw)
            undecided = undecided & draw
        else:
            undecided = undecided & ~draw
        threshold = threshold << ONE
    return alive


def draw_states(counter: Words, alive: Words, highest: int, planes: Words) -> None:
    """Give each live cell a state from 1 to `highest`, by drawing again until it is in range."""
    for plane in range(len(planes)):
        planes[plane] = 0
    if highest == 1:
        planes[0] = alive
        return
    counter = ~counter
    while any_set(alive):
        nonzero = too_high = alive & ~alive
        for plane in range(len(planes)):
            counter = counter + GOLDEN
            draw = mix(counter) & alive
            planes[plane] = (planes[plane] & ~alive) | draw
            nonzero = nonzero | draw
            too_high = too_high & draw if highest >> plane & 1 else too_high | draw
        alive = alive & (too_high | ~nonzero)
