"""Checking a sweep's arguments, and working through its universes in batches."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from gpulife.analysis.sampling import Sampling
from gpulife.analysis.sweeps.batches import family_engine, fingerprints_for, follow_all
from gpulife.analysis.sweeps.explosions import CHECKS, TRIALS, all_explode_by, arena_for, explodes_by
from gpulife.analysis.sweeps.outcomes import Outcome, follow
from gpulife.analysis.sweeps.results import Sweep, Sweeps
from gpulife.analysis.sweeps.rulesets import Axes, Family, RuleSet, is_several
from gpulife.arguments import Size, fraction, whole_number
from gpulife.backends import Backend, shared_backend
from gpulife.backends.batch import Batch
from gpulife.backends.batch_engine import Engine
from gpulife.backends.hashing import density_threshold
from gpulife.backends.memory import free_host_memory
from gpulife.backends.registry import SMALL_GRID
from gpulife.errors import GridTooLarge, InputError
from gpulife.parallel.ranks import Ranks, ranks_of
from gpulife.parallel.threads import parallel_for, thread_count
from gpulife.rules import RuleLike
from gpulife.space import Space, create_space

Report = Callable[[int, int, float], None]
_Found = tuple[int, int | Outcome]  # a row, and what `follow` yielded for it

_BYTES_PER_ROW = 64  # its five numbers, or a sample, and what is worked out from them
_RULES_AT_ONCE = 2**14
_TURN_SECONDS, _THREAD_SECONDS = 1.0, 0.05
_MOST_CELLS_A_CORE, _UPDATES_WORTH_A_CORE = 2**20, 2**19


def sweep(
    rules: RuleLike | Iterable[RuleLike] = "B3/S23",
    size: Size | None = None,
    *,
    sizes: Iterable[Size] | None = None,
    densities: float | Iterable[float] = 0.5,
    update_probability: float | Iterable[float] | None = None,
    noise: float | Iterable[float] | None = None,
    probabilities: Mapping[str, float | Iterable[float]] | None = None,
    seeds: int | Iterable[int] = 1,
    generations: int = 1000,
    every: int | str | None = None,
    backend: str = "auto",
    comm: Any = None,
    progress: Report | None = None,
) -> Any:
    """Step a soup for every rule, density and seed, and say what became of each.

    A rule may also be `all`, or a range of Life-like rules such as `B3/S23..B38/S238`. The grid is a 64x64
    torus unless `size` or the rules' suffix says otherwise. A number of `seeds` means `range(seeds)`.
    Each rule is run with each `update_probability` and `noise`, and each value of any other `probabilities`,
    such as {"infection": [0.1, 0.2]}. The result's `probabilities` says which each of its rules has.
    With `sizes` in place of `size`, the result is a list, `Sweeps`, that has a `Sweep` for each.
    `every`, a number, `log` or such as `log:20`, keeps each universe's density and activity over time.
    The ranks of an mpi4py communicator `comm` share the work, and each gets the whole result.
    `progress(done, total, cell_updates_per_second)` is called at the start, and often after.
    Ctrl-C raises a KeyboardInterrupt whose `result` holds the universes that were finished.
    """
    ranks = ranks_of(comm)
    chosen = shared_backend(backend, ranks)
    listed: list[Size | None] = [size] if sizes is None else list(sizes) if is_several(sizes) else []
    if not listed or (sizes is not None and size is not None):
        raise InputError("give either one size, or a list of sizes")
    given = {"update": update_probability, "noise": noise, **(probabilities or {})}
    axes: Any = {name: list(p) if is_several(p) else [p] for name, p in given.items() if p is not None}
    results = blank_sweeps(rules, listed, densities, seeds, generations, chosen.name, every, axes)
    result = results[0] if sizes is None else results
    try:
        fill(results, chosen, ranks, progress)
    except KeyboardInterrupt as interruption:
        interruption.result = result  # type: ignore[attr-defined]
        raise
    return result


def blank_sweeps(
    rules: RuleLike | Iterable[RuleLike],
    sizes: Sequence[Size | None],
    densities: float | Iterable[float],
    seeds: int | Iterable[int],
    generations: int,
    backend: str,
    every: int | str | None = None,
    axes: Axes | None = None,
) -> Sweeps:
    """One for each size, with nothing measured yet. Whatever can be refused is refused here."""
    rules = list(rules) if is_several(rules) else rules  # an iterator serves every size
    rule_sets = [RuleSet(rules, size, axes) for size in sizes]
    generations = whole_number("generations", generations, 1, 2**62)
    given = densities if is_several(densities) else [densities]
    checked = np.array([fraction("the density", density) for density in given])
    if not len(checked):
        raise InputError("a sweep needs at least one density")
    sampling = None if every is None else Sampling.of(every, "the interval of samples")
    row_bytes = _BYTES_PER_ROW * (1 + (sampling.most_between(0, generations) if sampling else 0))
    seed_array = _seed_array(seeds, sum(map(len, rule_sets)) * len(checked), row_bytes)
    samples = list(sampling.between(0, generations)) if sampling else []
    return Sweeps(
        Sweep(rule_set, checked, seed_array, generations, backend, samples) for rule_set in rule_sets
    )


def fill(
    results: Sweeps,
    backend: Backend,
    ranks: Ranks,
    progress: Report | None = None,
    on_rows: Callable[[Sweep, np.ndarray], None] = lambda result, numbers: None,
) -> None:
    """Measure each unfinished universe. The first rank's `on_rows` is given their numbers as they finish."""

    def report(done: int, _: int, rate: float) -> None:
        if progress:
            progress(before + done, sum(map(len, results)), rate)

    before = 0
    for result in results:
        _fill_one(result, backend, ranks, report, partial(on_rows, result))
        before += len(result)


def _fill_one(
    result: Sweep, backend: Backend, ranks: Ranks, progress: Report, on_rows: Callable[[np.ndarray], None]
) -> None:
    share, is_done = _Share(result, backend, ranks, progress), False
    # A row's class needs its rule's small seeds, which another rank may not have tried yet.
    tried, waiting = share.was_tried.copy(), np.zeros(0, np.int64)
    while not is_done:
        started = time.perf_counter()
        turns = ranks.each(share.take_turn)
        for turn in turns:
            for members, generations in turn.explosions:
                result.explodes_by[members], tried[members] = generations, True
            for rows, outcome in turn.outcomes:
                for column, values in zip(result.outcomes, outcome, strict=True):
                    column[np.unravel_index(rows, result.shape)] = values
        waiting = np.concatenate([waiting, *(rows for turn in turns for rows, _ in turn.outcomes)])
        is_ready = tried[waiting // share.soups]
        ready, waiting = np.sort(waiting[is_ready]), waiting[~is_ready]
        result.seconds += time.perf_counter() - started
        result.cell_updates = sum(turn.cell_updates for turn in turns)
        if len(ready):
            ranks.first(partial(on_rows, ready))
            result.finished.reshape(-1)[ready] = True
        is_done = all(turn.is_last for turn in turns)


def _seed_array(seeds: Any, rows_each: int, row_bytes: int) -> np.ndarray:
    if not is_several(seeds):
        seeds = range(whole_number("the number of seeds", seeds, 1))
    if isinstance(seeds, range) and seeds:
        first, last = (whole_number("the seed", seed, below=2**64) for seed in (seeds[0], seeds[-1]))
        _require_room(rows_each * ((last - first) // seeds.step + 1), row_bytes)
        return np.uint64(first) + np.arange(len(seeds), dtype=np.uint64) * np.uint64(seeds.step % 2**64)
    listed = np.fromiter((whole_number("the seed", seed, below=2**64) for seed in seeds), np.uint64)
    if not len(listed):
        raise InputError("a sweep needs at least one seed")
    _require_room(rows_each * len(listed), row_bytes)
    return listed


def _require_room(rows: int, row_bytes: int) -> None:
    if rows > (most := free_host_memory() // row_bytes):
        raise GridTooLarge(f"this machine has memory for the results of {most:,} universes, not of {rows:,}")


@dataclass
class _Turn:
    """What a rank has measured since the ranks last told each other, each with the numbers it belongs to."""

    explosions: list[tuple[np.ndarray, Any]] = field(default_factory=list)
    outcomes: list[tuple[np.ndarray, Outcome]] = field(default_factory=list)
    cell_updates: int = 0  # since the start
    is_last: bool = False


class _Share:
    """One rank's part of a sweep. Rows are dealt out in turn, so that the parts cost alike.

    The work is done by generators, which yield wherever a turn may end.
    """

    def __init__(self, result: Sweep, backend: Backend, ranks: Ranks, progress: Report) -> None:
        # Under `auto`, a small grid that no batch takes is stepped on the CPU, as in a run.
        self.backend, self.request = backend, "auto" if backend.automatic else backend.name
        self.result, self.rules, self.ranks, self.progress = result, result.rules, ranks, progress
        self.soups = math.prod(result.shape[1:])  # for each rule
        self.done = self.stepped = 0  # universes, and their generations, before the batch that is under way
        self.was_finished = result.finished.reshape(-1).copy()  # by an earlier run
        self.was_tried: np.ndarray = np.asarray(result.finished.any(axis=(1, 2)))
        self.resumed = int(self.was_finished.sum())
        self.batch: Batch | None = None
        self.started, self.turn, self.steps = time.perf_counter(), _Turn(), self.work()

    def take_turn(self) -> _Turn:
        """Alone, work until some rows are finished. Ranks work for equal times, so that none waits long."""
        self.turn, end = _Turn(), time.perf_counter() + _TURN_SECONDS
        for _ in self.steps:
            if self.turn.outcomes if self.ranks.size == 1 else time.perf_counter() >= end:
                break
        else:
            self.turn.is_last = True
        self.turn.cell_updates = self.cell_updates
        return self.turn

    def work(self) -> Iterator[None]:
        self.report()
        for family, stretch in self.rules.families():
            # Alternating between the two kinds of work keeps progress even.
            for members in _pieces(stretch, _RULES_AT_ONCE * self.ranks.size):
                # Each rule with chance has a batch of its own, but those that have none share the cores.
                is_random, left_over = self.rules.rule(members.start).is_random, list[int]()
                for some in _pieces(members, 1 if is_random else len(members)):
                    yield from self.work_on(family, some, left_over)
                yield from self.follow_singly(left_over)

    def work_on(self, family: Family, members: range, left_over: list[int]) -> Iterator[None]:
        """Rows that no batch takes are added to `left_over`."""
        rows = self.own(members.start * self.soups, members.stop * self.soups, self.was_finished)
        untried = self.own(members.start, members.stop, self.was_tried)
        if not len(rows) and not len(untried):
            return
        engine = family_engine(self.backend, self.rules, family, members, len(rows))
        yield from self.try_small_seeds(engine, members.start, untried)
        topology, generations = self.rules.topology, self.result.generations
        if engine and engine.is_quicker(topology, len(rows), generations):
            remembered = fingerprints_for(self.rules.rule(members.start), generations)
            if batch := engine.batch(topology, len(rows), remembered):
                yield from self.follow_soups(engine, batch, members.start, rows)
                return
        left_over += rows.tolist()

    def own(self, start: int, stop: int, is_done: np.ndarray) -> np.ndarray:
        numbers = np.arange(start + (self.ranks.rank - start) % self.ranks.size, stop, self.ranks.size)
        return numbers[~is_done[numbers]]

    @property
    def cell_updates(self) -> int:
        return (self.stepped + (self.batch.stepped if self.batch else 0)) * self.result.cells

    def report(self) -> None:
        """The universes of a batch that is under way count for as much of the run as has been stepped."""
        result, size = self.result, self.ranks.size
        done = self.done + (self.batch.stepped // result.generations if self.batch else 0)
        rate = self.cell_updates * size / (time.perf_counter() - self.started)
        self.progress(min(self.resumed + done * size, len(result)), len(result), rate)

    def follow_soups(self, engine: Engine, batch: Batch, first_rule: int, rows: np.ndarray) -> Iterator[None]:
        # A GPU steps a small universe in less time than the host would take to look up its soup.
        xp, result = batch.xp, self.result
        masks, seeds = xp.asarray(engine.masks), xp.asarray(result.seeds)
        thresholds = xp.asarray(np.fromiter(map(density_threshold, result.densities.tolist()), np.uint64))
        for piece in _pieces(rows, batch.capacity):
            numbers = xp.asarray(piece)
            batch.begin(masks[numbers // self.soups - first_rule])
            batch.seeds = seeds[numbers % len(seeds)]
            batch.fill_soups(batch.seeds, thresholds[numbers % self.soups // len(seeds)])
            self.batch = batch
            for found in follow_all(batch, result.generations, result.samples.tolist()):
                if found:
                    self.turn.outcomes.append((piece[found[0]], found[1]))
                self.report()
                yield
            self.count(len(piece), batch.stepped)

    def follow_singly(self, rows: list[int]) -> Iterator[None]:
        waiting = deque(rows)
        followers = [self.follow_waiting(waiting) for _ in range(self.side_by_side(rows))]

        def work_a_while(number: int, count: int) -> tuple[int, list[_Found]]:
            found, end = [], time.perf_counter() + _THREAD_SECONDS * (count > 1)
            for each in followers[number]:
                found.append(each)
                if time.perf_counter() >= end:
                    break
            return number, found

        while followers:
            parts = parallel_for(work_a_while, len(followers), 1e9 * _THREAD_SECONDS * len(followers))
            followers = [followers[number] for number, found in parts if found]
            for row, found in chain.from_iterable(found for _, found in parts):
                if isinstance(found, Outcome):
                    self.turn.outcomes.append((np.array([row]), found))
                    self.count(1, 0)
                else:
                    self.count(0, found)
            yield

    def side_by_side(self, rows: list[int]) -> int:
        """Small grids under chance take a core each. Any others use all the cores, or mostly run Python."""
        if not len(rows) or self.result.cells > (SMALL_GRID if self.backend.is_gpu else _MOST_CELLS_A_CORE):
            return 1
        rule, is_on_cpu = self.rules.rule(rows[0] // self.soups), self.request in ("auto", "cpu")
        updates_a_call = self.result.cells * self.result.generations // max(1, len(self.result.samples))
        if not (is_on_cpu and rule.is_random and rule.reach == 1):
            return 1
        return max(1, min(thread_count(), len(rows), updates_a_call // _UPDATES_WORTH_A_CORE))

    def follow_waiting(self, rows: deque[int]) -> Iterator[_Found]:
        """Follow one universe after another, taking them from a queue that other threads share."""
        result, rule, space = self.result, None, None
        while True:
            try:
                row = rows.popleft()
            except IndexError:
                return
            number, density, seed = map(int, np.unravel_index(row, result.shape))
            if space is None or number != rule:
                space = start = None  # the next rule's grid may need the memory
                rule, space = number, create_space(self.request, self.rules.rule(number), self.rules.topology)
            start = partial(_start_soup, space, float(result.densities[density]), int(result.seeds[seed]))
            for found in follow(space, start, result.generations, result.samples.tolist()):
                yield row, found

    def count(self, universes: int, generations: int) -> None:
        self.done, self.stepped, self.batch = self.done + universes, self.stepped + generations, None
        self.report()

    def try_small_seeds(self, engine: Engine | None, first_rule: int, members: np.ndarray) -> Iterator[None]:
        if not len(members):
            return
        rule, batch = self.rules.rule(int(members[0])), None
        if engine and not rule.region_planes:
            batch = engine.batch(arena_for(rule), TRIALS * len(members), CHECKS[-1])
        at_once = batch.capacity // TRIALS if batch else 0
        for piece in _pieces(members, at_once or 1):
            if engine and batch and at_once:
                found: Any = all_explode_by(batch, engine.masks[piece - first_rule])
            else:
                found = explodes_by(self.rules.rule(int(piece[0])), self.request)
            self.turn.explosions.append((piece, found))
            yield


def _start_soup(space: Space, density: float, seed: int) -> None:
    space.generation = 0
    space.fill_soup(density, seed)


def _pieces(items: Any, length: int) -> Iterator[Any]:
    return (items[start : start + length] for start in range(0, len(items), length))
