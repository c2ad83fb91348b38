"""Stepping the awake tiles by a rule's circuit, with kernels/windows.cu."""

from functools import cached_property

import numpy as np

from gpulife.backends.cuda.device import Device, Launch
from gpulife.backends.packed.layout import Layout
from gpulife.backends.packed.stepper import Changes
from gpulife.backends.packed.tile_bitmaps import BAND_ROWS, TILES_A_BAND
from gpulife.backends.words import Array
from gpulife.circuit.emit.cuda import declaration

WINDOW_LANES = 4
_TALLEST_WINDOW = 16  # tiles; with few windows awake, a pass takes as long as the tallest
_JOINED_GAP = 3  # tiles, which is what two windows of a deep pass would step to lead in and out


def window_constants(tile_width: int) -> str:
    """What "variant.cuh" has besides the circuit."""
    shape = {"WINDOW_LANES": WINDOW_LANES, "TALLEST_WINDOW": _TALLEST_WINDOW, "JOINED_GAP": _JOINED_GAP}
    return declaration(shape | {"TILE_COLUMNS": 64 // tile_width}) + "\n"


class WindowList:
    """The windows of one grid, which each tracked pass lists anew."""

    def __init__(self, device: Device, layout: Layout, tile_width: int) -> None:
        self._device, self._layout, self._constants = device, layout, window_constants(tile_width)
        self._strips = -(-layout.bundles // (WINDOW_LANES - 1))

    def _most_windows(self, rows: range) -> int:
        return -(-len(rows) // BAND_ROWS) * self._strips * -(-TILES_A_BAND // (_JOINED_GAP + 2))

    @cached_property
    def _list(self) -> Array:
        return self._device.xp.zeros(2 + self._most_windows(self._layout.span), np.uint64)

    def launches(
        self, circuit: str, source: Array, target: Array, rows: range, job: np.ndarray, changes: Changes
    ) -> list[Launch]:
        """`circuit` is the text of a variant, and `job` the PASS over these rows."""
        empty, find, step = (
            self._device.kernel("windows.cu", name, self._constants + circuit)
            for name in ("empty_list", "list_windows", "step_windows")
        )
        records = self._layout.record, job
        threads = min(32 * self._device.resident_warps(step), WINDOW_LANES * self._most_windows(rows))
        return [
            empty.bind(32, self._list),
            find.bind(-(-len(rows) // BAND_ROWS) * self._strips, changes.awake, self._list, *records),
            step.bind(threads, source, target, *records, *changes, self._list),
        ]
