"""A rectangle of a space that starts at any cell, read and written as plain words.

The work is done where the cells live. Only `words` and `pieces` bring cells to the host.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from operator import or_
from typing import TYPE_CHECKING, Literal, Self

import numpy as np

from gpulife.backends import hashing
from gpulife.backends.ranges import length, moved, overlap
from gpulife.backends.words import (
    PIECE_WORDS,
    Array,
    LiveWords,
    column_mask,
    pieces,
    shifted,
    unpack,
    words_over,
)

if TYPE_CHECKING:
    from gpulife.space.base import Space
    from gpulife.space.tree.quadtree import Quadtree

Mode = Literal["or", "xor", "copy"]
SMALL_BOX = 2**24  # cells; so many are quick to go through however few are alive, with no tree or compiler


@dataclass(frozen=True)
class Box:
    """These rows and columns of a space, each cell XOR `background`. Its methods count from its corner."""

    space: "Space"
    rows: range
    columns: range
    background: int = 0

    @property
    def area(self) -> int:
        return length(self.rows) * length(self.columns)

    @property
    def shape(self) -> tuple[int, int]:
        return length(self.rows), length(self.columns)

    @property
    def corner(self) -> tuple[int, int]:
        return self.columns.start, self.rows.start

    def true_states(self) -> Self:
        return replace(self, background=0)

    def part(self, rows: slice = slice(None), columns: slice = slice(None)) -> Self:
        return replace(self, rows=self.rows[rows], columns=self.columns[columns])

    def occupied(self, limit: int = PIECE_WORDS) -> Iterator[tuple[range, range]]:
        """The rows and columns of windows of at most `limit` words, outside which there is no live cell."""
        for rows, words in self.space.occupied(self.rows, words_over(self.columns), limit):
            columns = overlap(self.columns, range(64 * words.start, 64 * words.stop))
            yield moved(rows, -self.rows.start), moved(columns, -self.columns.start)

    def occupied_squares(self, side: int) -> set[tuple[int, int]]:
        """The row and column of each square that may hold live cells, in a lattice from the box's corner."""
        squares: set[tuple[int, int]] = set()
        for spans in self.occupied():
            down, across = (range(span.start // side, -(-span.stop // side)) for span in spans)
            squares.update(product(down, across))
        return squares

    def read_words(self, rows: range, words: range) -> Array:
        """A new array in the backend's memory."""
        columns = self.columns[64 * words.start : 64 * words.stop]
        block = self._read(moved(rows, self.rows.start), words_over(columns))
        if offset := columns.start % 64:
            block = shifted(block, 64 - offset, self.space.backend.xp)[..., 1 : 1 + len(words)]
        if spare_cells := -len(columns) % 64:
            block[..., -1] &= hashing.ALL >> np.uint64(spare_cells)
        return block

    def read_pieces(self, limit: int = PIECE_WORDS) -> Iterator[tuple[range, range, Array]]:
        """The rows, words and contents of every piece, empty or not, in reading order."""
        for rows, words in pieces(range(len(self.rows)), words_over(range(len(self.columns))), limit):
            yield rows, words, self.read_words(rows, words)

    def words(self, rows: range, words: range) -> np.ndarray:
        return self.space.backend.to_host(self.read_words(rows, words))

    def pieces(self, limit: int = PIECE_WORDS) -> Iterator[tuple[range, range, np.ndarray]]:
        to_host = self.space.backend.to_host
        return ((rows, words, to_host(block)) for rows, words, block in self.read_pieces(limit))

    def paint(self, row: int, column: int, block: Array, mode: Mode = "or") -> None:
        """Combine plain words, in any memory, with the cells from this position on, within the box."""
        space, xp = self.space.local, self.space.backend.xp
        top, left = self.rows.start + row, self.columns.start + column
        rows = overlap(overlap(self.rows, space.rows), range(top, top + block.shape[1]))
        columns = overlap(self.columns, range(left, left + 64 * block.shape[2]))
        if not rows or not columns:
            return
        words = words_over(columns)
        block = xp.asarray(block[: space.rule.planes, rows.start - top : rows.stop - top])
        inside = xp.asarray(column_mask(columns, words))
        block = (
            shifted(block, left % 64, xp)[..., words.start - left // 64 : words.stop - left // 64] & inside
        )
        cells = self.flip(space.read_words(rows, words), words)
        if mode != "xor":
            cells &= ~inside if mode == "copy" else ~reduce(or_, block)
        cells[: len(block)] ^= block
        space.write_words(rows.start, words.start, self.flip(cells, words))

    def clear(self) -> None:
        """Make every cell read as 0."""
        for rows, words in pieces(range(len(self.rows)), words_over(range(len(self.columns)))):
            empty = self.space.backend.xp.zeros((1, len(rows), len(words)), np.uint64)
            self.paint(rows.start, 64 * words.start, empty, "copy")

    def trimmed(self) -> Self:
        """The smallest box that holds every cell that is not 0. Only the empty rim of a large box is read."""
        if self.area <= 64 * PIECE_WORDS // 16:
            extent = next(
                (self.space.backend.measure(block).extent for _, _, block in self.read_pieces()), None
            )
            rows, columns = extent or (range(0), range(0))
            return self.part(slice(rows.start, rows.stop), slice(columns.start, columns.stop))
        top = self._first_live(0, backwards=False)
        if top is None:
            return self.part(slice(0), slice(0))
        box = self.part(rows=slice(top, self._first_live(0, backwards=True)))
        return box.part(
            columns=slice(box._first_live(1, backwards=False), box._first_live(1, backwards=True))
        )

    def live_words(self) -> Iterator[LiveWords]:
        """In reading order, in the backend's memory or the host's."""
        limit = PIECE_WORDS // 8 if self.space.backend.xp is np else PIECE_WORDS
        for rows, words, block in self.read_pieces(limit):
            flat = block.reshape(len(block), -1)
            (places,) = (reduce(or_, flat) != 0).nonzero()
            cells = flat if len(places) == flat.shape[1] else flat.take(places, axis=1)
            # Arithmetic in place takes half the time of that which makes new arrays.
            places += rows.start * len(words)
            row = places // len(words)
            places -= row * len(words) - words.start
            yield LiveWords(row, places, cells)

    def host_live_words(self) -> Iterator[LiveWords]:
        to_host = self.space.backend.to_host
        for some in self.live_words():
            yield some if isinstance(some.cells, np.ndarray) else LiveWords(*map(to_host, some))

    def live_cells(self) -> np.ndarray:
        """int64 [cells, 3]: the column, row and state of each that is not 0, in reading order."""
        found = [np.empty((0, 3), np.int64)]
        for rows, words, cells in self.host_live_words():
            states = unpack(np, cells[..., None]).ravel()
            places = np.flatnonzero(states != 0)  # NumPy searches Booleans several times as fast
            found.append(some := np.empty((len(places), 3), np.int64))
            which = places >> 6
            some[:, 0], some[:, 1], some[:, 2] = (
                64 * words[which] + (places & 63),
                rows[which],
                states[places],
            )
        return np.concatenate(found)

    def quadtree(self, x: int = 0, y: int = 0) -> "Quadtree":
        """These cells where they lie in the space, moved so far."""
        from gpulife.space.tree.building import from_block, union

        left, top = self.columns.start + x, self.rows.start + y
        trees = (
            from_block(block, left + 64 * words.start, top + rows.start)
            for rows, words, block in self.pieces()
        )
        return union(trees, self.space.rule.planes)

    def digest(self) -> int:
        """That of a grid with just these cells."""
        total = 0
        for rows, words, cells in self.live_words():
            for plane, own in enumerate(cells):
                number = 0 * own[:1] + plane  # A scalar would warn as it overflows.
                terms = hashing.word_hash(number, rows.view(np.uint64), words.view(np.uint64), own)
                total += int((terms * (own != 0) if len(cells) > 1 else terms).sum())
        return total % 2**64

    def _first_live(self, axis: int, backwards: bool) -> int | None:
        """Where the live rows (axis 0) or columns start or stop, found in ever wider bands from an edge."""
        length = len(self.columns if axis else self.rows)
        done, width = 0, 256
        while done < length:
            start = max(0, length - done - width) if backwards else done
            band = slice(start, length - done if backwards else done + width)
            edges = []
            for rows, words, block in (
                self.part(columns=band) if axis else self.part(rows=band)
            ).read_pieces():
                if extent := self.space.backend.measure(block).extent:
                    span = moved(extent[axis], start + (64 * words.start if axis else rows.start))
                    edges += [span.start, span.stop]
            if edges:
                return max(edges) if backwards else min(edges)
            done, width = done + width, width + width // 2
        return None

    def _read(self, rows: range, words: range) -> Array:
        return self.flip(self.space.read_words(rows, words), words)

    def flip(self, block: Array, words: range) -> Array:
        """XOR the background into these words of the space, in place. It is never more than 1."""
        if self.background:
            width = self.space.topology.width
            block[0] ^= (
                self.space.backend.xp.asarray(column_mask(range(width), words)) if width else hashing.ALL
            )
        return block
