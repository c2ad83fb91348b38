"""Skipping settled tiles changes no cell."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpulife import Universe

GLIDER = np.array([[0, 1, 0], [0, 0, 1], [1, 1, 1]], np.uint8)
BLOCK, BLINKER = np.ones((2, 2), np.uint8), np.ones((1, 3), np.uint8)


def tracked(cells, rule, backend):
    universe = Universe.from_array(cells, rule=rule, backend=backend)
    universe.grid.fewest_cells_to_track = 0
    universe.grid.tracker.rest = lambda: None  # track however busy the grid is
    return universe


def ash_with_gliders(random, width, height):
    """Gliders start near the edges, so that they cross seams, and each has ash in its path."""
    cells = np.zeros((height, width), np.uint8)

    def put(shape, y, x):
        cells[np.ix_((y + np.arange(len(shape))) % height, (x + np.arange(shape.shape[1])) % width)] = shape

    for near_side in (True, False, True):
        down, right = random.choice([-1, 1], 2)
        y, x = (random.integers(height), -12 * right) if near_side else (-12 * down, random.integers(width))
        put(GLIDER[::down, ::right], y, x)
        distance = random.integers(15, 30)
        put(
            [BLOCK, BLINKER][random.integers(2)],
            y + distance * down,
            x + distance * right + random.integers(2),
        )
    return cells


def assert_skipping_is_exact(backend, grid, width, height, seed, steps):
    random = np.random.default_rng(seed)
    rule, cells = f"B3/S23:{grid.format(width, height)}", ash_with_gliders(random, width, height)
    fast, reference = tracked(cells, rule, backend), Universe.from_array(cells, rule=rule, backend="numpy")
    for generations in steps:
        y, x = random.integers(height - 3), random.integers(width - 3)
        for universe in (fast, reference):
            if generations:
                universe.step(generations)
            else:
                universe[y : y + 3, x : x + 3] = GLIDER
        np.testing.assert_array_equal(fast.to_numpy(), reference.to_numpy())


GRIDS = ["T{},{}", "P{},{}", "T{}+70,{}", "K{}*,{}", "C{},{}"]


@settings(max_examples=15)
@given(
    st.sampled_from(GRIDS),
    st.sampled_from([130, 512, 1025, 1900]),
    st.sampled_from([97, 200, 515, 530]),
    st.integers(0, 10**6),
    st.lists(st.sampled_from([0, 1, 24, 48, 77, 96]), min_size=1, max_size=3),
)
def test_gliders_fly_into_sleeping_ash_between_edits_and_odd_steps(grid, width, height, seed, steps):
    assert_skipping_is_exact("cpu", grid, width, height, seed, [72, *steps, 48])


@pytest.mark.parametrize(
    ("grid", "width", "height"), [("T{},{}", 1985, 529), ("P{},{}", 300, 201), ("K{}*,{}", 256, 200)]
)
def test_gliders_cross_seams_strips_and_bands(fast_backend, grid, width, height):
    assert_skipping_is_exact(fast_backend, grid, width, height, 1, [144, 0, 48, 5, 48, 35, 47, 24])


def test_settled_tiles_are_not_touched(fast_backend):
    cells = np.zeros((600, 300), np.uint8)
    cells[10:13, 10:13], cells[400, 200:203] = GLIDER, 1
    universe = tracked(cells, "B3/S23", fast_backend)
    grid, depth = universe.grid, universe.grid.stepper.tracked_depth
    universe.step(2 * depth)
    word, bit = grid.layout.locate(100)
    grid.spare[grid.layout.row_offset(300) + word] = 1 << bit
    universe.step(depth)
    assert universe[300, 100] == 1


def test_an_odd_step_wakes_only_what_can_have_changed(fast_backend, monkeypatch):
    cells = np.zeros((600, 1000), np.uint8)
    cells[10:13, 10:13], cells[400, 500:503] = GLIDER, 1
    fast, reference = tracked(cells, "B3/S23", fast_backend), Universe.from_array(cells, backend="numpy")
    fast.step(49)
    maps, advance = [], fast.grid.stepper.advance
    monkeypatch.setattr(
        fast.grid.stepper, "advance", lambda *given: (maps.append(given[-1].before.copy()), advance(*given))
    )
    fast.step(24)
    reference.step(73)
    np.testing.assert_array_equal(fast.to_numpy(), reference.to_numpy())
    blinker_run = 500 // (32 * fast.grid.layout.phases)
    assert not int(maps[0][1, 1 + blinker_run]) >> 400 // 8 & 1


def test_a_new_rule_wakes_everything(fast_backend):
    cells = np.zeros((200, 300), np.uint8)
    cells[100:102, 100:102] = BLOCK
    universe = tracked(cells, "B3/S23", fast_backend)
    universe.step(72)
    universe.rule = "B/S"
    universe.step(48)
    assert not universe.to_numpy().any()


def test_a_busy_grid_is_stepped_densely_and_a_settled_one_is_not():
    for rule, is_tracked in (("B2/S", False), ("B3/S", True)):
        grid = Universe.soup(1024, 1024, rule=rule, seed=1, backend="cpu").grid
        grid.step(2400)
        assert (grid.tracker.age == 0) == is_tracked
