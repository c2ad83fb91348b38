import numpy as np
import pytest

from gpulife.errors import InputError
from gpulife.formats import Pattern
from gpulife.universe import Universe

CELLS = np.random.default_rng(1).integers(3, size=(70, 131))


@pytest.mark.parametrize("turns", range(-1, 5))
def test_turning_and_flipping(turns):
    pattern, cells = Pattern.from_array(CELLS).rotated(90 * turns), np.rot90(CELLS, -turns)
    assert np.array_equal(pattern.to_numpy(), cells)
    assert np.array_equal(pattern.flipped("x").to_numpy(), cells[:, ::-1])
    assert np.array_equal(Universe.from_pattern(pattern.flipped("y"), "/2/3", None, "numpy"), cells[::-1])


def test_patterns_combine_at_their_positions():
    both = Pattern.read("blinker") | Pattern.read("block").moved(-3, 1)
    universe = Universe.from_pattern(both, backend="numpy")
    assert universe.to_numpy().tolist() == [[0, 0, 0, 1, 1, 1], [1, 1, 0, 0, 0, 0], [1, 1, 0, 0, 0, 0]]
    assert (universe.origin, both.population) == ((-3, 0), 7)


def test_a_pattern_does_not_follow_its_array():
    cells = np.ones((2, 2), np.uint8)
    pattern = Pattern.from_array(cells)
    cells[:] = 0
    assert pattern.population == 4


def test_bad_turns_are_refused():
    with pytest.raises(InputError, match="multiple of 90"):
        Pattern.read("glider").rotated(1)
    with pytest.raises(InputError, match="'x' or 'y'"):
        Pattern.read("glider").flipped("up")


def test_a_pattern_may_be_assigned_to_a_window():
    universe = Universe.empty(8, 8, backend="numpy")
    universe[2:5, 1:4] = glider = Pattern.read("glider")
    assert np.array_equal(universe[2:5, 1:4], glider.to_numpy())
