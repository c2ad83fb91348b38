"""Reading and writing part of a grid by NumPy's rules for integers, slices and `...`."""

import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpulife.backends.box import Box
from gpulife.backends.words import Array
from gpulife.errors import InputError
from gpulife.formats.arrays import PIECE_CELLS, as_array, checked_states, require_room


class Window:
    """The cells that `key` selects from a box of this shape."""

    def __init__(self, box: Box, shape: tuple[int, ...], key: Any) -> None:
        self._box, self._height = box, shape[-2]
        picks = [_pick(index, side, axis) for axis, (index, side) in enumerate(_by_axis(key, shape))]
        self.shape = tuple(len(pick) for pick in picks if isinstance(pick, range))
        spans = [pick if isinstance(pick, range) else range(pick, pick + 1) for pick in [0, *picks][-3:]]
        self._spans = [span if span.step > 0 else span[::-1] for span in spans]
        self._order = tuple(slice(None, None, 1 if span.step > 0 else -1) for span in spans)
        self._full_shape = tuple(map(len, spans))

    def read(self, host: bool = True) -> Array:
        grid = self._box.grid
        xp = np if host else grid.xp
        size = math.prod(self.shape)
        if host:
            require_room(size)
        if size and (rows := self._solid_rows()):
            cells = grid.read(rows, self._columns(), host).reshape(self._full_shape)
        else:
            cells = xp.empty(self._full_shape, xp.uint8)
            for where, rows, picked in self._bands():
                cells[where] = grid.read(rows, self._columns(), host)[picked]
        return cells[self._order].reshape(self.shape)[()]

    def write(self, value: Any) -> None:
        grid = self._box.grid
        cells = checked_states(as_array(value, grid.xp), grid.rule.states)
        xp = np if isinstance(cells, np.ndarray) else grid.xp
        while cells.ndim > len(self.shape) and len(cells) == 1:
            cells = cells[0]
        try:
            cells = xp.broadcast_to(cells, self.shape)
        except ValueError:
            raise InputError(
                f"cells of shape {cells.shape} do not fit a window of shape {self.shape}"
            ) from None
        cells, columns = cells.reshape(self._full_shape)[self._order], self._columns()
        for where, rows, picked in self._bands():
            band = cells[where]
            if band.shape != (len(rows), len(columns)):
                band = grid.read(rows, columns, host=xp is np)
                band[picked] = cells[where]
            grid.write(rows.start, columns.start, band)

    def _columns(self) -> range:
        xs = self._spans[2]
        return self._box.columns[xs[0] : xs[-1] + 1] if xs else range(0)

    def _rows(self, zs: range, ys: range) -> range:
        return self._box.rows[zs[0] * self._height + ys[0] : zs[-1] * self._height + ys[-1] + 1]

    def _solid_rows(self) -> range | None:
        """The grid's rows, if the window is one rectangle with no gaps."""
        zs, ys, xs = self._spans
        rows = self._rows(zs, ys)
        return rows if len(rows) == len(zs) * len(ys) and len(self._columns()) == len(xs) else None

    def _bands(self) -> Iterator[tuple[tuple[int, slice], range, tuple[slice, slice]]]:
        """Each band's place in the window, the grid's rows that span it, and the steps between its cells."""
        zs, ys, xs = self._spans
        if not xs:
            return
        width = len(self._columns())
        far_apart = (ys.step - 1) * width > 1 << 16
        tall = 1 if far_apart else max(1, PIECE_CELLS // (width * ys.step))
        for layer in range(len(zs)):
            for top in range(0, len(ys), tall):
                band = slice(top, top + tall)
                yield (
                    (layer, band),
                    self._rows(zs[layer : layer + 1], ys[band]),
                    np.s_[:: ys.step, :: xs.step],
                )


def _by_axis(key: Any, shape: tuple[int, ...]) -> Iterator[tuple[Any, int]]:
    indices = list(key) if isinstance(key, tuple) else [key]
    gaps = [place for place, index in enumerate(indices) if index is Ellipsis]
    missing = len(shape) - len(indices) + len(gaps)
    if missing < 0 or len(gaps) > 1:
        raise IndexError(f"too many indices for a grid of {len(shape)} dimensions")
    gap = gaps[0] if gaps else len(indices)
    indices[gap : gap + 1] = [slice(None)] * missing
    return zip(indices, shape, strict=True)


def _pick(index: Any, side: int, axis: int) -> int | range:
    if isinstance(index, slice):
        return range(side)[index]
    if isinstance(index, bool) or not isinstance(index, int | np.integer):
        raise IndexError(f"a window takes integers, slices and ..., not {type(index).__name__}")
    if not -side <= index < side:
        raise IndexError(f"index {index} is out of bounds for axis {axis} with size {side}")
    return operator.index(index) % side
