"""The sizes of clusters of live cells. Each tile is labelled alone, and they are joined at their rims."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gpulife.analysis.checks import require_universe
from gpulife.analysis.observables.tiles import Tile, Tiling
from gpulife.backends.words import Array
from gpulife.errors import InputError
from gpulife.formats.loops import in_order
from gpulife.results import Result, Table
from gpulife.text import counted
from gpulife.universe import Universe

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Clusters(Result):
    """`count[i]` clusters have `size[i]` cells. The sizes rise."""

    size: np.ndarray
    count: np.ndarray

    @property
    def total(self) -> int:
        return int(self.count.sum())

    @property
    def largest(self) -> int:
        return int(self.size.max(initial=0))

    def table(self) -> Table:
        return Table.of(size=self.size, count=self.count)

    def draw(self, figure: "Figure") -> None:
        axes = figure.subplots()
        axes.plot(self.size, self.count, ".")
        axes.set(xlabel="cells in a cluster", ylabel="clusters", xscale="log", yscale="log")

    def __repr__(self) -> str:
        return f"<{counted(self.total, 'cluster')}, the largest of {counted(self.largest, 'cell')}>"


class _Labelled(NamedTuple):
    """One tile. The clusters that touch its edge are open, and are numbered from 0."""

    closed: Counter[int]  # by size
    open_sizes: np.ndarray
    rim: np.ndarray  # (y, x, cluster) of each live cell at the edge
    beside: np.ndarray  # the same, of each place outside the tile that one of those touches


def _tally(sizes: np.ndarray) -> Counter[int]:
    found = np.unique(sizes[sizes > 0], return_counts=True)
    return Counter(dict(zip(*(column.tolist() for column in found), strict=True)))


def _labelled(tiling: Tiling, tile: Tile, live: np.ndarray, diagonal: bool) -> _Labelled:
    from gpulife.analysis.observables.cluster_kernels import label

    height, left = len(live), 64 * tile.words.start
    width = min(64 * tile.words.stop, tiling.width) - left
    parents, sizes = np.empty((2, height * (width + 1) // 2), np.int32)  # only what is used takes memory
    rim = np.empty((2 * (height + width), 3), np.int64)
    runs, rim_cells = label(live, width, int(diagonal), parents, sizes, rim)
    rim = rim[:rim_cells]
    roots, rim[:, 2] = np.unique(rim[:, 2], return_inverse=True)
    open_sizes, sizes[roots] = sizes[roots].astype(np.int64), 0
    steps = [(y, x, 0) for y, x in product((-1, 0, 1), repeat=2) if diagonal or not x * y]
    beside = (rim[:, None] + steps).reshape(-1, 3)
    y, x, _ = beside.T
    corner = tile.rows.start, left, 0
    is_outside = (y < 0) | (y >= height) | (x < 0) | (x >= width)
    return _Labelled(_tally(sizes[:runs]), open_sizes, rim + corner, beside[is_outside] + corner)


def _joined_sizes(tiling: Tiling, tiles: list[_Labelled]) -> np.ndarray:
    """Those of the open clusters, once they are whole."""
    from gpulife.analysis.observables.cluster_kernels import merge

    sizes, earlier = np.concatenate([tile.open_sizes for tile in tiles]), 0
    for tile in tiles:
        tile.rim[:, 2] += earlier
        tile.beside[:, 2] += earlier
        earlier += len(tile.open_sizes)
    rim_y, rim_x, rim_clusters = np.concatenate([tile.rim for tile in tiles]).T
    y, x, clusters = np.concatenate([tile.beside for tile in tiles]).T
    if not len(y):
        return sizes
    if tiling.topology.is_bounded:
        x, y = tiling.topology.source(x, y)
    else:
        y, x = y % tiling.height if tiling.wraps(0) else y, x % tiling.width if tiling.wraps(1) else x
    # Coordinates are replaced by their ranks, since y * width + x may overflow on the unbounded plane.
    rows, columns = np.unique(rim_y), np.unique(rim_x)
    rim_keys: Array = rows.searchsorted(rim_y) * len(columns) + columns.searchsorted(rim_x)
    keys, order = rows.searchsorted(y) * len(columns) + columns.searchsorted(x), np.argsort(rim_keys)
    found = order[np.searchsorted(rim_keys[order], keys) % len(order)]
    touch = (rim_y[found] == y) & (rim_x[found] == x)
    merge(sizes, clusters[touch], rim_clusters[found[touch]])
    return sizes


def cluster_sizes(universe: Universe, diagonal: bool = True) -> Clusters:
    """Count the clusters of cells that are not 0, joined by sides or, with `diagonal`, by corners too.

    They continue across the grid's seams, whatever its topology.
    """
    require_universe("cluster_sizes", universe)
    with universe.lock:
        space = universe.space
        if space.topology.depth:
            raise InputError("cluster sizes need a grid of two dimensions")
        tiling = Tiling(space)
        jobs = (
            partial(_labelled, tiling, tile, space.backend.to_host(tiling.read_live(tile))[0], diagonal)
            for tile in tiling.tiles(on_host=True)
        )
        parts = space.ranks.each(lambda: list(in_order(jobs)))
    tiles = [tile for part in parts for tile in part]
    counts = _tally(_joined_sizes(tiling, tiles)) if tiles else Counter()
    for tile in tiles:
        counts.update(tile.closed)
    return Clusters(*np.array(sorted(counts.items()), np.int64).reshape(-1, 2).T)
