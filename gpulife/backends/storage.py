"""Anything that holds cells as plain words, and the reading, writing and copying that is built on that."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gpulife.backends.ranges import place_in, stretches
from gpulife.backends.words import PIECE_WORDS, Array, pack, pieces, unpack, words_over
from gpulife.rules import Rule, Topology

if TYPE_CHECKING:
    from gpulife.backends.base import Backend


class Piece(NamedTuple):
    """Plain words, and the row and word of their top left corner."""

    row: int
    word: int
    block: Array


class Storage(ABC):
    """The base of a backend's `Grid`, and of a universe's `Space`.

    Slices of a 3D grid follow each other as rows. Arguments are trusted: `Universe` checks what users give.
    """

    backend: "Backend"
    rule: Rule  # with no grid suffix
    topology: Topology
    rows: range  # that it holds
    columns: range

    @property
    def words(self) -> range:
        return words_over(self.columns)

    @abstractmethod
    def read_words(self, rows: range, words: range) -> Array:
        """A new array of plain words (see words.py), in the backend's memory."""

    @abstractmethod
    def write_words(self, row: int, word: int, block: Array) -> None:
        """Store plain words from the backend's memory, with their top left corner at this row and word."""

    def stored_planes(self) -> Array:
        """uint64 [planes, words]: its cells' bits in its own order, among others, until a step or a write.

        Bitwise work on these, which `plain_words` then puts in order, saves converting every generation.
        """
        return self.read_words(self.rows, self.words).reshape(self.rule.planes, -1)

    def plain_words(self, plane: Array, rows: range, words: range) -> Array:
        """[1, rows, words]: a window of one plane that is laid out as `stored_planes` are."""
        block = plane.reshape(1, len(self.rows), -1)
        return block[:, place_in(rows, self.rows), place_in(words, self.words)]

    def occupied(self, rows: range, words: range, limit: int = PIECE_WORDS) -> Iterator[tuple[range, range]]:
        """Windows of at most `limit` words, in reading order, outside which these hold only background."""
        return pieces(rows, words, limit)

    def read_pieces(self, rows: range, words: range) -> Iterator[Piece]:
        for band, some in self.occupied(rows, words):
            yield Piece(band.start, some.start, self.read_words(band, some))

    def write_pieces(self, given: Iterable[Piece]) -> None:
        """They may be in any backend's memory. Planes that the rule lacks are dropped."""
        xp, planes = self.backend.xp, self.rule.planes
        for row, word, block in given:
            block = self.backend.from_any(block[:planes])
            if len(block) < planes:
                block = xp.pad(block, ((0, planes - len(block)), (0, 0), (0, 0)))
            self.write_words(row, word, block)

    def read(self, rows: range, columns: range, host: bool = False) -> Array:
        """A new uint8 [rows, columns] array: in the backend's memory, or NumPy's with `host`."""
        return self.read_slices(range(1), rows, columns, host)[0]

    def write(self, row: int, column: int, cells: Array) -> None:
        """Store uint8 [rows, columns], NumPy's or the backend's, with its top left cell at this place."""
        self.write_slices(range(1), row, column, cells[None])

    def read_slices(self, zs: range, ys: range, columns: range, host: bool = False) -> Array:
        """As `read`, for the same rows of each of these slices: [zs, ys, columns]."""
        xp = np if host else self.backend.xp
        cells = xp.empty((len(zs), len(ys), len(columns)), xp.uint8)
        for layers, band, words in self._cell_pieces(zs, ys, columns):
            block = self._read_stack(zs[layers], ys[band], words)
            in_window, in_words = _overlap(columns, words)
            unpacked = unpack(xp, self.backend.to_host(block) if host else block)
            cells[layers, band, in_window] = unpacked.reshape(-1, len(ys[band]), 64 * len(words))[
                ..., in_words
            ]
        return cells

    def write_slices(self, zs: range, y: int, column: int, cells: Array) -> None:
        """As `write`, for [zs, rows, columns] from row `y` of each of these slices on."""
        xp, ys, columns = (
            self.backend.xp,
            range(y, y + cells.shape[1]),
            range(column, column + cells.shape[2]),
        )
        for layers, band, words in self._cell_pieces(zs, ys, columns):
            in_window, in_words = _overlap(columns, words)
            piece = xp.asarray(cells[layers, band, in_window])
            piece = piece.reshape(-1, piece.shape[2])
            if piece.shape[1] < min(self.columns.stop, 64 * words.stop) - 64 * words.start:
                whole_words = unpack(xp, self._read_stack(zs[layers], ys[band], words))
                whole_words[:, in_words] = piece
                piece = whole_words
            self._write_stack(zs[layers], ys[band], words.start, pack(xp, piece, self.rule.planes))

    def _read_stack(self, zs: range, ys: range, words: range) -> Array:
        """As `read_words`, for these rows of one slice after another."""
        blocks = [self.read_words(rows, words) for rows in stretches(zs, ys, self.topology.height)]
        return blocks[0] if len(blocks) == 1 else self.backend.xp.concatenate(blocks, axis=1)

    def _write_stack(self, zs: range, ys: range, word: int, block: Array) -> None:
        for number, rows in enumerate(stretches(zs, ys, self.topology.height)):
            self.write_words(rows.start, word, block[:, number * len(rows) : (number + 1) * len(rows)])

    def _cell_pieces(self, zs: range, ys: range, columns: range) -> Iterator[tuple[slice, slice, range]]:
        """Each piece's place in `zs` and in `ys`, and its words."""
        # Unpacked cells are eight times the size, and on the host should still stay in cache.
        limit, all_words = PIECE_WORDS // 32 if self.backend.xp is np else PIECE_WORDS, words_over(columns)
        deep = max(1, limit // max(1, len(ys) * len(all_words)))
        for z in range(0, len(zs), deep):
            for band, words in pieces(range(len(ys)), all_words, limit):
                yield slice(z, z + deep), slice(band.start, band.stop), words


def _overlap(columns: range, words: range) -> tuple[slice, slice]:
    """The columns that both share, as a slice of `columns` and as a slice of the words' cells."""
    left = 64 * words.start
    start, stop = max(columns.start, left), min(columns.stop, 64 * words.stop)
    return slice(start - columns.start, stop - columns.start), slice(start - left, stop - left)
