"""Files, checkpoints, pictures, analysis and the command line give the same on a tree as on a grid."""

import json
from pathlib import Path

import numpy as np
import pytest

import gpulife
from gpulife import Pattern, Universe, analysis
from gpulife.cli import execute
from gpulife.errors import FormatError, InputError
from gpulife.formats.checkpoint.writing import claim
from gpulife.render.camera import Camera
from gpulife.render.scene import Scene
from gpulife.render.viewport import Style, Viewport
from gpulife.space.storage_choice import Accounts
from gpulife.space.tree.strides import Strides

FIXTURE = Path(__file__).parents[2] / "formats" / "checkpoint_v2"


def opened(name, storage, generations=0, rule=None):
    universe = gpulife.load(name, rule, backend="cpu")
    universe.storage = storage
    universe.step(generations)
    return universe


def facts(universe):
    return universe.rule, universe.generation, universe.to_coordinates(states=True).tolist()


def run(capsys, *arguments):
    assert execute(["run", *map(str, arguments), "--json", "-q"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("suffix", ["rle", "mc", "cells"])
@pytest.mark.parametrize("rule", ["Life", "B0134/S0125"])
def test_either_storage_writes_the_same_file(tmp_path, suffix, rule):
    for storage in ("tree", "dense"):
        opened("acorn", storage, 301, rule).save(tmp_path / f"{storage}.{suffix}")
    assert (tmp_path / f"tree.{suffix}").read_bytes() == (tmp_path / f"dense.{suffix}").read_bytes()


@pytest.mark.parametrize("suffix", ["rle", "mc.gz"])
@pytest.mark.parametrize(
    ("name", "rule"), [("acorn", "Life"), ("r-pentomino", "23/3/2"), ("glider", "23/3/3")]
)
def test_a_vast_box_is_saved_and_read_back(tmp_path, suffix, name, rule):
    universe = opened(name, "auto", 10**12, rule)
    universe.place(Pattern.from_coordinates([(0, 0, universe.rule.states - 1), (70, 10**9, 1)]), 5, -(10**13))
    universe.save(tmp_path / f"far.{suffix}")
    assert facts(gpulife.load(tmp_path / f"far.{suffix}")) == facts(universe)


def test_a_format_that_cannot_hold_the_box_is_refused(tmp_path):
    universe = opened("acorn", "auto", 10**30)
    for suffix in ("rle", "cells", "npy", "png"):
        with pytest.raises((InputError, MemoryError)):
            universe.save(tmp_path / f"far.{suffix}")
    assert not list(tmp_path.iterdir())
    universe.save(tmp_path / "far.mc")
    again = gpulife.load(tmp_path / "far.mc")
    assert (again.origin, again.space.state()) == (universe.origin, universe.space.state())


@pytest.mark.parametrize("mode", ["or", "copy", "xor"])
@pytest.mark.parametrize(("rotate", "flip"), [(0, None), (90, None), (180, "x"), (270, "y")])
def test_a_sparse_pattern_is_placed_as_its_array_is(mode, rotate, flip):
    cells = np.random.default_rng(2).integers(0, 4, (70, 23), np.uint8)
    y, x = cells.nonzero()
    sparse = Pattern.from_coordinates(np.stack([x - 9, y + 1000, cells[y, x]], axis=1))
    found = []
    for pattern, storage in ((cells, "dense"), (sparse, "dense"), (sparse, "tree"), (cells, "tree")):
        universe = opened("acorn", storage, 9, "23/3/4")
        universe.place(pattern, -11, -5, rotate=rotate, flip=flip, mode=mode)
        found.append(facts(universe))
    assert found[1:] == found[:1] * 3


@pytest.mark.parametrize(
    "cells", [[1, 2], [[1, 2, 3, 4]], [[0.5, 1]], [[2**62, 0]], [[0, 0, 256]], [[np.nan, 0]]]
)
def test_bad_coordinates_get_one_error(cells):
    with pytest.raises(InputError):
        Pattern.from_coordinates(cells)


def test_coordinates_of_a_bounded_grid_put_it_together_again():
    soup = Universe.soup(70, 9, rule="23/3/3", seed=1, backend="numpy")
    soup.step(2)
    again = Universe.from_pattern(
        Pattern.from_coordinates(soup.to_coordinates(states=True)), soup.rule, (70, 9)
    )
    assert np.array_equal(again.to_numpy(), soup.to_numpy())
    assert Pattern.from_coordinates({(0, 0)}).population == 1
    assert (
        Pattern.from_coordinates([(0, 0, 1), (0, 0, 0)]).shape == Pattern.from_coordinates([]).shape == (0, 0)
    )


def pixels(universe, camera):
    viewport = Viewport()
    viewport.look(Scene.of(universe), camera, Style())
    return viewport.pixels()


@pytest.mark.parametrize("rule", ["Life", "LifeHistory"])
def test_a_tree_is_drawn_as_a_grid_is(rule):
    tree, dense = (opened("acorn", storage, 900, rule) for storage in ("tree", "dense"))
    camera = Camera(300, 200, 20, -10, 3)
    assert np.array_equal(pixels(tree, camera), pixels(dense, camera))
    # Far from the rest, where a float cannot count the cells from the root's corner.
    tree.place("block", 2**80, -(2**80))
    assert np.array_equal(pixels(tree, camera), pixels(dense, camera))
    assert len(np.unique(pixels(tree, Camera(64, 64, 2.0**79, -(2.0**79), 2.0**-76)))) > 1


@pytest.mark.parametrize("level", range(0, 12))
def test_samples_follow_their_definition(level):
    from gpulife.backends.samples import Query, reference_samples

    tree = opened("acorn", "tree", 900, "LifeHistory").space
    side = max(len(tree.rows), 1 << level)
    cells = tree.read(
        range(tree.rows.start, tree.rows.start + side), range(tree.columns.start, tree.columns.start + side)
    )
    grid = Universe.from_array(cells, "LifeHistory", "numpy").space.grid
    blocks = range(side >> level)[int(level < 7) :]
    query = Query(level, blocks, blocks, tally=True)
    assert np.array_equal(tree.sample(query), reference_samples(grid, query))


@pytest.mark.parametrize("rule", ["Life", "LifeHistory"])
def test_settling_and_the_census_of_a_tree(rule):
    universe = opened("r-pentomino", "tree", rule=rule)
    settled = analysis.settle(universe)
    assert (settled.generation, settled.escaping, universe.storage) == (1103, 6, "tree")
    assert facts(universe) == facts(opened("r-pentomino", "dense", 1103, rule))
    near = universe.census().counts
    if rule == "Life":
        universe.step(10**12)
        assert universe.census().counts == near
        assert str(analysis.identify(universe)) == "settled already, period 4, 6 spaceships escaping"


def test_an_object_whose_corner_is_in_an_empty_part_of_a_tree_is_counted():
    universe = opened("block", "tree")
    for x, y in ((4095, 4095), (511, 512), (8191, 8192), (10**11, 10**10)):
        universe.place([[0, 1, 0], [1, 0, 1], [0, 1, 0]], x, y)
    assert universe.census().counts == {"xs4_252": 4, "xs4_33": 1}


def test_identifying_costs_what_is_live():
    found = []
    for distance in (30, 10**15):
        universe = opened("blinker", "auto")
        universe.place("toad", distance, -distance)
        identity = analysis.identify(universe)
        found.append((str(identity), identity.smallest_rule, identity.largest_rule, identity.census.counts))
    assert found[0] == found[1]
    assert found[0][0] == "oscillator, period 2"


def test_a_run_goes_far_and_resumes_from_its_tree(tmp_path, capsys):
    first = run(capsys, "acorn", "-g", "2^40", "--checkpoint", tmp_path / "c", "--tree-memory", "1G")
    assert (first["generation"], first["population"], first["storage"]) == (2**40, 633, "tree")
    resumed = run(
        capsys,
        "--checkpoint",
        tmp_path / "c",
        "-g",
        "1e30",
        "--stats",
        tmp_path / "s.csv",
        "--stats-every",
        "10^29",
    )
    whole = run(capsys, "acorn", "-g", "10^30")
    assert (resumed["resumed_from"], resumed["generation"]) == (2**40, 10**30)
    assert [resumed[key] for key in ("origin", "width", "digest")] == [whole["origin"], whole["width"], None]
    assert (tmp_path / "s.csv").read_text().splitlines()[-1].startswith(f"{10**30},633,")
    assert len(list((tmp_path / "c").glob("tree-*"))) == 1
    assert execute(["info", str(tmp_path / "c")]) == 0
    assert "633" in capsys.readouterr().out


def test_a_run_says_which_storage_it_was_told_to_use(tmp_path, capsys):
    results = [
        run(capsys, "acorn", "-g", 700, "--storage", kind, "--stats", tmp_path / kind)
        for kind in ("tree", "dense")
    ]
    assert [result["storage"] for result in results] == ["tree", "dense"]
    assert results[0]["digest"] == results[1]["digest"]
    assert (tmp_path / "tree").read_text() == (tmp_path / "dense").read_text()
    for options in (
        ["--storage", "hash"],
        ["--tree-memory", "lots"],
        ["-s", "64", "--storage", "tree"],
        ["-s", "64", "-g", "2^70"],
    ):
        assert execute(["run", "acorn", *options]) in (1, 2)
        assert len(capsys.readouterr().err.splitlines()) == 1


def test_checkpoint_version_2_still_opens():
    assert facts(gpulife.load(FIXTURE)) == facts(opened("r-pentomino", "dense", 200, "LifeHistory"))


@pytest.mark.parametrize("generations", [0, 301, 2**80 + 1])
@pytest.mark.parametrize("rule", ["Life", "AntiLife"])
def test_a_small_tree_is_saved_as_bands(tmp_path, rule, generations):
    universe = opened("glider", "tree", generations, rule)
    with claim(tmp_path / "c") as writer:
        writer.save(universe.space, {"seed": None})
    again = gpulife.load(tmp_path / "c")
    assert not writer.manifest.tree
    assert (again.generation, again.origin, again.digest) == (generations, universe.origin, universe.digest)


def test_a_damaged_tree_is_refused(tmp_path):
    with claim(tmp_path / "c") as writer:
        writer.save(opened("acorn", "tree", 10**6).space, {"seed": None})
    (file,) = (tmp_path / "c").glob("tree-*")
    file.write_bytes(file.read_bytes()[:-1] + b"\x07")
    with pytest.raises(FormatError, match="fails its checksum"):
        gpulife.load(tmp_path / "c")


def simulated(dense_each, tree_each, generations):
    """The seconds that the accounts spend, if a generation takes so long in each storage."""
    area, spent, is_tree = 2**24, 0.0, False
    accounts = Accounts(dense_each / area)
    while generations > 0:
        allowance = accounts.allowance(accounts.dense_seconds(area, generations))
        if is_tree and not (is_tree := accounts.renew_tree_turn(allowance, area, 0)):
            accounts.tree_lost()
        elif is_tree:
            turn = min(generations, max(1, int(accounts.tree_turn / tree_each)))
            accounts.stepped_as_tree(turn * tree_each, accounts.dense_seconds(area, turn))
            spent, generations = spent + turn * tree_each, generations - turn
        elif not (is_tree := accounts.affords_trial(allowance, area, lambda: 1000)):
            turn = min(generations, accounts.dense_turn(area, 1, 1))
            accounts.stepped_densely(area, turn, turn * dense_each)
            spent, generations = spent + turn * dense_each, generations - turn
    return spent


@pytest.mark.parametrize("generations", [10**3, 10**5, 10**7])
@pytest.mark.parametrize("ratio", [0.001, 0.5, 1.2, 3, 100])
def test_the_choice_costs_little_more_than_the_better_storage(generations, ratio):
    assert simulated(1e-4, 1e-4 * ratio, generations) < 1.5 * generations * 1e-4 * min(1, ratio)


def test_strides_grow_while_quick_and_shrink_when_memory_is_short():
    strides, lengths = Strides(), []
    for collections in (0, 0, 0, 3):
        lengths.append(strides.begin(10**9, 0))
        strides.worked(1e-4, True, collections)
    assert lengths == [256, 768, 15360, 245760]
    assert strides.begin(10**9, 3) == 131072
