"""What is measured of each universe, in its plain definition: one grid at a time, under any rule."""

from collections import OrderedDict
from functools import cache
from typing import NamedTuple

import numpy as np

from gpulife.backends import Grid, create_grid
from gpulife.backends.hashing import GOLDEN, mix
from gpulife.rules import Rule, Topology

LONGEST_PERIOD = 2**15  # bounds what must be remembered, however long the run

GROWTH_GENERATIONS = 120
GROWTH_TRIALS = 3


class Outcome(NamedTuple):
    """Of one universe, or arrays of many. With no repeat by the last generation, the first two are 0."""

    lifespan: int | np.ndarray  # the first generation that comes again
    period: int | np.ndarray
    population: int | np.ndarray  # at the last generation, as is the rest
    changed: int | np.ndarray
    digest: int | np.ndarray


def follow(grid: Grid, generations: int) -> Outcome:
    """Step a grid from generation 0, and skip the whole laps once it is on a cycle."""

    def state() -> tuple[int, int]:
        return grid.digest(), grid.rule.background(grid.generation) if grid.topology.kind == "plane" else 0

    seen = OrderedDict({state(): 0})
    while grid.generation < generations:
        population, changed = grid.step_counting()
        if (key := state()) in seen:
            period = grid.generation - seen[key]
            if left := (generations - grid.generation) % period:
                grid.step(left - 1)
                population, changed = grid.step_counting()
            return Outcome(seen[key], period, population, changed, grid.digest())
        seen[key] = grid.generation
        if len(seen) > LONGEST_PERIOD:
            seen.popitem(last=False)
    return Outcome(0, 0, population, changed, grid.digest())


@cache
def small_seeds(dimensions: int, reach: int, soup_states: int) -> tuple[Topology, np.ndarray]:
    """A torus, and for each trial of growth its cells: empty but for a small soup in a corner."""
    side = 16 * min(reach, 4) if dimensions == 2 else 8
    arena = Topology("torus", 6 * side, 6 * side, 6 * side if dimensions == 3 else None)
    shape = GROWTH_TRIALS, *[side] * dimensions
    draws = mix(np.arange(1, 1 + np.prod(shape), dtype=np.uint64) * GOLDEN).reshape(shape)
    soups = ((draws & 1) * (1 + (draws >> 1) % soup_states)).astype(np.uint8)
    return arena, np.pad(soups, [(0, 0), *[(0, 5 * side)] * dimensions]).reshape(
        GROWTH_TRIALS, -1, arena.width
    )


def growth_from(seeds: np.ndarray, populations: np.ndarray, backgrounds: np.ndarray) -> np.ndarray:
    """By what factor the median seed grew. `populations` is [rules, trials], and `backgrounds` [rules]."""
    unlike_background = np.where(backgrounds[:, None], seeds[0].size - populations, populations)
    return np.median(unlike_background / np.count_nonzero(seeds, axis=(1, 2)), axis=1)


def growth_of(rule: Rule, backend: str) -> float:
    """NaN for a mixed world, which has a grid of its own."""
    if rule.region_planes:
        return np.nan
    arena, seeds = small_seeds(rule.dimensions, rule.reach, rule.soup_states)
    populations = []
    for seed in seeds:
        grid = create_grid(backend, rule, arena)
        grid.write(0, 0, seed ^ np.uint8(rule.background(0)))
        grid.step(GROWTH_GENERATIONS)
        populations.append(grid.population())
    return growth_from(seeds, np.array([populations]), np.array([rule.background(GROWTH_GENERATIONS)]))[0]
