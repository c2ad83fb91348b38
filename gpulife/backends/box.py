"""A rectangle of a grid that starts at any cell, read and written as plain words on the host."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from gpulife.backends import hashing
from gpulife.backends.base import Grid
from gpulife.backends.ranges import moved, overlap
from gpulife.backends.words import PIECE_WORDS, column_mask, live_extent, pieces, shifted, words_over

Mode = Literal["or", "xor", "copy"]


@dataclass(frozen=True)
class Box:
    """These rows and columns of a grid, each cell XOR `background`. Its methods count from its own corner."""

    grid: Grid
    rows: range
    columns: range
    background: int = 0

    @classmethod
    def whole(cls, grid: Grid) -> Self:
        """All of a grid, with its empty space reading as 0."""
        return cls(grid, grid.rows, grid.columns, grid.rule.background(grid.generation))

    def true_states(self) -> Self:
        return replace(self, background=0)

    def part(self, rows: slice = slice(None), columns: slice = slice(None)) -> Self:
        return replace(self, rows=self.rows[rows], columns=self.columns[columns])

    def words(self, rows: range, words: range) -> np.ndarray:
        columns = self.columns[64 * words.start : 64 * words.stop]
        block = self._read(moved(rows, self.rows.start), words_over(columns))
        if offset := columns.start % 64:
            block = shifted(block, 64 - offset)[..., 1 : 1 + len(words)]
        block[..., -1] &= hashing.ALL >> np.uint64(-len(columns) % 64)
        return block

    def pieces(self, limit: int = PIECE_WORDS) -> Iterator[tuple[range, range, np.ndarray]]:
        """The rows, words and contents of each piece, in reading order."""
        for rows, words in pieces(range(len(self.rows)), words_over(range(len(self.columns))), limit):
            yield rows, words, self.words(rows, words)

    def paint(self, row: int, column: int, block: np.ndarray, mode: Mode = "or") -> None:
        """Combine plain words with the cells from this position on, as far as they lie in the box."""
        top, left = self.rows.start + row, self.columns.start + column
        rows = overlap(overlap(self.rows, self.grid.local.rows), range(top, top + block.shape[1]))
        columns = overlap(self.columns, range(left, left + 64 * block.shape[2]))
        if not rows or not columns:
            return
        words = words_over(columns)
        block = shifted(block[: self.grid.rule.planes, rows.start - top : rows.stop - top], left % 64)
        inside = column_mask(columns, words)
        block = block[..., words.start - left // 64 : words.stop - left // 64] & inside
        cells = replace(self, grid=self.grid.local)._read(rows, words)
        if mode != "xor":
            cells &= ~inside if mode == "copy" else ~np.bitwise_or.reduce(block)
        cells[: len(block)] ^= block
        self.grid.write_words(rows.start, words.start, self.grid.xp.asarray(self._flip(cells, words)))

    def clear(self) -> None:
        for rows, words in pieces(range(len(self.rows)), words_over(range(len(self.columns)))):
            self.paint(rows.start, 64 * words.start, np.zeros((1, len(rows), len(words)), np.uint64), "copy")

    def copy_to(self, target: "Box") -> None:
        """Give a box of the same size these cells, if it is empty."""
        for rows, words, block in self.pieces():
            if block.any():
                target.paint(rows.start, 64 * words.start, block, "xor")

    def trimmed(self) -> Self:
        """The smallest box that holds every cell that is not 0. Only the empty rim of a large box is read."""
        if len(self.rows) * len(self.columns) <= 64 * PIECE_WORDS // 16:
            extent = next((live_extent(block) for _, _, block in self.pieces()), None)
            rows, columns = extent or (range(0), range(0))
            return self.part(slice(rows.start, rows.stop), slice(columns.start, columns.stop))
        top = self._first_live(0, backwards=False)
        if top is None:
            return self.part(slice(0), slice(0))
        box = self.part(rows=slice(top, self._first_live(0, backwards=True)))
        return box.part(
            columns=slice(box._first_live(1, backwards=False), box._first_live(1, backwards=True))
        )

    def highest_state(self) -> int:
        highest = 0
        for _, _, block in self.pieces():
            state, candidates = 0, np.full(block.shape[1:], hashing.ALL)
            for plane in reversed(range(len(block))):
                if (narrowed := candidates & block[plane]).any():
                    state, candidates = state | 1 << plane, narrowed
            highest = max(highest, state)
            if highest == self.grid.rule.states - 1:
                break
        return highest

    def digest(self) -> int:
        """That of a grid with just these cells."""
        total = 0
        for rows, words, block in self.pieces(PIECE_WORDS // 8):
            live = block != 0
            plane, row, word = (index.astype(np.uint64) for index in np.nonzero(live))
            total += int(hashing.word_hash(plane, row + rows.start, word + words.start, block[live]).sum())
        return total % 2**64

    def _first_live(self, axis: int, backwards: bool) -> int | None:
        """Where the live rows (axis 0) or columns start or stop, found in ever wider bands from an edge."""
        length = len(self.columns if axis else self.rows)
        done, width = 0, 256
        while done < length:
            start = max(0, length - done - width) if backwards else done
            band = slice(start, length - done if backwards else done + width)
            edges = []
            for rows, words, block in (self.part(columns=band) if axis else self.part(rows=band)).pieces():
                if extent := live_extent(block):
                    span = moved(extent[axis], start + (64 * words.start if axis else rows.start))
                    edges += [span.start, span.stop]
            if edges:
                return max(edges) if backwards else min(edges)
            done, width = done + width, width + width // 2
        return None

    def _read(self, rows: range, words: range) -> np.ndarray:
        return self._flip(self.grid.to_host(self.grid.read_words(rows, words)), words)

    def _flip(self, block: np.ndarray, words: range) -> np.ndarray:
        for plane in range(self.background.bit_length()):
            if self.background >> plane & 1:
                block[plane] ^= column_mask(self.grid.columns, words)
        return block
