"""Observables that count pairs of cells over the whole grid: states, correlations and block entropy."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import product

import numpy as np

from gpulife.analysis.checks import require_universe
from gpulife.analysis.observables.tiles import Tiling
from gpulife.arguments import Size, sides, whole_number
from gpulife.backends.hashing import ALL
from gpulife.backends.words import Array
from gpulife.errors import InputError
from gpulife.parallel.threads import parallel_for
from gpulife.space import Space
from gpulife.universe import Universe

LARGEST_PATTERN = 16  # cells
_MOST_PAIRED, _MOST_PAIRED_ON_A_GPU = 5, 9  # cells of a pattern; counting pairs takes twice as long for each
_WORDS_WORTH_WINDOWS = 2**10
_BAND = 64
_PAIRS_AT_ONCE = 128

# Plain words, and the rows and the mask of columns that count.
_Counted = tuple[Array, int, Array]
_Reader = Callable[[Tiling], Iterable[_Counted]]


def _totals(space: Space, pairs: Sequence[Sequence[int]], read: _Reader) -> Array:
    """The count of each pair (see backends/pairs.py), over all the blocks that every rank reads."""

    def count(readable: Space) -> np.ndarray:
        xp, count_pairs = space.backend.xp, space.backend.pair_counter()
        listed, totals = xp.asarray(np.array(pairs, np.int64)), xp.zeros(len(pairs), np.uint64)
        for block, rows, mask in read(Tiling(space, readable)):
            for first in range(0, len(pairs), _PAIRS_AT_ONCE):
                some = slice(first, first + _PAIRS_AT_ONCE)
                totals[some] += count_pairs(block, listed[some], mask, rows, _BAND).sum(axis=(1, 2))
        return space.backend.to_host(totals)

    return np.sum(space.map_ranks(count), axis=0).astype(np.int64)


def _by_value(tiling: Tiling, *numbers: Sequence[Array]) -> Array:
    """For each number, given as its bit planes, a plane for each value in turn: the cells that hold it."""
    xp, start = tiling.backend.xp, 0
    found = xp.empty((sum(2 ** len(bits) for bits in numbers), *numbers[0][0].shape), np.uint64)
    for bits in numbers:
        values, start = found[start:], start + 2 ** len(bits)
        values[0].fill(np.uint64(2**64 - 1))
        for place, bit in enumerate(bits):
            clear = values[: 2**place]
            clear ^= xp.bitwise_and(clear, bit, out=values[2**place : 2 ** (place + 1)])
    return found


def _histogram(space: Space, bits: int, values: int, read: _Reader) -> Array:
    """How many cells hold each value from 1 on, of a number whose bit planes `read` gives.

    A value is a pair of its low half and its high half, so few planes serve many values.
    """
    low = bits // 2

    def halves(tiling: Tiling) -> Iterator[_Counted]:
        for planes, rows, mask in read(tiling):
            yield _by_value(tiling, planes[low:], planes[:low]), rows, mask

    highs = 2 ** (bits - low)
    return _totals(
        space, [(value >> low, highs + value % 2**low, 0, 0) for value in range(1, values)], halves
    )


def state_counts(universe: Universe) -> np.ndarray:
    """[states]: how many cells of `to_numpy()` are in each."""

    def read(tiling: Tiling) -> Iterator[_Counted]:
        return ((tiling.read(tile), len(tile.rows), tiling.mask(tile)) for tile in tiling.tiles())

    with universe.lock:
        space, cells = universe.space, math.prod(universe.shape)
        rule = space.rule
        live = (
            _histogram(space, rule.planes, rule.states, read).tolist()
            if rule.states > 2
            else [space.population()]
        )
    return np.array([cells - sum(live), *live], np.int64 if cells < 2**63 else object)


def correlation(universe: Universe, r_max: int) -> np.ndarray:
    """[r_max + 1]: the mean over the axes of <n(x) n(x + r)> - <n>^2, where n is 1 if a cell is not 0.

    Pairs wrap round a plain torus. On any other grid, the mean is over the pairs that lie inside it.
    """
    require_universe("correlation", universe)
    with universe.lock:
        space, shape = universe.space, universe.shape
        axes, cells, wraps = range(len(shape)), float(math.prod(shape)), Tiling(space).wraps
        if not cells:
            raise InputError("an empty unbounded universe has no cells to correlate")
        longest = min([max(shape), *(shape[axis] - 1 for axis in axes if not wraps(axis))])
        if (r_max := whole_number("r_max", r_max)) > longest:
            raise InputError(f"r_max must be at most {longest} on this grid, not {r_max}")
        distances, means = np.arange(r_max + 1), np.zeros(r_max + 1)
        for axis, side in enumerate(shape):
            both = _pairs_along(space, shape[axis:], min(r_max, side - 1))
            means += both[distances % side] / (cells / side * (side - (not wraps(axis)) * distances))
        return means / len(shape) - (both[0] / cells) ** 2


def _pairs_along(space: Space, shape: tuple[int, ...], furthest: int) -> np.ndarray:
    """How many pairs of live cells lie 0 to `furthest` apart, along the first of these last axes."""
    down, across = (math.prod(shape[1:-1]), 0) if len(shape) > 1 else (0, 1)
    period = math.prod(shape[:-1]) if down else 0

    def read(tiling: Tiling) -> Iterator[_Counted]:
        for tile in tiling.tiles(period):
            block = tiling.read_live(tile, furthest * down, furthest * across, period)
            yield block, len(tile.rows), tiling.mask(tile)

    return _totals(space, [(0, 0, r * down, r * across) for r in range(furthest + 1)], read)


def block_entropy(universe: Universe, block: Size = 2) -> float:
    """The Shannon entropy, in bits, of the pattern of cells that are not 0 in a block placed anywhere.

    `block` is a side, or a width and a height. Blocks wrap as the pairs of `correlation` do.
    """
    require_universe("block_entropy", universe)
    given = sides(block)
    wide, tall = given[0], given[-1]
    if len(given) > 2 or wide * tall > LARGEST_PATTERN:
        raise InputError(f"a block for entropy is flat, with at most {LARGEST_PATTERN} cells, not {block!r}")
    with universe.lock:
        space, (*depth, height, width) = universe.space, universe.shape
        wraps = Tiling(space).wraps
        if space.topology.is_bounded and (wide > width or tall > height):
            raise InputError(f"a {wide}x{tall} block does not fit the grid, {space.topology.size_text}")
        rows, columns = height - (not wraps(-2)) * (tall - 1), width - (not wraps(-1)) * (wide - 1)
        if min(rows, columns) < 1:
            return 0.0

        def read(tiling: Tiling) -> Iterator[_Counted]:
            for tile in tiling.tiles(height, with_rim=True):
                if counted := len(tile.rows[: max(0, rows - tile.rows.start % height)]):
                    (live,) = tiling.read_live(tile, tall - 1, 64, height)
                    yield live, counted, tiling.mask(tile, less=width - columns)

        by_pairs = wide * tall <= (_MOST_PAIRED_ON_A_GPU if space.backend.is_gpu else _MOST_PAIRED)
        counts = (_patterns_by_pairs if by_pairs else _patterns_one_by_one)(space, wide, tall, read)
    shares = counts[counts > 0] / float(math.prod(depth) * rows * columns)
    empty = 1 - shares.sum()
    return float(abs(shares @ np.log2(shares) + (empty * math.log2(empty) if empty > 0 else 0)))


def _patterns_by_pairs(space: Space, wide: int, tall: int, read: _Reader) -> np.ndarray:
    def as_bits(tiling: Tiling) -> Iterator[_Counted]:
        """For each cell of a block, the plane that has it where the block's corner is."""
        for live, rows, mask in read(tiling):
            moved = [live[:, :-1], *(live[:, :-1] >> x | live[:, 1:] << 64 - x for x in range(1, wide))]
            yield [plane[y : y + rows] for y, plane in product(range(tall), moved)], rows, mask

    return _histogram(space, wide * tall, 2 ** (wide * tall), as_bits)


@cache
def _patterns_in_windows(wide: int, tall: int) -> list[np.ndarray]:
    """For each of the four blocks at the corner of a 4 x 4 window, its pattern in every window."""
    windows = np.arange(1 << 16)
    return [
        np.sum(
            [(windows >> 4 * (top + y) + left & 2**wide - 1) << wide * (tall - 1 - y) for y in range(tall)], 0
        )
        for top, left in product(range(2), repeat=2)
    ]


def _patterns_one_by_one(space: Space, wide: int, tall: int, read: _Reader) -> np.ndarray:
    from gpulife.analysis.observables.pattern_kernel import add_patterns, count_windows

    def count(readable: Space) -> np.ndarray:
        counts, to_host = np.zeros(2 ** (wide * tall), np.int64), space.backend.to_host
        windows = np.zeros(1 << 16, np.int64)
        for live, rows, mask in read(Tiling(space, readable)):
            live, (mask,) = to_host(live), to_host(mask)
            # A window holds four small blocks. The part words and the odd row that are left go one by one.
            pairs, words = rows // 2, int(np.count_nonzero(mask == ALL))
            if wide <= 3 and tall == 3 and pairs * words >= _WORDS_WORTH_WINDOWS:
                for some in parallel_for(count_windows, pairs, 50 * pairs * words, live, words, pairs):
                    windows += some
                add_patterns(live[2 * pairs :], mask[:words], rows % 2, wide, tall, counts)
                live, mask = np.ascontiguousarray(live[:, words:]), mask[words:]
            add_patterns(live, mask, rows, wide, tall, counts)
        if len(seen := np.flatnonzero(windows != 0)):
            for patterns in _patterns_in_windows(wide, tall):
                np.add.at(counts, patterns[seen], windows[seen])
        return counts[1:]

    return np.sum(space.map_ranks(count), axis=0)
