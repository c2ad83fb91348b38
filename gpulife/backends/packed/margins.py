"""Topologies as tables of copies, so that kernels can fill a packed grid's margins without knowing any."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from gpulife.backends.packed.layout import Layout
from gpulife.rules import Topology

BACKGROUND = -(2**40)  # in place of a source
_CELLS_AT_A_TIME = 2**18


class Wrap(NamedTuple):
    """The margins of a plain torus or a plane, where every row is treated alike.

    Each of `pieces` is (target word, source word, rotation, mask), as offsets in a row: the source is
    rotated left, and stored under the mask. Each of `rows` is the offsets of (margin row, its source).
    A margin row takes the source's bundles as they are, and then its pieces from the source too.
    """

    pieces: np.ndarray
    rows: np.ndarray


class Gather(NamedTuple):
    """The margins of any topology, cell by cell.

    The word at offset `words[i]` takes the cells `copies[starts[i]:starts[i + 1]]`. Each is
    source offset << 10 | source bit << 5 | target bit.
    """

    words: np.ndarray
    starts: np.ndarray
    copies: np.ndarray


def plan_margins(layout: Layout, topology: Topology, depth: int) -> Wrap | Gather:
    """How to fill the `depth` cells beyond every edge."""
    if topology.is_plain_torus or topology.has_dead_edges:
        wraps = topology.kind == "torus"
        return Wrap(side_pieces(layout, wraps, depth), _margin_rows(layout, wraps, depth))
    return _gather(layout, topology, depth)


def side_pieces(layout: Layout, wraps: bool, depth: int) -> np.ndarray:
    x = np.r_[-depth:0, layout.width : layout.width + depth]
    (target, target_bit), (source, source_bit) = layout.locate(x), layout.locate(x % layout.width)
    rotation = (target_bit - source_bit) % 32
    if not wraps:
        source[:], rotation[:] = BACKGROUND, 0
    cells = sorted(zip(*(column.tolist() for column in (target, source, rotation, target_bit)), strict=True))
    pieces = groupby(cells, key=lambda cell: cell[:3])
    return np.array([(*piece, sum(1 << cell[3] for cell in group)) for piece, group in pieces], np.int64)


def _margin_rows(layout: Layout, wraps: bool, depth: int) -> np.ndarray:
    height, slices = layout.height, layout.slices or 1
    y, z = (axis.ravel() for axis in np.meshgrid(np.r_[-depth:0, height : height + depth], range(slices)))
    if layout.slices:
        face_y, face_z = np.meshgrid(np.arange(-depth, height + depth), (-1, slices))
        y, z = np.r_[y, face_y.ravel()], np.r_[z, face_z.ravel()]
    sources = layout.row_offset(y % height, z % slices) if wraps else np.full_like(y, BACKGROUND)
    return np.stack([layout.row_offset(y, z), sources], axis=1).astype(np.int64)


def _gather(layout: Layout, topology: Topology, depth: int) -> Gather:
    width, height = layout.width, layout.height
    whole, sides = np.arange(-depth, width + depth), np.r_[-depth:0, width : width + depth]
    zones = (whole, range(-depth, 0)), (sides, range(height)), (whole, range(height, height + depth))
    # A few rows at a time, because working out a cell's source takes ten times the memory of the answer.
    parts = [
        _gather_cells(layout, topology, *(axis.ravel() for axis in np.meshgrid(x, rows[top : top + tall])))
        for x, rows in zones
        for tall in [1 + _CELLS_AT_A_TIME // len(x)]
        for top in range(0, len(rows), tall)
    ]
    words, counts, copies = map(np.concatenate, zip(*parts, strict=True))
    return Gather(words, np.r_[0, np.cumsum(counts)], copies)


def _gather_cells(layout: Layout, topology: Topology, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, ...]:
    """The words that hold these cells, how many each holds, and the copies in that order."""
    source_x, source_y = topology.source(x, y)
    (target, target_bit), (source, source_bit) = layout.locate(x), layout.locate(source_x)
    target += layout.row_offset(y)
    source = np.where(source_x < 0, BACKGROUND, source + layout.row_offset(source_y))
    copies = (source << 10 | source_bit << 5 | target_bit)[np.argsort(target, kind="stable")]
    return *np.unique(target, return_counts=True), copies
