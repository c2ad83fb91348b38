"""Cells on the unbounded plane as a value: a quadtree, and what can be read from it.

A node of level n is a square of 2^n cells a side. Each level numbers its own nodes, and node 0 is empty. No
other node is. The root's south-east child starts at (0, 1), as in Golly's macrocell files.

Everything here works a level at a time, so it costs what is distinct or in view, never the area.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpulife.backends.ranges import length, overlap
from gpulife.backends.words import LiveWords
from gpulife.errors import GridTooLarge

LEAF_LEVEL = 3
TILE_LEVEL = 6  # a tile is one plain word wide
HIGHEST_LEVEL = 1000
_EXACT_LEVELS = 31  # up to which a population fits int64
_FEW, _BATCH = 12, 1 << 13  # squares
_BIT_PLANES = (1 << np.arange(8, dtype=np.uint8))[:, None]


class Squares(NamedTuple):
    """Nodes of one level, and their places among the squares of that level, counted from a window's first."""

    nodes: np.ndarray
    x: np.ndarray
    y: np.ndarray

    def chosen(self, which: np.ndarray | slice) -> "Squares":
        return Squares(*(each[which] for each in self))


@dataclass(frozen=True, eq=False)
class Quadtree:
    leaves: np.ndarray  # uint8 [nodes, planes, 8]: each row of each node of LEAF_LEVEL, its first cell lowest
    branches: tuple[np.ndarray, ...]  # int32 [nodes, 2, 2] for each higher level: the children, by row
    root: int  # among the last branches, whose level is above TILE_LEVEL

    @classmethod
    def empty(cls, planes: int) -> "Quadtree":
        nothing = np.zeros((1, 2, 2), np.int32)
        return cls(np.zeros((1, planes, 8), np.uint8), (nothing,) * (TILE_LEVEL + 1 - LEAF_LEVEL), 0)

    @property
    def level(self) -> int:
        return LEAF_LEVEL + len(self.branches)

    @property
    def planes(self) -> int:
        return self.leaves.shape[1]

    @property
    def corner(self) -> tuple[int, int]:
        """The x and y of the root's first cell."""
        half = 1 << self.level - 1
        return -half, 1 - half

    @property
    def node_count(self) -> int:
        return len(self.leaves) + sum(map(len, self.branches))

    def children(self, level: int) -> np.ndarray:
        return self.branches[level - LEAF_LEVEL - 1]

    def descendants(self, nodes: np.ndarray, level: int, lower: int) -> np.ndarray:
        """[nodes, rows, columns]: the square of nodes of a lower level that makes up each of these."""
        squares = nodes[:, None, None]
        for each in range(level, lower, -1):
            side = 2 * squares.shape[1]
            squares = self.children(each)[squares].swapaxes(2, 3).reshape(len(nodes), side, side)
        return squares

    # Totals

    @cached_property
    def _live_rows(self) -> np.ndarray:
        return np.bitwise_or.reduce(self.leaves, axis=1)

    def leaf_states(self, nodes: np.ndarray | slice = slice(None)) -> np.ndarray:
        """uint8 [nodes, 8, 8]."""
        bits = np.unpackbits(self.leaves[nodes], axis=-1, bitorder="little")
        return (bits * _BIT_PLANES[: self.planes]).sum(axis=1, dtype=np.uint8).reshape(-1, 8, 8)

    @cached_property
    def populations(self) -> dict[int, np.ndarray]:
        """Those of the nodes of each level. The highest levels hold Python's ints, which cannot overflow."""
        counts = {LEAF_LEVEL: np.bitwise_count(self._live_rows.view(np.uint64)[:, 0]).astype(np.int64)}
        for level, children in enumerate(self.branches, LEAF_LEVEL + 1):
            below = counts[level - 1] if level <= _EXACT_LEVELS else counts[level - 1].astype(object)
            counts[level] = _summed(below, children)
        return counts

    @cached_property
    def lowest_states(self) -> dict[int, np.ndarray]:
        """The lowest live state of the nodes of each level."""
        one = np.uint8(1)  # Less 1, a dead cell wraps round to come last.
        if self.planes == 1:
            return {level: np.broadcast_to(one, len(each)) for level, each in self.populations.items()}
        states = {LEAF_LEVEL: (self.leaf_states() - one).min(axis=(1, 2)) + one}
        for level, children in enumerate(self.branches, LEAF_LEVEL + 1):
            states[level] = (states[level - 1] - one)[children.reshape(-1, 4).T].min(axis=0) + one
        return states

    @property
    def population(self) -> int:
        return int(self.populations[self.level][self.root])

    def count_squares(self, level: int) -> int:
        """How many squares of this level have live cells."""
        if level >= self.level:
            return int(self.root != 0)
        counts = np.minimum(self.populations[level], 1).astype(float)
        for children in self.branches[level - LEAF_LEVEL :]:
            counts = np.minimum(_summed(counts, children), 2.0**1000)
        return int(counts[self.root])

    @cached_property
    def bounds(self) -> tuple[range, range]:
        """The rows and columns that hold the live cells."""
        if not self.root:
            return range(0), range(0)
        left, top = self.corner
        rows, columns = (
            range(start + self._gap(axis, 0), start + (1 << self.level) - self._gap(axis, 1))
            for axis, start in ((1, top), (2, left))
        )
        return rows, columns

    def _gap(self, axis: int, end: int) -> int:
        """The empty rows (axis 1) or columns at one end of the root, found by following the outer nodes."""
        nodes, gap = np.array([self.root]), 0
        for children in reversed(self.branches):
            found = children[nodes]
            has_outer = (outer := found.take(end, axis)).any()
            nodes = (outer if has_outer else found.take(1 - end, axis)).ravel()
            nodes, gap = np.unique(nodes) if len(nodes) > 64 else nodes[nodes != 0], 2 * gap + (not has_outer)
        cells = np.unpackbits(self._live_rows[nodes], axis=-1, bitorder="little").reshape(-1, 8, 8)
        occupied = cells.max(axis=(0, 3 - axis))
        return 8 * gap + int(occupied[:: 1 - 2 * end].argmax())

    # Windows

    def squares(self, level: int, rows: range, columns: range) -> Iterator[Squares]:
        """The live squares of a level in a window, whose sides count such squares from the root's corner.

        They come in reading order, in batches of whole rows.
        """
        if not self.root or not all(
            overlap(span, range(1 << self.level - level)) for span in (rows, columns)
        ):
            return
        waiting = self._first_squares(level, rows, columns)
        while waiting:
            at, found = waiting.pop()
            if len(found.nodes) > _BATCH and (low := found.y.min()) < (high := found.y.max()):
                is_upper = found.y <= (low + high) // 2
                waiting += [(at, found.chosen(~is_upper)), (at, found.chosen(is_upper))]
            elif at > level:
                inner = self._inner_squares(at, found, at - 1 - level, rows, columns)
                waiting += [(at - 1, inner)] * bool(len(inner.nodes))
            else:
                yield found.chosen(np.lexsort((found.x, found.y)))

    def _first_squares(self, level: int, rows: range, columns: range) -> list[tuple[int, Squares]]:
        """Go down while a window meets only a few squares, which plain Python does faster than NumPy."""
        at, found = self.level, [(self.root, 0, 0)]
        while at > level and 0 < len(found) <= _FEW:
            children, at = self.children(at), at - 1
            top, bottom = rows.start >> at - level, rows.stop - 1 >> at - level
            left, right = columns.start >> at - level, columns.stop - 1 >> at - level
            found = [
                (child, column, row)
                for node, x, y in found
                for row, pair in enumerate(children[node].tolist(), 2 * y)
                if top <= row <= bottom
                for column, child in enumerate(pair, 2 * x)
                if child and left <= column <= right
            ]
        if not found:
            return []
        kind = np.int64 if max(length(rows), length(columns)) < 2**61 else object
        left, top = columns.start >> at - level, rows.start >> at - level
        places = np.array([(x - left, y - top) for _, x, y in found], kind)
        return [(at, Squares(np.array([node for node, _, _ in found]), *places.T))]

    def _inner_squares(self, level: int, found: Squares, shift: int, rows: range, columns: range) -> Squares:
        """The children that meet a window. Places count from the child that holds the window's corner."""
        children = self.children(level)[found.nodes]
        parent, south, east = children.nonzero()
        (top, bottom), (left, right) = ((s.start >> shift, s.stop - 1 >> shift) for s in (rows, columns))
        x, y = 2 * found.x[parent] + (east - (left & 1)), 2 * found.y[parent] + (south - (top & 1))
        inside = (x >= 0) & (x <= right - left) & (y >= 0) & (y <= bottom - top)
        return Squares(children[parent, south, east], x, y).chosen(inside)

    def window(self, level: int, rows: range, columns: range) -> tuple[range, range]:
        """The squares of a level that hold these cells, as `squares` takes them."""
        left, top = self.corner
        down, across = (
            range(span.start - start >> level, -(start - span.stop >> level)) if span else range(0)
            for span, start in ((rows, top), (columns, left))
        )
        return down, across

    def tiles(self, nodes: np.ndarray, lines: range = range(64)) -> np.ndarray:
        """uint64 [planes, nodes, lines]: these rows of the plain words of nodes of TILE_LEVEL."""
        distinct, where = np.unique(nodes, return_inverse=True)
        leaves = self.leaves[self.descendants(distinct, TILE_LEVEL, LEAF_LEVEL)]
        words = np.ascontiguousarray(leaves.transpose(3, 0, 1, 4, 2)).view(np.uint64)
        return words.reshape(self.planes, len(distinct), 64)[..., lines.start : lines.stop].take(
            where, axis=1
        )

    def read_words(self, rows: range, words: range) -> np.ndarray:
        block, above = np.zeros((self.planes, len(rows), len(words)), np.uint64), (rows.start - 1) % 64
        window = self.window(TILE_LEVEL, rows, range(64 * words.start, 64 * words.stop))
        lines = range(above, above + len(rows)) if len(window[0]) == 1 else range(64)
        for nodes, x, y in self.squares(TILE_LEVEL, *window):
            row = 64 * y[:, None] + np.arange(lines.start - above, lines.stop - above)
            inside = (row >= 0) & (row < len(rows))
            places = (row * len(words) + x[:, None])[inside]
            for plane, tiles in zip(block, self.tiles(nodes, lines), strict=True):
                plane.reshape(-1)[places] = tiles[inside]
        return block

    def live_words(self, rows: range, columns: range) -> Iterator[LiveWords]:
        """Those of a box that holds all the cells."""
        if max(length(rows), length(columns)) > 2**62:
            raise GridTooLarge("the pattern is more than 2^62 cells across, so its cells cannot be listed")
        above, before = (rows.start - 1) % 64, columns.start % 64
        for found in self.squares(TILE_LEVEL, *self.window(TILE_LEVEL, rows, columns)):
            # Only a single row of tiles is ever longer than a batch, and that is taken a few lines at a time.
            tall = max(1, 64 * _BATCH // len(found.nodes))
            for lines in (range(64)[first : first + tall] for first in range(0, 64, tall)):
                tiles, x, y = (
                    self.tiles(found.nodes, lines),
                    found.x.astype(np.int64),
                    found.y.astype(np.int64),
                )
                if before:
                    tiles, x, y = _moved_left(tiles, x, y, before)
                tile, line = np.nonzero(tiles.any(axis=0))
                row = 64 * y[tile] + (line + lines.start - above)
                order = np.argsort(row, kind="stable")  # The words of each row are in order already.
                yield LiveWords(row[order], x[tile[order]], tiles[:, tile[order], line[order]])

    def occupied(self, level: int, rows: range, words: range) -> Iterator[tuple[range, range]]:
        """The rows and words of each live square of a level from TILE_LEVEL up, cut to a window."""
        level, (left, top) = min(level, self.level), self.corner
        down, across = self.window(level, rows, range(64 * words.start, 64 * words.stop))
        for _, xs, ys in self.squares(level, down, across):
            for x, y in zip(xs.tolist(), ys.tolist(), strict=True):
                row, word = top + (down.start + y << level), (left + (across.start + x << level)) // 64
                yield (
                    overlap(rows, range(row, row + (1 << level))),
                    overlap(words, range(word, word + (1 << level - TILE_LEVEL))),
                )


def _summed(values: np.ndarray, children: np.ndarray) -> np.ndarray:
    four = values[children.reshape(-1, 4).T]
    return four[0] + four[1] + four[2] + four[3]


def _moved_left(tiles: np.ndarray, x: np.ndarray, y: np.ndarray, cells: int) -> tuple[np.ndarray, ...]:
    """Tiles in reading order, moved by less than a word. Each spills into the one before, or a new one."""
    is_new = (np.diff(x, prepend=x[0]) != 1) | (np.diff(y, prepend=y[0]) != 0)
    place = np.arange(len(x)) + np.cumsum(is_new)
    moved = np.zeros((len(tiles), place[-1] + 1, tiles.shape[2]), np.uint64)
    moved[:, place] = tiles >> np.uint64(cells)
    moved[:, place - 1] |= tiles << np.uint64(64 - cells)
    x, y = np.repeat(x, 1 + is_new), np.repeat(y, 1 + is_new)
    x[place[is_new] - 1] -= 1
    return moved, x, y
