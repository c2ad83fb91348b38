"""Going over a universe's cells in tiles of plain words."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import product
from operator import or_
from typing import NamedTuple

import numpy as np

from gpulife.backends.ranges import moved, overlap
from gpulife.backends.words import Array, column_mask, pieces, shifted, words_over
from gpulife.errors import GridTooLarge
from gpulife.parallel.threads import thread_count
from gpulife.space import Space

_WORDS_A_CORE, _MOST_WORDS = 2**16, 2**20  # of a tile: the first stays in cache, and the second fills a GPU
_LONGEST_SIDE = 2**62  # so that coordinates fit int64
_WIDEST = 256  # words
_SQUARE = 1024  # cells on a side of an unbounded universe's tiles


class Tile(NamedTuple):
    rows: range
    words: range


class Tiling:
    """The cells of `to_numpy()`, counted from its corner. On the unbounded plane each is XOR the background.

    A rank's tiles cover its own rows. To read past them it needs the `readable` space of `Space.map_ranks`.
    """

    def __init__(self, space: Space, readable: Space | None = None) -> None:
        self.topology, self.backend = space.topology, space.backend
        box = replace(space.box, space=readable or space.local)
        self.box = box.true_states() if self.topology.is_bounded else box
        if box.rows[_LONGEST_SIDE:] or box.columns[_LONGEST_SIDE:]:
            raise GridTooLarge("observables need a pattern that is under 2^62 cells across")
        self.height, self.width = len(box.rows), len(box.columns)  # the slices of a 3D grid are stacked
        self.own_rows = space.local.rows if self.topology.is_bounded else range(self.height)

    def tiles(self, period: int = 0, with_rim: bool = False, on_host: bool = False) -> Iterator[Tile]:
        """Outside these, every cell is 0. None crosses a multiple of `period` rows.

        `with_rim` adds the cells just above and to the left of those that are not 0. Tiles `on_host` are
        each for one core.
        """
        words = words_over(range(self.width))
        if not self.topology.is_bounded:
            squares = set(self.box.occupied_squares(_SQUARE))
            if with_rim:
                down, across = -(-self.height // _SQUARE), -(-self.width // _SQUARE)
                steps = product(squares, (0, 1), (0, 1))
                squares = {((y - up) % down, (x - left) % across) for (y, x), up, left in steps}
            for y, x in sorted(squares):
                yield Tile(
                    self.own_rows[y * _SQUARE :][:_SQUARE], words[x * _SQUARE // 64 :][: _SQUARE // 64]
                )
            return
        limit = _MOST_WORDS if self.backend.is_gpu else min(_WORDS_A_CORE * thread_count(), _MOST_WORDS)
        limit = _WORDS_A_CORE if on_host else limit
        own, period = self.own_rows, period or self.height
        for top in range(own.start - own.start % period, own.stop, period):
            for left in range(0, len(words), _WIDEST):
                rows = overlap(own, range(top, top + period))
                yield from map(Tile._make, pieces(rows, words[left : left + _WIDEST], limit))

    def wraps(self, axis: int) -> bool:
        """Whether the two ends of an axis of the array join, with no twist or shift."""
        return self.topology.is_plain_torus and self.topology.shape[axis] > 0

    def mask(self, tile: Tile, less: int = 0) -> Array:
        """[1, words]: a tile's columns, but for so many at the right edge of the grid."""
        return self.backend.xp.asarray(column_mask(range(self.width - less), tile.words)[None])

    def read(self, tile: Tile) -> Array:
        return self.backend.xp.ascontiguousarray(self.box.read_words(*tile))

    def read_live(self, tile: Tile, down: int = 0, across: int = 0, period: int = 0) -> Array:
        """One plane of the cells that are not 0, with so many more rows below and cells to the right.

        Those past an edge that does not wrap are 0. Rows wrap within each `period` rows.
        """
        if not down and not across:
            return any_plane(self.read(tile))
        xp, period = self.backend.xp, period or self.height
        first = tile.rows.start - tile.rows.start % period
        rows = range(tile.rows.start - first, tile.rows.stop - first + down)
        words = len(tile.words) - (-across // 64)
        columns = range(64 * tile.words.start, 64 * (tile.words.start + words))
        block = xp.zeros((1, len(rows), words), np.uint64)
        laps = product(_laps(rows, period, self.wraps(-2)), _laps(columns, self.width, self.wraps(-1)))
        for (y, ys), (x, xs) in laps:
            part = any_plane(self.box.read_words(moved(ys, first), words_over(xs)))
            part = shifted(part, x % 64, xp)[..., : words - x // 64]
            block[:, y : y + len(ys), x // 64 : x // 64 + part.shape[2]] |= part
        return block


def _laps(span: range, side: int, wraps: bool) -> Iterator[tuple[int, range]]:
    """Each part of a span that runs off the end of an axis: its place in the span, and on the axis."""
    for lap in range(0, span.stop if wraps else 1, side):
        part = overlap(span, range(lap, lap + side))
        yield part.start - span.start, moved(part, -lap)


def any_plane(block: Array) -> Array:
    """[1, rows, words]: the cells that are set in any plane."""
    return reduce(or_, block)[None]
