"""The tree against dense stepping, cell for cell."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpulife
from gpulife import Pattern, Universe
from gpulife.backends.base import KernelMismatch
from gpulife.errors import GridTooLarge, InputError
from gpulife.space.tree import hashlife, memory, self_check

RULES = [
    *("B3/S23", "B2/S34H", "B2-a/S12", "B1/S1V", "23/3/3", "345/2/25", "LifeHistory", "LifeSuper"),
    *("AntiLife", "B0134/S0125", "WireWorld", "JvN29", "R1,C5,S2-3,B3,NW111101111,01210"),
]


def pair(rule, seed=1, backend="cpu", side=(37, 29)):
    """The same patch, to be kept as a tree and as a grid."""
    states = gpulife.parse_rule(rule).states
    random = np.random.default_rng(seed)
    cells = random.integers(0, states, side, np.uint8) * (random.random(side) < 0.8)
    universes = Universe.empty(rule=rule, backend=backend), Universe.empty(rule=rule, backend="cpu")
    for universe, storage in zip(universes, ("tree", "dense"), strict=True):
        universe.storage = storage
        universe.place(cells, -50, 47)
    return universes


def assert_alike(tree, dense):
    facts = [(u.generation, u.origin, u.population, u.digest) for u in (tree, dense)]
    assert facts[0] == facts[1]
    assert np.array_equal(tree.to_numpy(), dense.to_numpy())


@pytest.mark.parametrize("rule", RULES)
def test_every_kind_of_rule_steps_alike(rule):
    tree, dense = pair(rule)
    for generations in (1, 2, 3, 8, 1, 16, 7, 64, 101):
        for universe in (tree, dense):
            universe.step(generations)
        assert_alike(tree, dense)
    assert tree.step_counting() == dense.step_counting()
    assert tree.to_rle() == dense.to_rle()
    assert (tree.storage, dense.storage) == ("tree", "dense")


actions = st.one_of(
    st.tuples(st.just("step"), st.integers(0, 300)),
    st.tuples(st.just("storage"), st.sampled_from(["tree", "tree", "dense", "auto"])),
    st.tuples(
        st.just("place"),
        st.integers(-200, 200),
        st.integers(-200, 200),
        st.sampled_from(["or", "xor", "copy"]),
    ),
    st.tuples(st.just("generation"), st.integers(0, 9)),
    st.tuples(st.sampled_from(["collect", "poke", "copy", "pickle", "pause"])),
)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sampled_from(["B3/S23", "B0134/S0125", "345/2/4", "JvN29"]), st.lists(actions, max_size=12))
def test_any_history_of_steps_edits_and_changes_of_storage(rule, history):
    tree, dense = pair(rule)
    for action, *arguments in history:
        engine = getattr(tree.space.inner, "_engine", None)
        if action == "storage":
            tree.storage = arguments[0]
        elif action == "collect" and engine:
            engine.memory.collect(engine._held)
        elif action == "copy":
            tree = tree.copy()
        elif action == "pickle":
            tree = pickle.loads(pickle.dumps(tree))
        elif action == "pause":
            tree.space.step_for(200, 0)
            dense.step(tree.generation - dense.generation)
        for universe in (tree, dense):
            if action == "step":
                universe.step(*arguments)
            elif action == "place" and (arguments[2] != "xor" or rule != "JvN29"):
                universe.place("r-pentomino", *arguments[:2], mode=arguments[2])
            elif action == "generation":
                universe.generation = arguments[0]
            elif action == "poke" and universe.population:
                universe[::2, -1] = 1
        assert_alike(tree, dense)


@pytest.mark.parametrize("backend", ["numpy", "cuda-emulated"])
def test_a_tree_serves_every_backend(backend):
    tree, dense = pair("B3/S23", backend=backend)
    for storage in ("tree", "dense", "tree"):
        tree.storage = storage
        for universe in (tree, dense):
            universe.step(21)
        assert_alike(tree, dense)
    assert tree.backend == backend


@pytest.mark.gpu
def test_a_tree_under_cuda_gives_device_arrays():
    tree, dense = pair("B0134/S0125", backend="cuda")
    for storage in ("tree", "dense", "tree"):
        tree.storage = storage
        for universe in (tree, dense):
            universe.step(21)
            universe[0, :3] = 1
        assert_alike(tree, dense)
        assert np.array_equal(tree.to_cupy().get(), dense.to_numpy())
    assert tree._repr_png_()


@pytest.mark.parametrize("threads", [1, 4])
def test_a_small_memory_is_collected_in_the_middle_of_steps(threads, monkeypatch):
    monkeypatch.setenv("GPULIFE_THREADS", str(threads))
    tree, dense = pair("B3/S23", side=(400, 400))
    tree.tree_memory = 10**7
    for universe in (tree, dense):
        universe.step(1500)
    assert_alike(tree, dense)
    tables = tree.space.inner._engine.memory
    assert tables.collections
    assert tables.nbytes <= 10**7


def test_a_pattern_that_outgrows_its_tree_is_left_whole():
    tree, dense = pair("B2/S", side=(1800, 1800))
    tree.tree_memory = 10**7
    with pytest.raises(GridTooLarge, match="outgrew memory at generation"):
        tree.step(10**6)
    dense.step(tree.generation)
    assert_alike(tree, dense)


@pytest.mark.parametrize("where", [(memory.Table, "fill_slots"), (hashlife.HashLife, "_work")])
def test_ctrl_c_leaves_the_cells_whole(where, monkeypatch):
    monkeypatch.setattr(memory, "_FIRST_ROWS", 1 << 13)  # so that the tables have to grow
    tree, dense = pair("B3/S23", side=(200, 200))
    tree.step(3)
    calls, original = iter(range(2)), getattr(*where)

    def interrupted(*arguments):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        original(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(*where, interrupted)
        tree.step(5000)
    for generations in (0, 300):
        tree.step(generations)
        dense.step(tree.generation - dense.generation)
        assert_alike(tree, dense)


@pytest.mark.parametrize("periods", [10**12 + 1, 3**200])
def test_a_glider_goes_any_distance(periods):
    universe = gpulife.load("glider", backend="cpu")
    (x, y), cells = universe.origin, universe.to_numpy()
    universe.step(4 * periods)
    assert (universe.storage, universe.origin) == ("tree", (x + periods, y + periods))
    assert np.array_equal(universe.to_numpy(), cells)


def test_a_population_past_2_to_the_64_is_exact_and_has_no_digest():
    """Under this rule a cell becomes a solid square."""
    universe = Universe.from_array([[1]], "B12345678/S012345678:T0,0", backend="cpu")
    universe.step(10**30)
    side = 2 * 10**30 + 1
    assert (universe.population, universe.shape, universe.digest) == (side**2, (side, side), None)
    assert universe[-2:, -3:].tolist() == [[1, 1, 1]] * 2
    for whole in (universe.to_numpy, universe.to_coordinates, universe.census):
        with pytest.raises(GridTooLarge):
            whole()


def test_cells_far_apart_need_no_room_between_them():
    universe = gpulife.load("blinker", backend="cpu")
    universe.place("block", 10**15, -(10**15))
    universe.step(1001)
    cells = universe.to_coordinates()
    assert cells[:4].tolist() == [[10**15 + x, y - 10**15] for y in (0, 1) for x in (0, 1)]
    assert len(cells) == 7
    again = Universe.from_pattern(Pattern.from_coordinates(cells), backend="cpu")
    assert (again.origin, again.digest) == (universe.origin, universe.digest)


def test_a_rule_that_a_tree_cannot_hold_moves_the_cells_to_a_grid():
    tree, dense = pair("B3/S23")
    wide = "R2,C0,M1,S6..11,B7..9,NM"
    with pytest.raises(InputError, match="a tree cannot hold"):
        tree.rule = wide
    tree.storage = "auto"
    for universe in (tree, dense):
        universe.rule = wide
        universe.step(5)
    assert_alike(tree, dense)
    for universe in (tree, Universe.soup(9, 9, backend="numpy")):
        with pytest.raises(InputError, match="tree"):
            universe.storage = "tree"


def test_a_tree_that_fails_its_self_check_is_not_used(monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("GPULIFE_CACHE", str(tmp_path))
    monkeypatch.setattr(self_check, "_agrees", lambda engine: False)
    with pytest.raises(KernelMismatch, match="trees"):
        pair("B3/S23")[0].step(1)
    cells = [(x + far, 0) for x in range(3) for far in (0, 5000)] + [(0, 5000)]
    universe = Universe.from_pattern(Pattern.from_coordinates(cells))
    assert universe.storage == "tree"
    universe.step(1)
    assert (universe.storage, universe.shape, universe.population) == ("dense", (3, 5001), 6)
    assert "no tree" in caplog.text


def test_a_grid_that_outgrows_memory_becomes_a_tree(monkeypatch):
    monkeypatch.setattr("gpulife.backends.reference.free_host_memory", lambda: 16 * 400**2)
    monkeypatch.setattr("gpulife.space.storage_choice.Accounts.affords_trial", lambda *_: False)
    universe = gpulife.load("block", "B1/S1", backend="numpy")
    universe.step(300)
    monkeypatch.undo()
    dense = gpulife.load("block", "B1/S1", backend="cpu")
    dense.storage = "dense"
    dense.step(300)
    assert universe.storage == "tree"
    assert_alike(universe, dense)
