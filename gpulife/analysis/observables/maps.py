"""Observables that are pictures: the density in blocks, and its mean and its changes over time."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from gpulife.analysis.checks import require_universe
from gpulife.analysis.factors import divisors
from gpulife.analysis.observables.counter import PlaneCounter
from gpulife.analysis.observables.tiles import Tile, Tiling, any_plane
from gpulife.arguments import whole_number
from gpulife.backends.hashing import ALL
from gpulife.backends.memory import require_result_room
from gpulife.backends.words import Array, unpack
from gpulife.errors import InputError
from gpulife.space import Space
from gpulife.universe import Universe

_SMALL_BLOCK = 8  # below this, counting each generation's blocks would be too slow, whatever memory it saved
_PLACES = 8  # of a count over many generations, so that it unpacks to a byte


class _Blocks:
    """A sum for each block of a rank's own rows. In three dimensions, each slice has its own at first."""

    def __init__(self, universe: Universe, block: int) -> None:
        space, self.block = universe.space, whole_number("the block size", block, 1, 2**31)
        if (common := math.gcd(*space.topology.shape)) % self.block:
            nearest = min(divisors(common), key=lambda size: abs(size - self.block))
            raise InputError(
                f"a block of {self.block} does not divide {space.topology.size_text}: {nearest} does"
            )
        self.ranks, self.tiling = space.ranks, Tiling(space)
        self.shape = tuple(-(-side // self.block) for side in universe.shape)
        self.stacked = math.prod(universe.shape[:-2]) * self.shape[-2], self.shape[-1]
        own = self.tiling.own_rows
        self.top, bottom = own.start // self.block, -(-own.stop // self.block)
        needed = 8 * math.prod(self.stacked) * (1 if self.ranks.size == 1 else 3)
        self.ranks.each(lambda: require_result_room(needed, "choose a larger block"))
        self.sums = np.zeros((bottom - self.top, self.shape[-1]))
        self._count_pairs, self._plan = self.ranks.own(space.backend.pair_counter), cache(self._plan_columns)

    def _plan_columns(self, words: range) -> tuple[Array, Array, np.ndarray]:
        """The pairs and masks that count each block's part of each word, and each block's first part."""
        block, xp = self.block, self.tiling.backend.xp
        left, right = 64 * words.start, min(64 * words.stop, self.tiling.width)
        lefts = np.arange(left, right, 64)
        parts = int(((lefts + 63) // block - lefts // block).max()) + 1
        edges = np.clip((lefts // block + np.arange(parts + 1)[:, None]) * block - lefts, 0, 64)
        below = ~(ALL << edges.astype(np.uint64))
        starts = np.maximum(np.arange(left - left % block, right, block), left)
        firsts = (starts - left) // 64 * parts + starts // block - (starts - starts % 64) // block
        return xp.zeros((parts, 4), np.int64), xp.asarray(below[1:] ^ below[:-1]), firsts

    def add(self, tile: Tile, planes: Array) -> None:
        """Add a number for each cell of a tile, given as plain words."""
        backend, block = self.tiling.backend, self.block
        sums = self.sums[tile.rows.start // block - self.top :, 64 * tile.words.start // block :]
        if block == 1:
            numbers = unpack(np, backend.to_host(planes))[:, : sums.shape[1]]
            sums[: len(numbers), : numbers.shape[1]] += numbers
            return
        pairs, masks, firsts = self._plan(tile.words)
        head = -tile.rows.start % block  # rows of blocks that began above the tile
        for place in range(len(planes)):
            for row, part in enumerate(
                planes[place : place + 1, rows] for rows in (np.s_[:head], np.s_[head:])
            ):
                if not part.size:
                    continue
                counts = backend.to_host(self._count_pairs(part, pairs, masks, part.shape[1], block))
                counts = counts.transpose(1, 2, 0).reshape(counts.shape[1], -1)
                if 64 % block:
                    counts = np.add.reduceat(counts, firsts, axis=1, dtype=np.int64)
                counts, top = counts[:, : len(firsts)], row if head else 0
                sums[top : top + len(counts), : len(firsts)] += counts << place if place else counts

    def means(self, samples: int = 1) -> np.ndarray:
        """Over each block's cells, and so many samples, of all the ranks."""
        sums = self.sums
        if self.ranks.size > 1:
            sums = np.zeros(self.stacked)
            for top, part in self.ranks.allgather((self.top, self.sums)):
                sums[top : top + len(part)] += part
        if len(self.shape) == 3:
            sums = sums.reshape(self.shape[0], self.block, *self.shape[1:]).sum(axis=1)
        sums /= samples * self.block ** len(self.shape)
        return sums


def coarse(universe: Universe, block: int) -> np.ndarray:
    """The share of cells that are not 0 in each `block` x `block` square, or in 3D each cube."""
    with universe.lock:
        blocks = _Blocks(universe, block)
        for tile in blocks.tiling.tiles():
            blocks.add(tile, blocks.tiling.read_live(tile))
        return blocks.means()


def time_average(universe: Universe, generations: int, block: int = 1) -> np.ndarray:
    """Step a universe, and give the mean of `universe.coarse(block)` after each generation."""
    require_universe("time_average", universe)
    return _mean_over_time(universe, generations, block, of_changes=False)


def activity_map(universe: Universe, generations: int, block: int = 1) -> np.ndarray:
    """Step a universe, and give the share of generations in which a cell changed: its mean in each block."""
    require_universe("activity_map", universe)
    return _mean_over_time(universe, generations, block, of_changes=True)


def _mean_over_time(universe: Universe, generations: int, block: int, of_changes: bool) -> np.ndarray:
    generations, block = whole_number("generations", generations, 1), whole_number("the block size", block, 1)
    with universe.lock:
        if not universe.bounded:
            raise InputError("a map over time needs a bounded grid: give a size")
        blocks, local = _Blocks(universe, block), universe.space.local

        def add_to_blocks(planes: list[Array]) -> None:
            for tile in blocks.tiling.tiles():
                parts = [local.plain_words(plane, *tile) for plane in planes]
                blocks.add(tile, local.backend.xp.concatenate(parts) if parts[1:] else parts[0])

        counter = universe.space.ranks.own(lambda: _counter_for(local, block, of_changes, blocks.sums.nbytes))
        for done, plane in enumerate(_planes_over_time(universe, generations, of_changes), 1):
            if not counter:
                add_to_blocks([plane])
                continue
            counter.add(plane)
            if done == generations or counter.added == 2**_PLACES - 1:
                add_to_blocks(counter.totals())
                if done < generations:
                    counter.clear()
        return blocks.means(generations)


def _counter_for(local: Space, block: int, of_changes: bool, result_bytes: int) -> PlaneCounter | None:
    """None if the blocks are large enough to be counted in every generation, and memory is short."""
    planes, backend = local.stored_planes(), local.backend
    needed = (len(planes) > 1) * planes[0].nbytes + of_changes * planes.nbytes
    needed, counting = needed + (not backend.is_gpu) * result_bytes, 2 * _PLACES * planes[0].nbytes
    is_counting = block < _SMALL_BLOCK or needed + counting < backend.free_memory() // 16
    require_result_room(needed + is_counting * counting, "choose a larger block", backend.free_memory)
    return PlaneCounter(backend, planes[0], _PLACES) if is_counting else None


def _planes_over_time(universe: Universe, generations: int, of_changes: bool) -> Iterator[Array]:
    """After each generation, a stored plane of the cells that live, or that have just changed."""
    local = universe.space.local
    before = local.stored_planes().copy() if of_changes else None
    for _ in range(generations):
        universe.step()
        cells = local.stored_planes()
        if before is None:
            yield any_plane(cells)[0]
        else:
            before ^= cells
            yield any_plane(before)[0]
            before[...] = cells
