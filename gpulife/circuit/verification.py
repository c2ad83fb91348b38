"""Holding a stencil against its rule."""

import numpy as np

from gpulife.circuit.interpreter import step_torus
from gpulife.circuit.stencil import Stencil
from gpulife.circuit.tables import members_of, next_states
from gpulife.rules.base import Cells, Rule

_WINDOWS = 2**13


def _windows(rule: Rule, random: np.random.Generator) -> Cells:
    """Every neighbourhood if they are few. Otherwise random ones, from uniform to nearly of one state."""
    size = 3**rule.dimensions
    if rule.states**size <= 3**9:
        cells = np.indices([rule.states] * size, np.uint8).reshape(size, -1).T
    else:
        cells = random.integers(0, rule.states, (_WINDOWS, size), np.uint8)
        for state in (1, 0):
            cells[random.random(cells.shape) < random.random((_WINDOWS, 1)) ** 2] = state
    return cells.reshape(-1, *[3] * rule.dimensions)


def agrees(stencil: Stencil, rule: Rule) -> bool:
    """Whether the stencil steps each neighbourhood as the rule does, at every place in its block."""
    random = np.random.default_rng(0)
    windows, members = _windows(rule, random), members_of(rule)
    regions = random.integers(0, len(members), len(windows), np.uint16) << rule.planes
    expected = regions.copy()
    for region, member in enumerate(members):
        chosen = regions == region << rule.planes
        expected[chosen] |= next_states(member, windows[chosen])
    # Tiles of 4 by 4, each with a window in its corner, make a torus that blocks divide.
    tiles = np.pad(windows, [(0, 0)] * (windows.ndim - 2) + [(0, 1)] * 2) | np.expand_dims(
        regions, tuple(range(1, windows.ndim))
    )
    strip = np.moveaxis(tiles, 0, -2)
    strip = strip.reshape(*strip.shape[:-2], -1)
    for y in range(len(stencil.outputs)):
        for x in range(len(stencil.outputs[0])):
            stepped = step_torus(stencil, np.roll(strip, (y, x), (-2, -1)))
            if not np.array_equal(stepped[(1,) * (rule.dimensions - 2)][1 + y, 1 + x :: 4], expected):
                return False
    return True
