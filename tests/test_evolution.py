import numpy as np
import pytest

from gpulife import Universe, evolve, parse_rule
from gpulife.errors import GridTooLarge, InputError


def soups(rule, shape):
    return np.random.default_rng(1).integers(parse_rule(rule).states, size=shape, dtype=np.uint8)


def histories(cells, rule, frames, every):
    return np.array([Universe.from_array(each, rule, "numpy").history(frames, every) for each in cells])


@pytest.mark.parametrize(
    ("rule", "shape"),
    [
        ("B3/S23", (37, 32, 32)),
        ("B3/S23", (3, 61, 97)),
        ("B03/S23:P32,5", (9, 5, 32)),
        ("345/2/6:P67,35", (5, 35, 67)),
        ("B3/S23:K9*,8", (3, 8, 9)),
        ("R2,C0,M1,S6..11,B7..9,NM", (3, 20, 24)),
        ("3D5..7/6", (2, 4, 5, 70)),
    ],
)
def test_a_batch_steps_as_each_of_its_grids(fast_backend, monkeypatch, rule, shape):
    monkeypatch.setattr(
        "gpulife.backends.batch.Batch.room", classmethod(lambda *arguments: 8 * ("K" not in rule))
    )
    monkeypatch.setattr("gpulife.evolution._LONGEST_CALL", 2)
    cells = soups(rule, shape)
    expected = histories(cells, rule, 4, 3)
    assert np.array_equal(evolve(cells, rule, 9, every=3, backend=fast_backend), expected)
    assert np.array_equal(evolve(cells, rule, 9, backend=fast_backend), expected[:, -1])
    assert np.array_equal(cells, expected[:, 0])


def test_a_batch_under_chance_draws_as_each_of_its_grids(fast_backend, monkeypatch):
    rule = "ForestFire~growth=0.3~update=0.8"
    cells = soups(rule, (37, 20, 70))
    expected = evolve(cells, rule, 6, every=3, seed=2**64 - 5, backend="numpy")
    monkeypatch.setattr("gpulife.backends.batch.Batch.room", classmethod(lambda *arguments: 42))
    monkeypatch.setattr("gpulife.evolution.create_space", None)
    assert np.array_equal(evolve(cells, rule, 6, every=3, seed=2**64 - 5, backend=fast_backend), expected)


class Tensor:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("form", [np.float32, np.bool_, np.asfortranarray, np.ndarray.tolist, Tensor])
def test_any_array_will_do(form):
    cells = soups("Life", (5, 32, 64))[:, :, ::2]
    stepped = evolve(form(cells), "Life", 2)
    assert stepped.dtype == np.uint8 and np.array_equal(stepped, histories(cells, "Life", 2, 2)[:, 1])


def test_no_generations_and_no_universes():
    cells = soups("Life", (5, 32, 32))
    assert np.array_equal(same := evolve(cells, "Life", 0), cells) and not np.shares_memory(same, cells)
    assert evolve(cells[:0], "Life", 4, every=2).shape == (0, 3, 32, 32)


@pytest.mark.gpu
@pytest.mark.parametrize("rule", ["B3/S23", "R2,C0,M1,S6..11,B7..9,NM"])
def test_cells_on_a_gpu_stay_there(counts, rule):
    import cupy

    cells = soups(rule, (20, 32, 32))
    with cupy.cuda.Device(1):
        given = cupy.asarray(cells)
    evolve(given, rule, 4)
    counts.clear()
    stepped = evolve(Tensor(given), rule, 4)
    assert counts["downloaded"] < 100 and counts["uploaded"] < cells.size // 8
    assert (stepped.__dlpack_device__(), cupy.cuda.runtime.getDevice()) == (given.__dlpack_device__(), 0)
    assert np.array_equal(stepped.get(), histories(cells, rule, 2, 4)[:, 1])


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (np.zeros((8, 8)), {}, r"is \[universes, height, width\], not of shape \(8, 8\)"),
        (np.zeros((2, 0, 8)), {}, "height must be 1 or more"),
        (np.full((2, 8, 8), 2), {}, "a cell is 2"),
        (np.full((2, 8, 8), 0.5), {}, "whole numbers"),
        (np.zeros((2, 8, 8)), {"rule": "B3/S23:T9,9"}, "conflicts"),
        (np.zeros((2, 8, 8)), {"rule": "B3/S23:T0,0"}, "bounded"),
        (np.zeros((2, 8, 8)), {"generations": -1}, "0 or more"),
        (np.zeros((2, 8, 8)), {"generations": 5, "every": 2}, "multiple"),
    ],
)
def test_bad_input_gets_one_line(cells, options, message):
    with pytest.raises(InputError, match=message):
        evolve(cells, **options)


def test_too_many_frames_are_refused_before_the_work():
    with pytest.raises(GridTooLarge, match="fewer frames"):
        evolve(np.zeros((2, 8, 8)), "Life", 10**15, every=1)
