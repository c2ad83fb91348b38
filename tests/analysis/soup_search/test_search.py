import json
from collections import Counter

import pytest

import gpulife
from gpulife.analysis import Search, census, identify, search, settle
from gpulife.analysis.soup_search import batches, fates, running
from gpulife.errors import InputError, RuleError


@pytest.fixture
def undated(monkeypatch):
    """Dating the longest-lived soups takes longer than a small search."""
    monkeypatch.setattr(running, "_finished", lambda found, _: found)


def one_at_a_time(soups, rule, symmetry, seed):
    counts, lifespans = Counter(), {}
    for number in range(soups):
        name = f"hashsoup/{symmetry}/{seed}{number}"
        universe = gpulife.load(name, rule, backend="cpu")
        lifespans[name] = settle(universe).generation
        counts.update(census(universe).counts)
    return counts, lifespans


@pytest.mark.parametrize(
    ("rule", "symmetry"),
    [("Life", "C1"), ("Life", "D8_1"), ("tlife", "C2_4"), ("12/34/3", "C1"), ("B0123478/S01234678", "D2_+1")],
)
def test_the_census_is_that_of_each_soup_settled_alone(rule, symmetry, undated):
    found = search(10, rule, symmetry=symmetry, seed="t")
    assert found.census == one_at_a_time(10, rule, symmetry, "t")[0]
    assert found.census
    assert not found.fates


def test_the_longest_lived_soups_are_dated_exactly():
    found, (_, lifespans) = search(8, seed="u"), one_at_a_time(8, "Life", "C1", "u")
    longest = sorted(lifespans.items(), key=lambda item: -item[1])[:5]
    assert [(each.soup, each.generations) for each in found.longest_lived] == longest


def test_soups_that_the_kernel_cannot_decide_are_followed_alone(monkeypatch, undated):
    expected, run_soups = search(4, seed="t"), fates.run_soups

    def undecided(plane, shapes, soups, head_starts, outcomes):
        done = run_soups(plane, shapes, soups[:1], head_starts, outcomes)
        outcomes["fate"] = fates.UNDECIDED
        return done

    monkeypatch.setattr(fates, "run_soups", undecided)
    found = search(4, seed="t")
    assert (found.census, found.samples) == (expected.census, expected.samples)


def test_life_gives_the_known_shares(undated):
    found = search(10_000, seed="shares")
    assert found.total / found.soups == pytest.approx(22, abs=1)
    shares = [found.census[code] / found.total for code in ("xs4_33", "xp2_7", "xs6_696", "xq4_153")]
    assert shares == pytest.approx([0.31, 0.29, 0.16, 0.09], abs=0.007)


def test_tlife_has_its_ship_and_the_soup_replays(undated):
    found = search(2000, "tlife", seed="t")
    ship = next(code for code in found.census if code.startswith("xq5_"))
    assert identify(gpulife.load(ship, "tlife")).velocity == "c/5 orthogonal"
    assert ship in identify(gpulife.load(found.samples[ship][0])).census.counts


def test_results_depend_on_neither_threads_nor_batches(monkeypatch, undated):
    monkeypatch.setenv("GPULIFE_THREADS", "1")
    expected = search(1500, seed="t")
    monkeypatch.setenv("GPULIFE_THREADS", "3")
    monkeypatch.setattr(running, "_LARGEST_BATCH", 23)
    monkeypatch.setattr(batches, "_MOST_REMEMBERED", 20)
    found = search(1500, seed="t")
    assert found == expected
    assert list(found.census) == list(expected.census)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("rule", "symmetry"),
    [("Life", "C1"), ("tlife", "D8_1"), ("12/34/3", "C1"), ("B0123478/S01234678", "C2_4")],
)
def test_results_do_not_depend_on_the_device(rule, symmetry, has_real_gpu, undated):
    soups = 5000 if has_real_gpu else 8
    found = search(soups, rule, symmetry=symmetry, seed="t", backend="cuda")
    assert found == search(soups, rule, symmetry=symmetry, seed="t", backend="cpu")


def test_a_stopped_search_goes_on_from_its_checkpoint(tmp_path, undated):
    def stop(so_far):
        if so_far.soups > 100:
            raise KeyboardInterrupt

    path = tmp_path / "search.json"
    with pytest.raises(KeyboardInterrupt):
        search(1000, checkpoint=path, progress=stop)
    ((seed, done),) = Search.read(path).seeds.items()
    assert 100 < done < 1000
    starts = []
    assert (
        search(1000, checkpoint=path, progress=starts.append) == search(1000, seed=seed) == Search.read(path)
    )
    assert starts[0].soups == done
    for other in {"seed": "other"}, {"symmetry": "C2_1"}, {"rule": "tlife"}:
        with pytest.raises(InputError, match="holds another search"):
            search(1000, checkpoint=path, **other)
    path.write_text("notes")
    with pytest.raises(InputError, match="not the JSON of a search"):
        search(1000, checkpoint=path)
    assert path.read_text() == "notes"


def test_searches_add(undated):
    first, second = search(50, seed="a"), search(60, seed="b")
    both = first + second
    assert (both.soups, both.census) == (110, Counter(first.census) + Counter(second.census))
    assert json.loads(json.dumps(both.record()))["seeds"] == {"a": 50, "b": 60}
    with pytest.raises(InputError, match="count twice"):
        both + first
    with pytest.raises(InputError, match="cannot be added"):
        first + search(1, symmetry="C2_1")


def test_growth_is_counted_and_classified():
    found = search(400, "B368/S245", seed="a")
    assert found.engines == {
        "grows by 16 cells in 340 generations": "puffer, period 170, moving at 13c/170 orthogonal"
    }
    assert identify(gpulife.load(found.samples[next(iter(found.fates))][0])).kind == "puffer"


def test_a_replicator_is_given_up(undated):
    found = search(25, "HighLife", seed="a")
    assert (found.fates, found.samples["replicates"]) == ({"replicates": 1}, ["hashsoup/C1/a24/B36/S23"])


def test_a_rule_that_explodes_is_given_up():
    found = search(10**9, "B2/S", seed="t")
    assert (found.soups, found.fates, found.census) == (40, {"explodes": 40}, {})


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"rule": "WireWorld"}, RuleError, "a census needs"),
        ({"rule": "B3/S23:T64,64"}, RuleError, "unbounded plane"),
        ({"rule": "B3/S23|B36/S23"}, RuleError, "same at all times"),
        ({"symmetry": "C3"}, InputError, "symmetry is one of"),
        ({"seed": 7}, InputError, "seed is text"),
        ({"soups": 0}, InputError, "number of soups"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        search(**{"soups": 5} | arguments)
