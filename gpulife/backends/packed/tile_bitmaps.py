"""Bitmaps of a packed grid's tiles, and how a change spreads over them.

A tile is 8 stored rows of a bundle, or of a whole fraction of one. A bitmap is a miniature of one plane,
margins and all: uint64 [bands, pitch], in which bit b of an entry is tile b of that band and column. A band
starts at the first row of cells. Marks reach the margins by a miniature of the plan that fills them
(margins.py), so they cross any seam that cells do.
"""

from typing import Any, NamedTuple

import numpy as np

from gpulife.backends.packed.layout import Layout, record_type
from gpulife.backends.packed.margins import BACKGROUND, Gather, Wrap
from gpulife.backends.packed.stepper import Changes

TILE_ROWS, TILES_A_BAND = 8, 64
BAND_ROWS = TILES_A_BAND * TILE_ROWS

SPREAD = record_type(
    "origin",  # the index of the first cell's entry
    *("bands", "columns", "pitch"),
    "sideways",  # how many columns a change can cross
)


class Waking(NamedTuple):
    """How to find the awake tiles from the marked ones.

    First each of `links`, (target entry, source entry, rotation, mask), adds the source's marks, rotated
    left and masked, to the target's. A negative source is always marked. Then a tile is awake if there is a
    mark any of `offsets` tiles below it, and at most `sideways` columns away.
    """

    links: Any
    offsets: Any
    spread: np.ndarray  # one SPREAD


def bytes_to_track(layout: Layout, tile_width: int) -> int:
    """About what the bitmaps take, with the links of a torus and a list of what is awake."""
    edges = 2 * (layout.slices or 1) * min(layout.margin, 2 * -(-layout.margin // TILE_ROWS))
    faces = 4 * layout.slice_rows // TILE_ROWS if layout.slices else 0
    bands, columns = layout.span.stop // BAND_ROWS + 4, layout.pitch * 32 * layout.phases // tile_width
    return columns * (2 * 8 * bands + 4 * 8 * (edges + faces)) + 48 * bands * layout.pitch * layout.paired


class TileBitmaps:
    def __init__(self, layout: Layout, tile_width: int, xp: Any) -> None:
        self.layout, self.tile_width = layout, tile_width
        self._per_bundle = 32 * layout.phases // tile_width
        self.bands, self.columns = -(-len(layout.span) // BAND_ROWS), -(-layout.width // tile_width)
        self.pitch, self._side = self._per_bundle * layout.pitch, self._per_bundle * layout.side_bundles
        # Room to read a whole word at every offset, which covers the margins too.
        self._above = 1 + (layout.margin + (layout.slice_rows if layout.slices else 0)) // BAND_ROWS
        size = (2 * self._above + self.bands + 1) * self.pitch
        self.awake, self.changed = (xp.zeros(size, np.uint64) for _ in range(2))
        self._origin = self._entry(0, 0)
        self.changes = Changes(self.awake[self._origin :], self.changed[self._origin :])

    @property
    def awake_cells(self) -> Any:
        """[bands, columns], without the margins."""
        return self.changes.awake[: self.bands * self.pitch].reshape(self.bands, -1)[:, : self.columns]

    def _entry(self, tile: Any, column: Any) -> Any:
        return (self._above + tile // TILES_A_BAND) * self.pitch + self._side + column

    def _place(self, offset: Any, bit: Any) -> tuple[Any, Any]:
        """The tile and the column of a bit of the word at an offset in a plane."""
        row, bundle = self.layout.place(offset)
        return row // TILE_ROWS, (32 * bundle + bit) * self._per_bundle // 32

    def plan(self, margins: Wrap | Gather, distance: int, foreign_rows: np.ndarray) -> Waking:
        """For changes that travel so many cells. The rows at the offsets `foreign_rows` may always change."""
        layout = self.layout
        links = self._wrapped(margins) if isinstance(margins, Wrap) else self._gathered(margins)
        tiles = np.unique(layout.place(foreign_rows)[0] // TILE_ROWS)[:, None]
        always = self._links(tiles, np.arange(self.pitch) - self._side, 0, 0)
        always[:, 1] = -1
        offsets = [
            offset
            for down in ((-layout.slice_rows, 0, layout.slice_rows) if layout.slices else (0,))
            for offset in range((down - distance) // TILE_ROWS, -(-(down + distance) // TILE_ROWS) + 1)
        ]
        spread = self._origin, self.bands, self.columns, self.pitch, -(-distance // self.tile_width)
        return Waking(np.concatenate([links, always]), np.unique(offsets), np.array([spread], SPREAD))

    def _links(
        self, tile: Any, column: Any, source_tile: Any, source_column: Any, mask: Any = None
    ) -> np.ndarray:
        """Of single tiles, unless a mask is given. The arguments are broadcast together."""
        fields = np.broadcast_arrays(
            self._entry(tile, column),
            self._entry(source_tile, source_column),
            (tile - source_tile) % TILES_A_BAND,
            1 << tile % TILES_A_BAND if mask is None else mask,
        )
        return np.stack(fields, axis=-1).reshape(-1, 4)

    def _wrapped(self, margins: Wrap) -> np.ndarray:
        layout = self.layout
        pieces, rows = (table[table[:, 1] != BACKGROUND] for table in margins)
        which, bit = np.nonzero(pieces[:, 3:] >> np.arange(32) & 1)
        bits = np.stack([bit, (bit - pieces[which, 2]) % 32], axis=1)
        sides = np.unique(self._place(layout.origin + pieces[which, :2], bits)[1], axis=0)
        columns = np.concatenate([sides, np.arange(self.columns).repeat(2).reshape(-1, 2)])
        tiles = np.unique(layout.place(rows)[0] // TILE_ROWS, axis=0)
        bands = TILES_A_BAND * np.arange(self.bands)[:, None]
        beside = self._links(bands, sides[:, 0], bands, sides[:, 1], mask=-1)
        return np.concatenate([beside, self._links(tiles[:, :1], columns[:, 0], tiles[:, 1:], columns[:, 1])])

    def _gathered(self, margins: Gather) -> np.ndarray:
        targets = margins.words.repeat(np.diff(margins.starts)) << 5 | margins.copies & 31
        cells = np.stack([targets, margins.copies >> 5], axis=1)
        # Most cells come from the same tile as the cell before, and go to the same.
        is_new = np.diff(cells * self._per_bundle // 32, axis=0, prepend=-1).any(axis=1)
        cells = cells[(cells[:, 1] >= 0) & is_new]
        tiles, columns = self._place(cells >> 5, cells & 31)
        bits = self._entry(tiles, columns) * TILES_A_BAND + tiles % TILES_A_BAND
        _, first = np.unique(bits[:, 0] << 32 | bits[:, 1], return_index=True)
        return self._links(tiles[first, 0], columns[first, 0], tiles[first, 1], columns[first, 1])
