"""Copying and writing a rectangle of cells, at the cost of its occupied parts alone."""

import dataclasses
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

from gpulife.backends.ranges import hull, moved, overlap
from gpulife.errors import InputError
from gpulife.formats.pattern import Block, Pattern, SparseCells
from gpulife.formats.placing import paint
from gpulife.render.camera import Region
from gpulife.space import Box, Space

MOST_EDITED_BYTES = 1 << 27


def too_large() -> InputError:
    return InputError(f"the selection is too large: its packed cells may take {MOST_EDITED_BYTES >> 20} MiB")


class Copy(NamedTuple):
    cells: Pattern
    size: int  # in bytes


class Area(NamedTuple):
    """A region of some slices. Its cells are read and written XOR the background, as they are shown."""

    region: Region
    slices: range = range(1)

    def box(self, space: Space, z: int) -> Box:
        x, y, width, height = self.region
        top = z * space.topology.height + y
        return dataclasses.replace(space.held, rows=range(top, top + height), columns=range(x, x + width))

    def copy(self, space: Space, most_bytes: int) -> Copy | None:
        """None if it would take more memory than that."""
        if space.storage == "tree":  # A part of a tree is seldom larger than the whole.
            cells = SparseCells(self.box(space, 0).quadtree(), *self.region[:2])
            return Copy(self._pattern(space, []).with_cells(cells), space.copy_bytes)
        blocks, size = [], 0
        for block in self._live_blocks(space):
            blocks.append(block)
            if (size := size + block.words.nbytes) > most_bytes:
                return None
        return Copy(self._pattern(space, blocks), size)

    def make_room(self, space: Space, cells: Pattern) -> None:
        """Get an unbounded space ready for a pattern of this area's size, most of which may be empty."""
        if space.topology.is_bounded:
            return
        box, rows, columns = self.box(space, 0), [], []
        if cells.sparse:
            space.make_room(box.rows, box.columns, sparse=True)
            return
        for x, y, _, words in cells.blocks():
            rows.append(overlap(box.rows, moved(range(words.shape[1]), box.rows.start + y)))
            columns.append(overlap(box.columns, moved(range(64 * words.shape[2]), box.columns.start + x)))
        if rows:
            space.make_room(reduce(hull, rows), reduce(hull, columns))

    def add(self, space: Space, cells: Pattern) -> None:
        self.make_room(space, cells)
        paint(space, cells, (*self.region[:2], self.slices.start), "or", space.background)

    def clear(self, space: Space) -> None:
        if space.storage == "tree":
            self.box(space, 0).clear()
            return
        live = self._pattern(space, list(self._live_blocks(space)))
        paint(space, live, (*self.region[:2], self.slices.start), "xor", space.background)

    def replace(self, space: Space, cells: Pattern) -> None:
        self.make_room(space, cells)  # If that fails, nothing is lost.
        self.clear(space)
        self.add(space, cells)

    def _pattern(self, space: Space, blocks: list[Block]) -> Pattern:
        return Pattern(*self.region[2:], blocks.__iter__, space.rule.states)

    def _live_blocks(self, space: Space) -> Iterator[Block]:
        for layer, z in enumerate(self.slices):
            box = self.box(space, z)
            for rows, columns in box.occupied():
                part = box.part(slice(rows.start, rows.stop), slice(columns.start, columns.stop))
                for down, across, block in part.pieces():
                    if block.any():
                        yield Block(columns.start + 64 * across.start, rows.start + down.start, layer, block)
