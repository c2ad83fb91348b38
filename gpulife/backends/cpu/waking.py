"""Numba kernels that carry out a Waking of backends/maps.py. kernels/waking.cu has their CUDA twins."""

from typing import Any

import numpy as np

from gpulife.backends.cpu.intrinsics import pointer
from gpulife.backends.cpu.storage import task_rows
from gpulife.backends.hashing import ALL, ONE
from gpulife.jit import kernel

U64 = np.uint64


@kernel
def cross_seams(changed: Any, links: Any) -> None:
    for link in range(len(links)):
        source, rotation = ALL if links[link, 1] < 0 else changed[links[link, 1]], links[link, 2]
        rotated = source << U64(rotation) | source >> U64(-rotation & 63)
        changed[links[link, 0]] |= rotated & U64(links[link, 3])


@kernel
def spread_marks(task: int, tasks: int, changed: Any, awake: Any, record: Any, offsets: Any) -> None:
    spread = record[0]
    for band in task_rows(task, tasks, spread.bands):
        entry, runs = spread.origin + band * spread.pitch, spread.runs
        marks = pointer(awake, entry)
        for run in range(runs):
            marks[run] = 0
        for offset in offsets:
            near, bits = entry + (offset >> 6) * spread.pitch, U64(offset & 63)
            for side in range(near - spread.sideways, near + spread.sideways + 1):
                upper, lower = pointer(changed, side), pointer(changed, side + spread.pitch)
                for run in range(runs):
                    marks[run] |= upper[run] >> bits | lower[run] << ONE << U64(63) - bits
