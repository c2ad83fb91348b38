"""What a sweep's numbers mean, checked against whole histories and known results."""

import numpy as np
import pytest

from gpulife import Universe
from gpulife.analysis import settle
from gpulife.analysis.sweeps import sweep
from gpulife.errors import GridTooLarge, InputError


def by_definition(rule, width, height, density, seed, generations):
    universe = Universe.soup(width, height, rule=rule, density=density, seed=seed, backend="numpy")
    history = [universe.to_numpy()]
    for _ in range(generations):
        universe.step()
        history.append(universe.to_numpy())
    first_seen = {}
    repeats = (
        (first, now - first)
        for now, cells in enumerate(history)
        if (first := first_seen.setdefault(cells.tobytes(), now)) < now
    )
    lifespan, period = next(repeats, (None, None))
    return {
        "lifespan": lifespan,
        "period": period,
        "population": universe.population,
        "final_density": universe.population / (width * height),
        "activity": np.mean(history[-1] != history[-2]),
        "digest": universe.digest,
    }


@pytest.mark.parametrize("rule", ["B3/S23", "B36/S23:P11,9", "B017/S1", "/2/3", "B3/S23:K11*,9"])
def test_the_reference_agrees_with_whole_histories(rule):
    for row in sweep(rule, (11, 9), densities=[0.2, 0.4], seeds=4, generations=75, backend="numpy"):
        expected = by_definition(row["rule"], 11, 9, row["density"], row["seed"], 75)
        assert {name: row[name] for name in expected} == expected


@pytest.mark.parametrize("backend", ["numpy", "cpu"])
def test_a_lifespan_needs_a_repeat_by_the_last_generation(backend):
    row = sweep(size=12, seeds=[3], generations=2000, backend=backend)[0]
    repeat = row["lifespan"] + row["period"]
    assert sweep(size=12, seeds=[3], generations=repeat, backend=backend)[0]["lifespan"] == row["lifespan"]
    early = sweep(size=12, seeds=[3], generations=repeat - 1, backend=backend)
    assert np.isnan(early.lifespan).all()
    assert (early[0]["lifespan"], early[0]["period"], early[0]["class"]) == (None, None, "chaotic")


def test_a_flashing_background_is_part_of_the_state(fast_backend):
    # A lone cell is born of dead surroundings, and then stays dead among live ones.
    rules = ["B0/S:P1,1", "B08/S:P1,1", "B08/S0:P1,1"]
    result = sweep(rules, densities=0, generations=9, backend=fast_backend)
    assert list(result) == list(sweep(rules, densities=0, generations=9, backend="numpy"))
    assert result.period.ravel().tolist() == [2, 2, 2]


def test_lifespans_are_the_generations_at_which_runs_settle():
    for row in sweep(size=20, densities=0.375, seeds=6, generations=5000, backend="cpu"):
        settled = settle(Universe.soup(20, 20, density=0.375, seed=row["seed"], backend="cpu"))
        assert (row["lifespan"], row["period"]) == (settled.generation, settled.period)


def test_well_known_rules_fall_in_their_classes():
    expected = {
        "B/S": "dies",
        "Life without Death": "freezes",
        "Flock": "oscillates",
        "Life": "chaotic",
        "AntiLife": "chaotic",
        "Seeds": "explodes",
        "34 Life": "explodes",
    }
    result = sweep(expected, 128, generations=200, backend="cpu")
    assert result.classes.ravel().tolist() == list(expected.values())
    assert np.flatnonzero(result.explodes_by).tolist() == [1, 5, 6]  # one whose soups freeze among them


def test_mean_lifespan_on_small_tori_has_a_plateau():
    densities = [0.1, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.7]
    result = sweep(size=20, densities=densities, seeds=4000, generations=4000, backend="cpu")
    sparse, *plateau, crowded = result.lifespan.mean(axis=2)[0]
    assert max(plateau) < 1.07 * min(plateau)
    assert max(sparse, crowded) < 0.5 * min(plateau)


def test_arrays_and_rows_are_in_the_order_given():
    rules, densities, seeds = ["B2/S", "/2/3", "B3/S23", "B2/S34H"], [0.6, 0.1], [2**64 - 1, 5, 0]
    result = sweep(rules, 10, densities=densities, seeds=seeds, generations=3, backend="cpu")
    assert [(row["rule"], row["density"], row["seed"]) for row in result] == [
        (rule, density, seed) for rule in rules for density in densities for seed in seeds
    ]
    assert result.shape == result.digest.shape == result.activity.shape == (4, 2, 3)
    assert [row["final_density"] for row in result] == result.final_density.ravel().tolist()
    assert result[-1] == list(result)[-1]
    assert sweep(size=4, seeds=range(9, 0, -4), generations=1, backend="cpu").seeds.tolist() == [9, 5, 1]


@pytest.mark.parametrize(("rule", "size"), [("3D5..7/6", "6x5x4"), ("23/3;35/3@0,0,8,8", "16x12")])
def test_three_dimensions_and_mixed_worlds_replay(rule, size):
    row = sweep(rule, size, generations=6, backend="numpy")[0]
    universe = Universe.soup(*map(int, size.split("x")), rule=row["rule"], seed=0, backend="numpy")
    universe.step(6)
    assert (row["size"], row["digest"]) == (size, universe.digest)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"densities": 50}, "from 0 to 1"),
        ({"densities": []}, "at least one density"),
        ({"seeds": 0}, "number of seeds"),
        ({"seeds": []}, "at least one seed"),
        ({"seeds": [-1]}, "0 or more"),
        ({"seeds": range(2**64 - 1, 2**64 + 1)}, "below 2"),
        ({"generations": 0}, "1 or more"),
        ({"backend": "gpu"}, "unknown backend"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        sweep(**arguments)


def test_results_that_cannot_fit_are_refused_before_any_work():
    with pytest.raises(GridTooLarge, match="not of 262,144,000,000,000"):
        sweep("all", seeds=10**9)
