"""Rules with chance: their notation, their meaning, and the same cells however they are run."""

import math
import pickle

import numpy as np
import pytest

import gpulife
from gpulife import RuleError, Universe, analysis, load, parse_rule, stochastic_rule
from gpulife.errors import InputError


def soup(rule, *size, backend="cpu", density=0.375, seed=5):
    return Universe.soup(*size, rule=rule, density=density, seed=seed, backend=backend)


def stepped(universe, *calls):
    for generations in calls:
        universe.step(generations)
    return universe.to_numpy()


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        ("life ~ Noise = 1e-4 ~ update=.90:t20", "B3/S23~update=0.9~noise=0.0001:T20,20"),
        ("B3/S23~update=1~noise=0", "B3/S23"),
        ("B3/S23~s2=0.5~b6=0.25~birth=0.9", "B3/S23~birth=0.9~b6=0.25~s2=0.5"),
        ("Life~weight=3~Seeds~weight=1~noise=0.5", "B3/S23~weight=3~B2/S~weight=1~noise=0.5"),
        ("R2,C0,S5-9,B7-8,NN,P90", "R2,C0,S5-9,B7-8,NN,P90,90"),
        ("r1,c3,s2-3,b3,p90,55.5,7~update=0.5", "R1,C3,S2-3,B3,P90,55.5,7~update=0.5"),
        ("R2,C0,S5-9,B7-8~birth=0.07", "R2,C0,S5-9,B7-8,P100,7"),
        ("R1,C0,S2-3,B3,P90~b6=0.5", "B3/S23~survival=0.9~birth=0.9~immunity=0~b6=0.5"),
        ("forest fire~growth=0.5", "ForestFire~growth=0.5~lightning=1e-05"),
        ("Toom~noise=0.1", "MAPAwM/Pw~noise=0.1"),
        (stochastic_rule(update_probability=0.5, noise=0.25), "B3/S23~update=0.5~noise=0.25"),
        (stochastic_rule(birth=[0, 0, 0, 1, 0, 0, 0.5], survival={2: 0.9, 3: 1}), "B3/S3~b6=0.5~s2=0.9"),
        (stochastic_rule("Life", birth={3: 0, 4: 1}), "B4/S23"),
        (stochastic_rule({"Life": 0.75, "Seeds": 0.25}), "B3/S23~weight=0.75~B2/S~weight=0.25"),
        (stochastic_rule(["Life", "Seeds"]), "B3/S23~weight=1~B2/S~weight=1"),
        (stochastic_rule("Epidemic", waning=0), "Epidemic~infection=0.3~recovery=0.2~waning=0"),
    ],
)
def test_the_text_carries_the_probabilities(rule, text):
    rule = parse_rule(rule)
    assert (str(rule), parse_rule(text), pickle.loads(pickle.dumps(rule))) == (text, rule, rule)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("Life~noise=1.5", "the noise must be a probability from 0 to 1, not 1.5"),
        ("Life~update=-0.1", "from 0 to 1"),
        ("Life~noise=nan", "must be set to a number"),
        ("Life~noise=0.1~noise=0.2", "given twice"),
        ("Life~speed=0.1", "no probability called 'speed'"),
        ("ForestFire~b3=0.1", "only growth, lightning, update and noise"),
        ("Life~b9=0.1", "from 0 to 8"),
        ("B2-a/S12~b2=0.5", "only counts its neighbours"),
        ("WireWorld~birth=0.5", "a rule of births and survivals"),
        ("Life~weight=1", "2 to 32 rules"),
        ("Life~weight=1~Seeds~noise=0.1", "need 2 weights"),
        ("Life~weight=0~Seeds~weight=0", "not all 0"),
        ("Life~weight=1~3D5..7/6~weight=1", "two and three dimensions"),
        ("Life;ForestFire@0,0,4,4", "inside a mixed world"),
        ("R2,C0,S5-9,B7-8,P", "give them"),
        ("R2,C0,S5-9,B7-8,P50,#", "give them"),
        ("R2,C0,S5-9,B7-8,P101", "from 0 to 100"),
        ("R2,C0,S5-9,B7-8,P50History", "History of"),
        ("R3,C0,S,B" + "".join(f"~b{n}=0.{n}1" for n in range(40)), "at most 31 different"),
    ],
)
def test_bad_chances_are_refused(rule, message):
    with pytest.raises(RuleError, match=message):
        parse_rule(rule)


def test_what_needs_certainty_or_a_bounded_grid_says_so():
    with pytest.raises(RuleError, match="needs a bounded grid"):
        load("glider", "Life~noise=0.1")
    universe = soup("Life~update=0.9", 32, 32)
    for refused in analysis.settle, analysis.identify, analysis.census, lambda u: analysis.avalanches(u, 1):
        with pytest.raises(InputError, match=r"not B3/S23~update=0\.9"):
            refused(universe)


@pytest.mark.parametrize(
    ("rule", "size"),
    [
        ("Life~update=0.91~noise=0.002", (4200, 37)),
        ("Life~update=0.005~noise=0.997:P70,33", ()),
        ("B03/S23~update=0:K70*,33", ()),
        ("345/2/4~update=0.37~noise=0.3", (131, 40)),
        ("Life~b3=0.9~b6=0.004~s2=0.5", (131, 40)),
        ("ForestFire~lightning=0.01", (131, 40)),
        ("R2,C0,S5-9,B7-8,P90,50,5~noise=0.001", (131, 40)),
        ("Life;Seeds@3,3,20,20~update=0.5", (70, 40)),
        ("3D1,3/2F~birth=0.5~noise=0.002", (70, 7, 5)),
    ],
)
def test_every_backend_makes_the_same_draws(fast_backend, rule, size):
    fast, reference = (soup(rule, *size, backend=name, seed=2**64 - 5) for name in (fast_backend, "numpy"))
    fast.generation = reference.generation = 2**32 - 3
    np.testing.assert_array_equal(stepped(fast, 1, 5), stepped(reference, 4, 2))


def test_a_long_run_never_sleeps_or_replays_its_draws(fast_backend):
    fast, reference = (
        soup("Life~noise=0.0005", 64, 64, backend=b, density=0) for b in (fast_backend, "numpy")
    )
    fast.space.grid.track_always()
    fast.space.grid._generations_worth_a_graph = 0
    assert stepped(fast, 70).any()
    np.testing.assert_array_equal(fast.to_numpy(), stepped(reference, 70))


def test_copies_and_files_go_on_alike(tmp_path):
    whole, first = (soup("Life~update=0.8~noise=0.01", 70, 40) for _ in range(2))
    expected, cells = stepped(whole, 20), stepped(first, 7)
    first.save(tmp_path / "a.rle")
    by_hand = Universe.from_array(cells)
    by_hand.rule, by_hand.generation, by_hand.seed = first.rule, 7, 5
    pickled, loaded = pickle.loads(pickle.dumps(first)), load(tmp_path / "a.rle", seed=5)
    for again in first.copy(), first.copy("numpy"), pickled, loaded, by_hand:
        np.testing.assert_array_equal(stepped(again, 13), expected)
    unseeded = load(tmp_path / "a.rle")
    np.testing.assert_array_equal(
        stepped(unseeded, 13), stepped(load(tmp_path / "a.rle", seed=unseeded.seed), 13)
    )
    assert not np.array_equal(unseeded.to_numpy(), expected)


def test_a_batch_draws_by_consecutive_seeds():
    cells, rule = np.zeros((2, 16, 16), np.uint8), "Life~noise=0.3"
    expected = [stepped(Universe.from_array(cells[0], rule, seed=seed), 3) for seed in (8, 9)]
    np.testing.assert_array_equal(gpulife.evolve(cells, rule, 3, seed=8), expected)


def test_damage_twins_share_their_draws():
    # This rule forgets the cells, so twins with the same draws are equal after a step.
    assert analysis.damage(soup("B/S~noise=0.5", 64, 64), 5).distance.tolist() == [1, 0]


def assert_share(happened, probability):
    assert happened.size > 500
    deviation = math.sqrt(probability * (1 - probability) / happened.size)
    assert abs(happened.mean() - probability) <= 4.5 * deviation


def test_one_step_from_a_soup_has_the_computed_density():
    density, update, noise = 0.3, 0.62, 0.013
    two, three = (math.comb(8, n) * density**n * (1 - density) ** (8 - n) for n in (2, 3))
    before_noise = update * (three + density * two) + (1 - update) * density
    rule = stochastic_rule(update_probability=update, noise=noise)
    # Cells three apart share no neighbour, so they are independent.
    cells = stepped(soup(rule, 4095, 4095, density=density), 1)[::3, ::3]
    assert_share(cells, before_noise * (1 - noise) + (1 - before_noise) * noise)


def neighbours(cells, offsets):
    return sum(np.roll(cells, offset, (0, 1)).astype(int) for offset in offsets)


MOORE = [(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y]
NEAREST = [(0, 1), (1, 0), (0, -1), (-1, 0)]


@pytest.mark.parametrize(
    ("rule", "birth", "survival"),
    [
        ("B3/S23~b1=0.2~b3=0.9~s2=0.6", [0, 0.2, 0, 0.9, 0], [0, 0, 0.6, 1, 0]),
        ("R1,C0,S2-3,B3,P80,50,10", [0, 0, 0, 0.5, 0], [0.1, 0.1, 0.8, 0.8, 0.1]),
        ("Life~weight=3~Seeds~weight=1", [0, 0, 0.25, 0.75, 0], [0, 0, 0.75, 0.75, 0]),
    ],
)
def test_each_count_has_its_probability(rule, birth, survival):
    universe = soup(rule, 512, 512, density=0.3, backend="numpy")
    before, after = universe.to_numpy(), stepped(universe, 1)
    for state, chances in enumerate((birth, survival)):
        for count, chance in enumerate(chances):
            assert_share(after[(before == state) & (neighbours(before, MOORE) == count)], chance)


def test_births_have_a_chance_where_arrangements_matter():
    plain, random = (
        soup(f"12/2-a/3{chance}", 256, 256, backend="numpy") for chance in ("", "~birth=0.3~immunity=0.2")
    )
    before, certain, after = plain.to_numpy(), stepped(plain, 1), stepped(random, 1)
    is_born, is_killed = (before == 0) & (certain == 1), certain == 2
    assert_share(after[is_born], 0.3)
    assert_share(after[is_killed] == 1, 0.2)
    np.testing.assert_array_equal(after[~is_born & ~is_killed], certain[~is_born & ~is_killed])


def three_states(rule):
    before = np.random.default_rng(0).integers(0, 3, (512, 512), np.uint8)
    return before, stepped(Universe.from_array(before, rule, "numpy", seed=1), 1)


def test_the_forest_fire():
    before, after = three_states("ForestFire~growth=0.3~lightning=0.1")
    near_fire = neighbours(before == 2, NEAREST) > 0
    assert_share(after[before == 0], 0.3)
    assert_share(after[(before == 1) & ~near_fire] - 1, 0.1)
    assert (after[(before == 1) & near_fire] == 2).all()
    assert not after[before == 2].any()


def test_the_epidemic():
    before, after = three_states("Epidemic~infection=0.25~recovery=0.4~waning=0.1")
    for count in range(5):
        assert_share(after[(before == 0) & (neighbours(before == 1, NEAREST) == count)], 1 - 0.75**count)
    assert_share(after[before == 1] - 1, 0.4)
    assert_share(after[before == 2] / 2, 0.9)


def test_noise_turns_0_into_1_and_any_other_state_into_0():
    before, after = three_states("/2/3~update=0~noise=1")
    np.testing.assert_array_equal(after, before == 0)


def test_tooms_vote_keeps_its_order_only_under_weak_noise():
    def density(noise):
        return stepped(soup(stochastic_rule("Toom", noise=noise), 256, 256, density=1), 1000).mean()

    assert density(0.07) > 0.85
    assert abs(density(0.12) - 0.5) < 0.06


def test_asynchronous_life_passes_from_labyrinth_to_ash():
    found = analysis.sweep(size=256, update_probability=[0.88, 0.94], generations=5000, backend="cpu")
    assert found.probabilities["update_probability"].tolist() == [0.88, 0.94]
    labyrinth, ash = found.final_density.ravel()
    assert labyrinth > 0.08
    assert ash < 0.035


@pytest.mark.parametrize("every", [None, 7])
def test_a_sweep_finds_when_a_universe_can_no_longer_change(every):
    found = analysis.sweep(
        size=8, update_probability=0.97, noise=[0, 1e-4], seeds=6, generations=150, every=every
    )
    assert (found.period[0] == 1).any()
    for row in found:
        universe = soup(row["rule"], 8, 8, backend="numpy", density=0.5, seed=row["seed"])
        frames = [universe.to_numpy(), *(stepped(universe, 1) for _ in range(150))]
        is_still = (gpulife.evolve(np.array(frames)) == frames).all(axis=(1, 2)).tolist()[:-1]
        expected = is_still.index(True) if any(is_still) and not row["noise"] else None
        assert (row["lifespan"], row["digest"]) == (expected, universe.digest)


@pytest.mark.parametrize("size", [(8300, 70), (190, 2100)])
def test_threads_and_patches_make_the_same_draws(size, monkeypatch):
    monkeypatch.setattr("gpulife.parallel.threads._WORTH_A_THREAD", 1)
    monkeypatch.setenv("GPULIFE_THREADS", "3")
    fast, reference = (soup("Life~update=0.91~noise=0.002", *size, backend=name) for name in ("cpu", "numpy"))
    np.testing.assert_array_equal(stepped(fast, 2), stepped(reference, 2))


@pytest.mark.parametrize(
    "rule",
    [
        "Life~update=0.91~noise=0.002",
        "Life~noise=0.01:P70,34",
        "Epidemic~noise=0.001",
        "Life|HighLife",
        "Tron:P70,34",
        "Critters~noise=0.001",
        "Life;Seeds@3,3,20,20~update=0.5",
        "R2,C0,M1,S6..11,B0..9,NM:P70,34",
        "B3/S23;R2,C0,M1,S6..11,B7..9,NM@9,5,30,20",
    ],
)
def test_many_generations_in_one_call_are_those_of_one_at_a_time(rule, monkeypatch):
    monkeypatch.setattr("gpulife.backends.cpu.grid._WORTH_A_LOOP", 0)
    fast, reference = (soup(rule, 70, 34, backend=name) for name in ("cpu", "numpy"))
    fast.generation = reference.generation = 2**32 - 16
    np.testing.assert_array_equal(stepped(fast, 2, 3, 4, 11, 6), stepped(reference, 26))
    assert "_third_buffer" in vars(fast.space.grid.stepper)
    assert fast.step_counting() == reference.step_counting()


def test_a_sweep_on_several_threads_gives_the_same_rows(monkeypatch):
    def rows(threads):
        monkeypatch.setenv("GPULIFE_THREADS", threads)
        return list(analysis.sweep(size=8, update_probability=[0.5, 0.97, 0.99], seeds=3, generations=900))

    monkeypatch.setattr("gpulife.analysis.sweeps.running._UPDATES_WORTH_A_CORE", 1)
    assert rows("3") == rows("1")
