"""Whether a rule explodes from a small seed, which no soup that fills its grid can show.

Every rule gets the same three small soups, each alone on a roomy torus. It explodes by the first of CHECKS
at which two of them have three times the cells that they began with.
"""

from functools import cache

import numpy as np

from gpulife.backends.batch import BACKGROUND_BIT, Batch
from gpulife.backends.hashing import GOLDEN, mix
from gpulife.backends.words import pack
from gpulife.rules import Rule, Topology
from gpulife.space import create_space

TRIALS = 3
CHECKS = (8, 16, 32, 64, 128)  # all even, so the background is as it began
_GROWTH = 3


def arena_for(rule: Rule) -> Topology:
    # Not a power of two, on which replicators would cancel each other.
    side = 96 * min(rule.reach, 4) if rule.dimensions == 2 else 48
    return Topology("torus", side, side, side if rule.dimensions == 3 else None)


@cache
def _seeds(arena: Topology, soup_states: int) -> np.ndarray:
    """[trials, rows, columns]: empty but for a corner, a sixth of each side, where half the cells live."""
    corner = [side // 6 for side in arena.shape]
    draws = mix(np.arange(1, 1 + TRIALS * np.prod(corner), dtype=np.uint64) * GOLDEN).reshape(TRIALS, *corner)
    soups = ((draws & 1) * (1 + (draws >> 1) % soup_states)).astype(np.uint8)
    return np.pad(soups, [(0, 0), *((0, 5 * side) for side in corner)]).reshape(TRIALS, -1, arena.width)


def _have_grown(seeds: np.ndarray, populations: np.ndarray, backgrounds: np.ndarray) -> np.ndarray:
    """`populations` is [rules, trials], and `backgrounds` [rules]."""
    unlike_background = np.where(backgrounds[:, None], seeds[0].size - populations, populations)
    return (unlike_background >= _GROWTH * np.count_nonzero(seeds, axis=(1, 2))).sum(axis=1) > TRIALS / 2


def explodes_by(rule: Rule, backend: str) -> int:
    """The generation, or 0 if it does not. A mixed world is tied to its own space, and is not tried."""
    if rule.region_planes:
        return 0
    arena, background = arena_for(rule), rule.background(0)
    seeds = _seeds(arena, rule.soup_states)
    spaces = [create_space(backend, rule, arena) for _ in seeds]
    for space, seed in zip(spaces, seeds, strict=True):
        space.write(0, 0, seed ^ background)
    for check in CHECKS:
        for space in spaces:
            space.step(check - space.generation)
        if _have_grown(seeds, np.array([[space.population() for space in spaces]]), np.array([background])):
            return check
    return 0


def all_explode_by(batch: Batch, masks: np.ndarray) -> np.ndarray:
    """The same for each mask. `batch` is on the arena, and has room for all their trials."""
    xp, seeds = batch.xp, _seeds(batch.topology, batch.soup_states)
    backgrounds = masks >> BACKGROUND_BIT & 1
    words = np.array([[pack(np, seed ^ background, batch.planes) for seed in seeds] for background in (0, 1)])
    batch.begin(xp.asarray(np.repeat(masks, TRIALS)))
    batch.seeds = xp.zeros(len(batch.cells), np.uint64)  # as a new grid's is
    batch.cells[...] = xp.asarray(words)[xp.asarray(backgrounds)].reshape(batch.cells.shape)
    found = np.zeros(len(masks), np.int64)
    for generation, check in zip((0, *CHECKS), CHECKS, strict=False):
        undecided = np.flatnonzero(np.repeat(found == 0, TRIALS))
        batch.advance(xp.asarray(undecided), generation, check - generation)
        populations = batch.measure(batch.cells).population.reshape(-1, TRIALS)
        found[(found == 0) & _have_grown(seeds, populations, backgrounds)] = check
    return found
