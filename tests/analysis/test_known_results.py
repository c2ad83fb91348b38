"""Results from the literature that need no detector. scripts/known_results has those on a large grid."""

import numpy as np
import pytest

import gpulife
from gpulife import Universe


def test_life_ash_has_its_known_density_and_few_toads():
    universe = Universe.soup(1024, 1024, density=0.375, seed=1)
    assert gpulife.analysis.settle(universe)
    found = universe.census()
    assert universe.population / 1024**2 == pytest.approx(0.0287, abs=0.001)
    assert found.counts["xp2_7"] > 70 * found.counts["xp2_7e"]
    assert (found.active_cells, found.uncounted_cells) == (0, 0)


def test_the_parity_rule_copies_any_pattern():
    pattern = np.random.default_rng(1).integers(0, 2, (8, 8), np.uint8)
    universe = Universe.from_array(np.pad(pattern, 16), "1357/1357", "numpy")
    universe.step(8)
    copies = np.kron([[1, 1, 1], [1, 0, 1], [1, 1, 1]], pattern)
    assert np.array_equal(universe.to_numpy(), np.pad(copies, 8))


def test_the_parity_rule_empties_a_15_by_15_plane():
    for seed in range(5):
        universe = Universe.soup(rule="1357/1357:P15,15", seed=seed, backend="numpy")
        universe.step(16)
        assert universe.population == 0


@pytest.mark.parametrize("rule", ["B3/S23", "B36/S125", "B2-a/S12"])
def test_an_anti_rule_gives_the_inverted_history(rule):
    universe = Universe.soup(50, 40, rule=rule, seed=1, backend="numpy")
    inverse = Universe.from_array(1 - universe.to_numpy(), universe.rule.anti(), "numpy")
    for _ in range(30):
        universe.step(1)
        inverse.step(1)
        assert np.array_equal(inverse.to_numpy(), 1 - universe.to_numpy())


def test_the_highlife_replicator_replicates():
    universe = gpulife.load("replicator", backend="numpy")
    one = universe.to_numpy()
    universe.step(12)
    assert np.array_equal(universe.to_numpy(), np.pad(one, (0, 4)) | np.pad(one, (4, 0)))
