"""The batch kernels against the reference, which steps one grid at a time."""

import itertools
import math
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest

from gpulife import Universe
from gpulife.analysis.sweeps import batches, explosions, outcomes, running, sweep
from gpulife.backends import find_backend
from gpulife.backends.batch import Batch
from gpulife.backends.batch_engine import Engine
from gpulife.parallel.ranks import Ranks
from gpulife.space.dense import DenseSpace

# Each kind of background, rules that settle at once, late or never, and two other neighbourhoods.
MOORE = ("B3/S23", "B2/S", "B0123478/S01234678", "B017/S1", "B3/S12345", "B368/S245")
OTHERS = ("B2/S34H", "B02/S6H", "B13/S012V", "B0/S4V")


@pytest.fixture(autouse=True)
def _in_batches(monkeypatch, request):
    if "lone" not in request.node.name:
        monkeypatch.setattr(Engine, "is_quicker", lambda *_: True)


def rows(backend, rules, size=None, generations=150, **options):
    options = {"densities": [0.15, 0.5], "seeds": 2, **options}
    return list(sweep(rules, size, generations=generations, backend=backend, **options))


reference = cache(lambda *arguments: rows("numpy", *arguments))


@pytest.mark.parametrize(
    ("rules", "size"),
    [
        ("B3/S23", "20x20"),
        ("B3/S23", "64x64"),
        ("B2-a/S12", "33x7"),
        (MOORE, "1x1"),
        (MOORE, "97x61"),
        (OTHERS, "31x2"),
        (tuple(f"{rule}:P70,45" for rule in MOORE), None),
        ("B03/S23:P32,5", None),
        ("345/2/6:P67,35", None),
        ("WireWorld", "9x9"),
    ],
    ids=str,
)
def test_whole_results_match_the_reference(fast_backend, rules, size):
    assert rows(fast_backend, rules, size) == reference(rules, size)


def test_universes_too_large_for_registers_match(fast_backend):
    assert rows(fast_backend, MOORE[:2], "530x301", 5) == reference(MOORE[:2], "530x301", 5)


@pytest.mark.parametrize(
    ("rule", "size"),
    [("B3/S23~update=0.9", "20x20"), ("B3/S23~update=0.3~noise=0.999:P70,19", None), ("Critters:P6,4", None)],
)
def test_rules_that_vary_match_the_reference(fast_backend, monkeypatch, rule, size):
    check_varying(fast_backend, monkeypatch, rule, size)


@pytest.mark.parametrize("rule", ["ForestFire~growth=0", "Life|HighLife~update=0.9", "23/3;35/3@0,0,4,4"])
def test_more_that_vary_and_settle(monkeypatch, rule):
    check_varying("cpu", monkeypatch, rule, "9x9")


def check_varying(backend, monkeypatch, rule, size):
    options = [{"seeds": [2**64 - 1, *range(8)], "generations": 70}, {"generations": 40, "every": 13}]
    expected = [rows("numpy", rule, size, **each) for each in options]
    monkeypatch.setattr(running, "follow", None)
    assert [rows(backend, rule, size, **each) for each in options] == expected


@pytest.mark.parametrize(("rule", "size"), [("B3/S23:T9+2,9", None), ("B3/S23", "33000x2")])
def test_what_no_batch_takes_still_matches(fast_backend, rule, size):
    assert rows(fast_backend, rule, size, 12) == reference(rule, size, 12)


@pytest.mark.parametrize("generations", [1, 2, 32, 33, 34, 129, 130])
def test_runs_that_end_beside_a_round_match(fast_backend, generations):
    assert rows(fast_backend, "B3/S23", "20x20", generations) == reference("B3/S23", "20x20", generations)


@pytest.mark.parametrize("longest", [79, 80])
def test_the_ring_wraps_and_longer_periods_go_unseen(fast_backend, monkeypatch, longest):
    survey = sweep(size=20, seeds=200, generations=2000, backend="cpu")
    late, gliders = survey.seeds[survey.lifespan[0, 0] > 300], survey.seeds[survey.period[0, 0] == 80]
    for module in (batches, outcomes):
        monkeypatch.setattr(module, "LONGEST_PERIOD", longest)
    monkeypatch.setattr(batches, "_LONGEST_ROUND", 20)
    arguments = {"densities": 0.5, "seeds": [*late[:3], *gliders[:3]]}
    found = rows(fast_backend, "B3/S23", 20, 777, **arguments)
    assert found == rows("numpy", "B3/S23", 20, 777, **arguments)
    assert any(row["period"] == 80 for row in found) == (longest == 80)


def by_definition(row, samples):
    """A row's cycle and its time series, from every generation of a grid."""
    universe = Universe.soup(
        row["size"], rule=row["rule"], density=row["density"], seed=row["seed"], backend="numpy"
    )
    frames, seen, found = universe.history(row["generations"] + 1), {}, {"lifespan": None, "period": None}
    for generation, cells in enumerate(frames):
        outside = universe.topology.has_dead_edges and universe.rule.background(generation)
        if (first := seen.setdefault((cells.tobytes(), outside), generation)) < generation:
            found = {"lifespan": first, "period": generation - first}
            break
    for sample in samples:
        found[f"density_at_{sample}"] = (frames[sample] != 0).mean()
        found[f"activity_at_{sample}"] = (frames[sample] != frames[max(0, sample - 1)]).mean()
    return found | {"digest": universe.digest, "population": universe.population}


@pytest.mark.parametrize("in_batches", [True, False])
@pytest.mark.parametrize(
    ("generations", "every"), [(1, 1), (7, 3), (45, 1), (97, None), (130, 33), (300, "log")]
)
def test_cycles_and_time_series_follow_their_definitions(monkeypatch, generations, every, in_batches):
    monkeypatch.setattr(Engine, "is_quicker", lambda *_: in_batches)
    monkeypatch.setattr(outcomes, "_MOST_CELLS_KEPT", 70)
    for rules in ("B3/S23:T8,8", "B3/S23:T5,13", "B03/S23:P7,6", "B2/S/C3:T6,7"):
        result = sweep(rules, densities=0.35, seeds=12, generations=generations, every=every, backend="cpu")
        for row in result:
            assert row == row | by_definition(row, result.samples)


def test_time_series_match_on_every_backend(fast_backend):
    rules = tuple(f"{rule}:P20,9" for rule in MOORE)
    assert rows(fast_backend, rules, None, 300, every=37) == rows("numpy", rules, None, 300, every=37)


def test_a_lone_large_grid_is_not_batched_or_digested_every_generation(monkeypatch):
    digests, digest = [], DenseSpace.digest
    monkeypatch.setattr(DenseSpace, "digest", lambda space: (digests.append(1), digest(space))[1])
    assert sweep(size=1024, generations=1000, backend="cpu").period.item() == 0
    assert 0 < len(digests) < 40


def test_small_batches_and_short_launches_change_nothing(fast_backend, monkeypatch):
    kind = find_backend(fast_backend).batch_class()
    monkeypatch.setattr(Batch, "room", classmethod(lambda *_: 7))
    monkeypatch.setattr(kind, "_longest_call", lambda *_: 5)
    rules = tuple(f"{rule}:P70,45" for rule in MOORE)
    assert rows(fast_backend, rules, None) == reference(rules, None)


def test_measuring_settled_universes_early_changes_nothing(fast_backend, monkeypatch):
    monkeypatch.setattr(batches, "_MEASURING_SECONDS", 0)
    monkeypatch.setattr(batches, "_MEASURING_SHARE", math.inf)
    for rules, size in [("B3/S23", "20x20"), (tuple(f"{rule}:P70,45" for rule in MOORE), None)]:
        assert rows(fast_backend, rules, size) == reference(rules, size)


def test_an_interruption_carries_the_rows_that_a_slow_rule_would_have_held_back(monkeypatch):
    monkeypatch.setattr(batches, "_MEASURING_SECONDS", 0)
    calls = itertools.count()

    def interrupt(*_):
        if next(calls) == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as raised:
        sweep(["B2/S", "B/S"], 32, seeds=3, generations=10**9, backend="cpu", progress=interrupt)
    assert raised.value.result.finished.tolist() == [[[False] * 3], [[True] * 3]]
    assert list(raised.value.result) == list(sweep("B/S", 32, seeds=3, generations=10**9, backend="cpu"))


def test_settled_universes_stop_costing_time(fast_backend):
    long = sweep(size=20, seeds=10, generations=10**15, backend=fast_backend)
    assert long.cell_updates < 10 * 400 * 2000
    # Every period here divides the difference.
    short = sweep(size=20, seeds=10, generations=2400 + 10**15 % 240, backend="cpu")
    assert (long.digest == short.digest).all()
    assert (long.lifespan == short.lifespan).all()


def test_lifelike_rules_are_not_compiled_one_by_one(fast_backend, monkeypatch):
    monkeypatch.setattr(batches, "engine_for", None)
    monkeypatch.setattr(running, "create_space", None)
    monkeypatch.setattr(explosions, "create_space", None)
    assert len(sweep("B3/S23..B36/S238", "97x61", generations=5, backend=fast_backend)) == 4


class ThreadRanks(Ranks):
    def __init__(self, rank, offers, barrier):
        self.rank, self.size, self.offers, self.barrier = rank, len(offers), offers, barrier

    def allgather(self, value):
        self.offers[self.rank] = value
        self.barrier.wait()
        values = list(self.offers)
        self.barrier.wait()
        return values

    def each(self, work):
        return self.allgather(work())


@pytest.mark.parametrize(("ranks", "turn_seconds"), [(2, 1), (5, 1), (3, 0)])
def test_ranks_share_the_universes_and_each_gets_every_row(ranks, turn_seconds, monkeypatch):
    monkeypatch.setattr(running, "_TURN_SECONDS", turn_seconds)
    rules, offers, barrier = (
        (*MOORE, "B2-a/S12", "/2/3"),
        [None] * ranks,
        threading.Barrier(ranks, timeout=60),
    )
    alone = rows("cpu", rules, "33x7", 40)

    def as_rank(rank):
        return rows("cpu", rules, "33x7", 40, comm=ThreadRanks(rank, offers, barrier))

    with ThreadPoolExecutor(ranks) as pool:
        assert list(pool.map(as_rank, range(ranks))) == [alone] * ranks


def test_progress_rises_to_the_total():
    calls = []
    sweep(size=20, seeds=9000, backend="cpu", progress=lambda done, total, rate: calls.append((done, total)))
    assert calls == sorted(calls)
    assert (calls[0], calls[-1]) == ((0, 9000), (9000, 9000))
