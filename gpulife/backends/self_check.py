"""Trials of each kind of kernel against the reference, on small grids of awkward sizes.

A trial uses the rule at hand where it can, so that it compiles little that the run would not.
`Backend.require` remembers each result for the device, its driver, the compiler and gpulife's source.
"""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from gpulife.backends.hashing import GOLDEN, density_threshold
from gpulife.backends.packed.tile_bitmaps import TILE_ROWS
from gpulife.backends.pairs import count_pairs
from gpulife.backends.reference import ReferenceBackend, soup_words
from gpulife.backends.samples import Query, reference_samples
from gpulife.rules import Rule, Topology, parse_rule

if TYPE_CHECKING:
    from gpulife.backends.packed.backend import PackedBackend
    from gpulife.backends.packed.grid import PackedGrid

# The first ends in the middle of a word, a vector and a warp. The second has no seam inside a word, which
# the CPU's kernels treat apart.
_WIDTHS = 2131, 4096
_NARROW = 131
_FOUR_PHASES = 3795  # a ragged width that fills whole vectors of any length with four phases
_HEIGHT = 67  # enough for the deepest pass of a GPU
_SOUP = 0.375, 1  # the density and the seed
_LONGEST_REACH = 8  # past which the reference would take too long
_FOR_LONG_REACH = "R8,C0,M1,S100..180,B90..130,NM"
_FOR_CHANCE = "~update=0.7~noise=0.001"
_FOR_MIXED_WORLDS = "B3/S23;R2,C0,M1,S6..11,B7..9,NM@9,5,99,40"

# Sets a trial grid up, and gives the generations of each call by which to step it.
Plan = Callable[[Any], Iterable[int]]


def kind_of(grid: "PackedGrid") -> str:
    """What sets the code that steps this grid apart, other than the gates of its rule."""
    rule, topology = grid.rule, grid.topology
    edges = (
        "a torus" if topology.is_plain_torus else "a plane" if topology.has_dead_edges else "a twisted grid"
    )
    flashing = " under B0" if rule.background(1) else ""
    return f"{rule.planes}-bit cells by {grid.stepper.name} on {edges} in {rule.dimensions}D{flashing}"


def _trial_pair(like: "PackedGrid", width: int) -> "tuple[PackedGrid, Any]":
    """A small grid of the same kind, and the reference's."""
    rule, old = like.rule, like.topology
    if rule.region_planes or rule.reach > _LONGEST_REACH:
        chance = _FOR_CHANCE * rule.is_random
        rule = parse_rule((_FOR_MIXED_WORLDS if rule.region_planes else _FOR_LONG_REACH) + chance)
    if old.is_plain_torus or old.has_dead_edges:
        topology = Topology(old.kind, width, _HEIGHT, old.depth and 3)
    else:
        topology = Topology("klein", width, _HEIGHT, twisted="x")
    return like.backend.unchecked_grid(rule, topology), ReferenceBackend().grid(rule, topology)


def _steps_alike(fast: "PackedGrid", reference: Any, calls: Iterable[int]) -> bool | None:
    for generations in calls:
        fast.step(generations)
        reference.step(generations)
    if fast.digest() != reference.digest():
        return False
    return True if len(np.unique(reference.cells[_HEIGHT // 16])) > 1 else None


def try_stepping(
    like: "PackedGrid", plan: Plan | None = None, widths: Iterable[int] = _WIDTHS
) -> bool | None:
    """A soup, stepped by default through one full pass and one generation."""
    results = []
    for width in widths:
        pair = fast, _ = _trial_pair(like, width)
        for grid in pair:
            grid.fill_soup(*_SOUP)
        results.append(_steps_alike(*pair, plan(fast) if plan else (fast.stepper.depth_for(2**62), 1)))
    return False if False in results else all(results) or None


def try_many_passes(like: "PackedGrid", plan: Plan) -> bool:
    """The grid is narrow, so that the reference keeps up."""
    return try_stepping(like, plan, [_NARROW]) is not False


def try_skipping(like: "PackedGrid", deep: bool) -> bool | None:
    """Patches of soup at the seams grow into empty tiles that have fallen asleep."""
    pair = fast, _ = _trial_pair(like, _WIDTHS[0])
    if fast.layout.phases < like.layout.phases:  # or it would compile a kernel that the grid does not use
        pair = fast, _ = _trial_pair(like, _FOUR_PHASES)
    fast.track_always()
    patch = soup_words(fast.rule, range(9), range(2), *_SOUP)
    for grid in pair:
        for row, word in ((0, 0), (20, 14), (_HEIGHT - 9, 29)):
            grid.write_words(row, word, grid.backend.xp.asarray(patch))
    agrees = _steps_alike(*pair, [4 * fast.stepper.tracked_depth] if deep else [1] * 12)
    return _wakes_neighbours(fast) and agrees


def _wakes_neighbours(grid: "PackedGrid") -> bool:
    """A mark on the corner tile must wake the tiles around it, across the seams too."""
    bitmaps, width = grid.bitmaps, grid.stepper.tile_width
    bitmaps.changed.fill(0)
    bitmaps.changes.changed[:1] = 1
    grid.wake(1)
    x, y = grid.topology.source(*np.meshgrid([-1, 0, width], [-1, 0, TILE_ROWS]))
    x, y = x[x >= 0], y[x >= 0]
    return bool(
        (
            grid.backend.to_host(bitmaps.awake_cells)[0, x // width] >> (y // TILE_ROWS).astype(np.uint64) & 1
        ).all()
    )


def try_storage(backend: "PackedBackend") -> bool:
    """Writing, reading, counting and measuring cells of several planes."""
    rule, topology = parse_rule("B2/S/C3"), Topology("torus", _WIDTHS[0], _HEIGHT)
    block, found = soup_words(rule, range(40), range(30), 0.01, 2), []
    for grid in (backend.unchecked_grid(rule, topology), ReferenceBackend().grid(rule, topology)):
        grid.write_words(5, 3, grid.backend.xp.asarray(block))
        words = grid.read_words(grid.rows[3:], grid.words[1:])
        found.append(
            [grid.backend.to_host(words), grid.population(), grid.digest(), *grid.backend.measure(words)]
        )
    return all(map(np.array_equal, *found))


def try_sampling(backend: "PackedBackend") -> bool:
    """Blocks within a word, of a word, and of several."""
    width, grid = (
        _WIDTHS[0],
        backend.unchecked_grid(parse_rule("B3/S23"), Topology("torus", _WIDTHS[0], _HEIGHT)),
    )
    grid.fill_soup(0.1, seed=1)
    queries = [
        Query(level, range(-(-_HEIGHT >> level)), range(1, -(-width >> level))) for level in (0, 3, 6, 8)
    ]
    return all(
        np.array_equal(backend.to_host(grid.sample(each)), reference_samples(grid, each)) for each in queries
    )


def try_pairs(backend: "PackedBackend") -> bool:
    """Partners within a word, across words and in other rows, with a short last band."""
    block = soup_words(parse_rule("B2/S/C3"), range(_HEIGHT), range(40), *_SOUP)
    arrays = block, np.array([[0, 0, 0, 0], [0, 1, 3, 64], [1, 0, 1, 77]]), block[0, :2, :37].copy()
    words, pairs, masks = map(backend.xp.asarray, arrays)
    found = backend.count_pairs(words, pairs, masks, 60, 16)
    return np.array_equal(backend.to_host(found), count_pairs(*arrays, 60, 16))


def try_batches(backend: "PackedBackend", batch_class: Any) -> bool:
    """Soups that settle at different times, by their cells and their cycles."""
    from gpulife.circuit.synthesis import synthesize

    rule, topology = parse_rule("B3/S23"), Topology("torus", 37, 5)
    count, generations, xp = 9, 60, backend.xp
    batch = batch_class(backend.machine, synthesize(rule, backend.machine.gates), 1, topology, count, 64)
    everyone = xp.arange(count, dtype=np.int64)
    batch.begin(xp.zeros(count, np.uint32))
    thresholds = np.full(count, density_threshold(_SOUP[0]), np.uint64)
    batch.fill_soups(xp.arange(count, dtype=np.uint64), xp.asarray(thresholds))
    batch.advance(everyone, 0, generations)
    batch.find_cycles(everyone, generations - 1, generations)
    found = zip(batch.measure(batch.cells).digest, batch.to_host(batch.periods), strict=True)
    return list(found) == [_digest_and_period(rule, topology, seed, generations) for seed in range(count)]


def try_varying_batches(backend: "PackedBackend", batch_class: Any) -> bool:
    """Each kind of draw, in part blocks and with seeds that fill both halves of the key."""
    from gpulife.circuit.synthesis import synthesize

    rule, topology = parse_rule("B3/S23~b3=0.9" + _FOR_CHANCE), Topology("torus", 70, 21)
    seeds, xp, expected = np.arange(5, dtype=np.uint64) * GOLDEN, backend.xp, []
    stencil = synthesize(rule.turn(0), backend.machine.gates)
    batch = batch_class(backend.machine, rule, [stencil], topology, len(seeds), 3)
    batch.begin(xp.zeros(len(seeds), np.uint32))
    batch.seeds = xp.asarray(seeds)
    batch.fill_soups(batch.seeds, xp.asarray(np.full(len(seeds), density_threshold(_SOUP[0]), np.uint64)))
    batch.advance(xp.arange(len(seeds), dtype=np.int64), 0, 3)
    for seed in seeds.tolist():
        grid = ReferenceBackend().grid(rule, topology)
        grid.fill_soup(_SOUP[0], seed)
        grid.seed = seed
        grid.step(3)
        expected.append(grid.digest())
    return batch.measure(batch.cells).digest.tolist() == expected


def _digest_and_period(rule: Rule, topology: Topology, seed: int, generations: int) -> tuple[int, int]:
    grid, states = ReferenceBackend().grid(rule, topology), []
    grid.fill_soup(_SOUP[0], seed)
    for _ in range(generations):
        states.append(grid.cells.tobytes())
        grid.step(1)
    return grid.digest(), next((age for age in range(1, generations) if states[-1 - age] == states[-1]), 0)
