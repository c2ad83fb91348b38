"""Skipping settled tiles changes no cell."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpulife import Pattern, Universe, parse_rule
from gpulife.backends.packed import grid as packed
from gpulife.backends.packed import skipping

GLIDER = np.array([[0, 1, 0], [0, 0, 1], [1, 1, 1]], np.uint8)
BUGS = "R5,C0,M1,S34..58,B34..45,NM"
BLOCK, BLINKER = np.ones((2, 2), np.uint8), np.ones((1, 3), np.uint8)


def tracked(cells, rule, backend):
    universe = Universe.from_array(cells, rule=rule, backend=backend)
    universe.space.grid.track_always()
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
    """A step of 0 is an edit, and a negative one is a loop of calls."""
    random = np.random.default_rng(seed)
    rule, cells = f"B3/S23:{grid.format(width, height)}", ash_with_gliders(random, width, height)
    fast, reference = tracked(cells, rule, backend), Universe.from_array(cells, rule=rule, backend="numpy")
    for generations in steps:
        y, x = random.integers(height - 3), random.integers(width - 3)
        for universe in (fast, reference):
            if generations < 0:
                for _ in range(8):
                    universe.step(-generations)
            elif generations:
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
    st.lists(st.sampled_from([-5, -2, -1, 0, 1, 24, 48, 77, 96]), min_size=1, max_size=3),
)
def test_gliders_fly_into_sleeping_ash_between_edits_and_odd_steps(grid, width, height, seed, steps):
    assert_skipping_is_exact("cpu", grid, width, height, seed, [72, *steps, 48])


@pytest.mark.parametrize(
    ("grid", "width", "height"), [("T{},{}", 1985, 529), ("P{},{}", 300, 201), ("K{}*,{}", 256, 200)]
)
def test_gliders_cross_seams_strips_and_bands(fast_backend, grid, width, height):
    assert_skipping_is_exact(fast_backend, grid, width, height, 1, [144, 0, 48, 5, 48, -1, 35, -3, 47, 24])


@pytest.mark.parametrize("width", [128, 129])
def test_a_glider_crosses_a_side_between_sleeping_bands(width):
    cells = np.zeros((2100, width), np.uint8)
    cells[1005:1008, -22:-19], cells[1040:1042, 10:12] = GLIDER, BLOCK
    fast, reference = tracked(cells, "B3/S23", "cpu"), Universe.from_array(cells, backend="numpy")
    for universe in (fast, reference):
        universe.step(168)
    np.testing.assert_array_equal(fast.to_numpy(), reference.to_numpy())


def test_gliders_cross_the_seams_of_a_sphere(fast_backend):
    assert_skipping_is_exact(fast_backend, "S{}", 150, 150, 1, [70, 0, 50])


# Every cell that sees a live one is born, so a front moves at full speed, and leaves stillness.
@pytest.mark.parametrize(
    ("rule", "seeds"),
    [
        ("R5,C0,S1-120,B1-120:T2100,530", [(35, 35), (477, -200)]),
        ("R3,C0,S1-72,B1-72,NL:T257+70,531", [(20, 20), (490, -200)]),
        ("R20,C0,S1-1680,B1-1680:K300*,900", [(130, 130)]),
        ("R70,C0,S1-19880,B1-19880:T1500,100", [(0, 1000)]),
        ("B12345678/S012345678;R3,C0,S1-48,B1-48@0,505,130,20:P200,600", [(497, 100), (535, 140)]),
        ("R2,C0,S1-24,B1-24;R2,C0,S1-36,B1-36,NL@40,21,130,200:T200,300", [(8, 60)]),
        ("B012345678/S:P200,100", [(50, 7)]),
        ("3D1..26/1..26:T300,67,40", [(7, 7, 7), (20, -8, 200)]),
    ],
)
def test_a_front_wakes_tiles_a_generation_at_a_time(fast_backend, rule, seeds):
    cells = np.zeros(parse_rule(rule).topology.shape, np.uint8)
    cells[tuple(np.transpose(seeds))] = 1
    fast, reference = (
        tracked(cells, rule, fast_backend),
        Universe.from_array(cells, rule=rule, backend="numpy"),
    )
    for _ in range(2):
        for _ in range(9):
            fast.step()
        reference.step(9)
        assert fast.space.grid.known.period == 2
        np.testing.assert_array_equal(fast.to_numpy(), reference.to_numpy())
        middle = tuple(side // 2 for side in cells.shape)
        fast[middle] = reference[middle] = 1 - reference[middle]


@pytest.mark.parametrize(
    ("rule", "oscillator", "call"),
    [
        ("B3/S23", "pulsar", 24),
        ("B3/S23", "pulsar", 3),
        ("B3/S23", "blinker", 1),
        ("B3/S23:S300", "blinker", 24),
        ("B3/S23:K300*,300", "pulsar", 24),
        (f"B3/S23;{BUGS}@0,0,50,50", "blinker", 1),
        ("R40,C0,S1-9,B20-30", "block", 1),
        ("3D5..7/6", "block", 1),
    ],
)
def test_settled_tiles_are_not_touched(fast_backend, rule, oscillator, call):
    cells, shape = np.zeros((300, 300), np.uint8), Pattern.read(oscillator).to_numpy()
    cells[150 : 150 + shape.shape[0], 150 : 150 + shape.shape[1]] = shape
    universe = tracked(
        np.stack([cells, cells, 0 * cells, 0 * cells]) if "3D" in rule else cells, rule, fast_backend
    )
    grid = universe.space.grid
    for _ in range(6):
        universe.step(call)
    expected = universe.to_numpy()
    expected.reshape(-1, 300)[150, 170] = 1
    word, bit = grid.layout.locate(170)  # in the oscillator's tile, where a step would kill a lone cell
    for buffer in (grid.cells, grid.spare):
        buffer[grid.layout.row_offset(150) + word] |= 1 << bit
    for _ in range(2):
        universe.step(call)
    np.testing.assert_array_equal(universe.to_numpy(), expected)


def test_setting_the_generation_wakes_the_edges_of_a_flashing_plane(fast_backend):
    cells, rule = np.zeros((100, 200), np.uint8), "B013/S0:P200,100"
    fast, reference = (
        tracked(cells, rule, fast_backend),
        Universe.from_array(cells, rule=rule, backend="numpy"),
    )
    for universe in (fast, reference):
        universe.step(48)
        universe.generation = 1
        universe.step(24)
    np.testing.assert_array_equal(fast.to_numpy(), reference.to_numpy())


def test_an_interrupted_pass_leaves_nothing_asleep(monkeypatch):
    cells = ash_with_gliders(np.random.default_rng(1), 300, 200)
    fast, reference = tracked(cells, "B3/S23", "cpu"), Universe.from_array(cells, backend="numpy")
    fast.step(48)

    def interrupted(source, target, *_):
        target[...] = 1
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fast.space.grid.stepper, "advance", interrupted)
        fast.step(24)
    fast.step(48)
    reference.step(96)
    np.testing.assert_array_equal(fast.to_numpy(), reference.to_numpy())


def test_an_odd_step_wakes_only_what_can_have_changed(fast_backend, monkeypatch):
    cells = np.zeros((600, 1000), np.uint8)
    cells[10:13, 10:13], cells[400, 500:503] = GLIDER, 1
    fast, reference = tracked(cells, "B3/S23", fast_backend), Universe.from_array(cells, backend="numpy")
    fast.step(49)
    maps, one_pass = [], fast.space.grid._pass

    def note_the_map(depth, changes):
        maps.append(changes.awake.copy())
        one_pass(depth, changes)

    monkeypatch.setattr(fast.space.grid, "_pass", note_the_map)
    fast.step(24)
    reference.step(73)
    np.testing.assert_array_equal(fast.to_numpy(), reference.to_numpy())
    blinker_run = 500 // fast.space.grid.stepper.tile_width
    assert not int(maps[0][blinker_run]) >> 400 // 8 & 1


@pytest.mark.parametrize(
    ("rule", "is_asleep"), [("B3/S23", True), ("B03/S23", False), ("B3/S23;B0/S@0,0,9,9", False)]
)
def test_empty_space_sleeps_from_the_first_pass_if_it_stays_empty(rule, is_asleep):
    cells = np.zeros((600, 1000), np.uint8)
    cells[-3:, -3:], cells[300, 500] = GLIDER, 1
    fast, reference = tracked(cells, rule, "cpu"), Universe.from_array(cells, rule=rule, backend="numpy")
    fast.space.grid.spare[fast.space.grid.layout.row_offset(100) + 3] = (
        1  # as an earlier generation may leave it
    )
    fast.space.grid.wake_afresh(12)
    assert (not fast.space.grid.bitmaps.awake_cells[0, 12] >> np.uint64(200 // 8) & np.uint64(1)) == is_asleep
    for universe in (fast, reference):
        universe.step(24)
    np.testing.assert_array_equal(fast.to_numpy(), reference.to_numpy())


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
        grid = Universe.soup(1024, 1024, rule=rule, seed=1, backend="cpu").space.grid
        grid.step(2400)
        assert bool(grid.known.period) == is_tracked


@pytest.mark.parametrize("calls", [[24] * 12, [1] * 60, [7, 24, 1, 24, 30, 96, 2, 48]])
def test_a_grid_that_rests_and_wakes_again_keeps_its_cells(fast_backend, monkeypatch, calls):
    """A soup keeps it too busy, until most of it is cleared."""
    monkeypatch.setattr(skipping, "_LONGEST_REST", 9)
    monkeypatch.setattr(skipping, "_REVIEW", 1)
    fast, reference = (Universe.soup(200, 400, seed=1, backend=name) for name in (fast_backend, "numpy"))
    grid, states = fast.space.grid, []
    grid.track_always(may_rest=True)
    monkeypatch.setattr(packed, "decide", lambda *known: states.append(skipping.decide(*known)) or states[-1])
    for number, generations in enumerate(calls):
        for universe in fast, reference:
            if number == len(calls) // 2:
                universe[20:] = 0
            universe.step(generations)
        np.testing.assert_array_equal(fast.to_numpy(), reference.to_numpy())
    story = "".join(
        "T" if action.tracked else "r" if action.after.generation < 0 else "" for action in states
    )
    assert re.fullmatch("r+T+r+.*T", story) and any(action.spreads for action in states), story
