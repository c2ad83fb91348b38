"""Every fast backend gives the reference's cells."""

from unittest.mock import create_autospec

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpulife import Universe
from gpulife.backends.cpu.folding import Fold
from gpulife.rules.families.lifelike import LifeLike


def assert_same_history(backend, rule, size, steps):
    fast, reference = (
        Universe.soup(*size, rule=rule, density=0.4, seed=7, backend=b) for b in (backend, "numpy")
    )
    for generations in steps:
        fast.step(generations)
        reference.step(generations)
        np.testing.assert_array_equal(fast.to_numpy(), reference.to_numpy())
    assert (fast.population, fast.digest) == (reference.population, reference.digest)


SIZES = [
    *[(1, 1), (1, 9), (9, 1), (2, 2), (5, 7), (63, 65), (64, 64), (65, 67), (127, 4), (129, 200)],
    *[(3, 1500), (9001, 3), (256, 70), (1024, 66), (2000, 71), (9000, 64)],
]


@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize("grid", ["T", "P"])
def test_life_on_odd_tiny_and_oblong_grids(fast_backend, grid, size):
    assert_same_history(fast_backend, f"B3/S23:{grid}{size[0]},{size[1]}", size, [0, 1, 2, 53])


@pytest.mark.parametrize(
    "rule",
    [
        *["B36/S23", "B2/S34H", "B13/S012V", "B/S", "B3/S2-i34q", "W30", "345/2/4", "23/2/256"],
        *["WireWorld", "LifeHistory", "B3/S23;B3/S35@20,10,70,30", "B03/S23"],
        *["B03/S23:P131,67", "B0123478/S01234678:P131,67", "/2/3:P131,67"],
    ],
)
def test_each_family_of_circuits(fast_backend, rule):
    assert_same_history(fast_backend, rule, (131, 67), [1, 32, 1])


@pytest.mark.parametrize(
    "grid", ["T70+5,66", "T70,66-2", "K70*,66", "K70,66*", "K70*+1,66", "C70,66", "S66,66"]
)
@pytest.mark.parametrize("rule", ["B3/S23", "B2/S34H"])
def test_each_topology(fast_backend, rule, grid):
    assert_same_history(fast_backend, f"{rule}:{grid}", (66 if grid[0] == "S" else 70, 66), [33])


@pytest.mark.parametrize("size", [(1, 1, 1), (2, 3, 2), (70, 9, 11), (128, 8, 3)], ids=str)
def test_three_dimensions(fast_backend, size):
    assert_same_history(fast_backend, "3D4..9/5..7", size, [1, 4])


@pytest.mark.parametrize(
    ("rule", "size"),
    [
        *((f"B3/S23:{grid}{w},{h}", (w, h)) for grid in "TP" for w, h in SIZES[:13]),
        *((rule, (131, 67)) for rule in ("345/2/4", "B3/S23;B3/S35@20,10,70,30", "B03/S23:P131,67")),
        *(("3D4..9/5..7", size) for size in [(1, 1, 1), (2, 3, 2), (70, 9, 11), (128, 8, 16)]),
    ],
    ids=str,
)
def test_a_folded_grid(monkeypatch, rule, size):
    monkeypatch.setattr("gpulife.backends.cpu.grid.CpuGrid.worth_folding", -np.inf)
    monkeypatch.setattr(Fold, "advance", passes := create_autospec(Fold.advance, side_effect=Fold.advance))
    assert_same_history("cpu", rule, size, [5, 1, 60])
    assert [call.args[3] for call in passes.mock_calls[-2:]] == [5, 60]


counts = st.frozensets(st.integers(0, 8))


@given(counts, counts, st.integers(1, 700), st.integers(1, 90), st.integers(1, 60), st.sampled_from("TP"))
def test_any_lifelike_rule_on_any_grid(birth, survival, width, height, generations, grid):
    rule = f"{LifeLike(birth, survival)}:{grid}{width},{height}"
    assert_same_history("cpu", rule, (width, height), [generations])


@pytest.mark.parametrize("threads", ["1", "3", "7"])
def test_any_number_of_threads(monkeypatch, threads):
    monkeypatch.setenv("GPULIFE_THREADS", threads)
    assert_same_history("cpu", "B3/S23", (9100, 701), [1, 9])


def test_counting_a_step(fast_backend):
    fast, reference = (
        Universe.soup(131, 67, rule="345/2/4", seed=1, backend=b) for b in (fast_backend, "numpy")
    )
    for _ in range(3):
        assert fast.space.grid.step_counting() == reference.space.grid.step_counting()


def test_changing_the_rule_keeps_the_cells(fast_backend):
    fast, reference = (Universe.soup(131, 67, seed=1, backend=b) for b in (fast_backend, "numpy"))
    for rule in ("B36/S23", "345/2/4", "WireWorld"):
        for universe in (fast, reference):
            universe.rule = rule
            universe.step(16)
        np.testing.assert_array_equal(fast.to_numpy(), reference.to_numpy())
