"""Checking a sweep's arguments, and working through its universes in batches."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from numbers import Real
from typing import Any

import numpy as np

from gpulife.analysis.sweeps.batches import Engine, engine_for, follow_all, growth_of_all
from gpulife.analysis.sweeps.outcomes import (
    GROWTH_GENERATIONS,
    GROWTH_TRIALS,
    follow,
    growth_of,
    small_seeds,
)
from gpulife.analysis.sweeps.results import Sweep
from gpulife.analysis.sweeps.rulesets import RuleSet
from gpulife.arguments import Size, fraction, whole_number
from gpulife.backends import create_grid, grid_class
from gpulife.backends.hashing import density_threshold
from gpulife.backends.memory import free_host_memory
from gpulife.errors import GridTooLarge, InputError
from gpulife.rules import RuleLike

Report = Callable[[float, int], None]

_BYTES_PER_ROW = 64  # its five numbers, and what is worked out from them


def sweep(
    rules: RuleLike | Iterable[RuleLike] = "B3/S23",
    size: Size | None = None,
    *,
    densities: float | Iterable[float] = 0.5,
    seeds: int | Iterable[int] = 1,
    generations: int = 1000,
    backend: str = "auto",
    comm: Any = None,
    progress: Report | None = None,
) -> Sweep:
    """Step a soup for every rule, density and seed, and say what became of each.

    A rule may also be `all`, or a range of Life-like rules such as `B3/S23..B38/S238`. The grid is a 64x64
    torus unless `size` or the rules' suffix says otherwise. A number of `seeds` means `range(seeds)`.
    The ranks of an mpi4py communicator `comm` share the work, and each gets the whole result.
    `progress(done, total)` is called often, with this rank's count of universes.
    """
    rule_set = RuleSet(rules, size)
    generations = whole_number("generations", generations, 1, 2**62)
    given = densities if isinstance(densities, Iterable) and not isinstance(densities, str) else [densities]
    checked = np.array([fraction("the density", density) for density in given])
    if not len(checked):
        raise InputError("a sweep needs at least one density")
    seed_array = _seed_array(seeds, len(rule_set) * len(checked))
    result = Sweep(rule_set, checked, seed_array, generations, grid_class(backend).backend)

    started = time.perf_counter()
    _Share(result, *((0, 1) if comm is None else (comm.Get_rank(), comm.Get_size())), progress).work()
    if comm is not None:
        # What another rank measured is 0 here, so a sum gathers the rows in order.
        for column in (*result.outcomes, result.growth):
            comm.Allreduce(column.copy(), column)
    result.seconds = time.perf_counter() - started
    return result


def _seed_array(seeds: int | Iterable[int], rows_each: int) -> np.ndarray:
    if isinstance(seeds, Real | str) or not isinstance(seeds, Iterable):
        seeds = range(whole_number("the number of seeds", seeds, 1))
    listed = seeds if isinstance(seeds, range) else list(seeds)
    if not listed:
        raise InputError("a sweep needs at least one seed")
    is_range = isinstance(listed, range)
    checked = [whole_number("the seed", seed, below=2**64) for seed in ((listed[0], listed[-1]) if is_range else listed)]
    count = (listed[-1] - listed[0]) // listed.step + 1 if isinstance(listed, range) else len(listed)
    if (rows := count * rows_each) > (most := free_host_memory() // _BYTES_PER_ROW):
        raise GridTooLarge(f"this machine has memory for the results of {most:,} universes, not of {rows:,}")
    if isinstance(listed, range):
        return np.uint64(listed[0]) + np.arange(count, dtype=np.uint64) * np.uint64(listed.step % 2**64)
    return np.array(checked, np.uint64)


class _Share:
    """One rank's part of a sweep: every `ranks`th item of each family, so that the parts cost alike."""

    def __init__(self, result: Sweep, rank: int, ranks: int, progress: Report | None) -> None:
        self.result, self.rules, self.rank, self.ranks = result, result.rules, rank, ranks
        self.progress, self.done = progress, 0
        self.dealt = 0  # dealing goes on from family to family, or rank 0 would get every lone universe
        self.total = len(range(rank, len(result), ranks))

    def work(self) -> None:
        soups = math.prod(self.result.shape[1:])
        for family, members in self.rules.families():
            engine = engine_for(self.result.backend, self.rules, family)
            own = range((self.rank - self.dealt) % self.ranks, len(members) * soups, self.ranks)
            self.follow_soups(engine, members, own)
            self.measure_growth(engine, members[own.start :: self.ranks])
            self.dealt += len(members) * soups

    def report(self, under_way: float = 0) -> None:
        if self.progress:
            self.progress(self.done + under_way, self.total)

    def follow_soups(self, engine: Engine | None, members: np.ndarray, own: range) -> None:
        result, topology, generations = self.result, self.rules.topology, self.result.generations
        batch = engine and engine.batch(topology, generations, len(own))
        thresholds = np.array([density_threshold(density) for density in result.densities.tolist()], np.uint64)
        for piece in _pieces(own, batch.capacity if batch else 1):
            member, density, seed = np.unravel_index(
                np.arange(piece.start, piece.stop, piece.step), (len(members), *result.shape[1:])
            )
            rule = members[member]
            if engine and batch:
                batch.begin(engine.masks[rule])
                batch.fill_soups(result.seeds[seed], thresholds[density])
                share = len(piece) / generations
                outcome = follow_all(batch, generations, lambda generation, share=share: self.report(share * generation))
            else:
                grid = create_grid(result.backend, self.rules.rule(rule[0]), topology)
                grid.fill_soup(float(result.densities[density[0]]), int(result.seeds[seed[0]]))
                outcome = follow(grid, generations)
            rows = np.ravel_multi_index((rule, density, seed), result.shape)
            for column, values in zip(result.outcomes, outcome, strict=True):
                column.reshape(-1)[rows] = values
            self.done += len(piece)
            self.report()

    def measure_growth(self, engine: Engine | None, members: np.ndarray) -> None:
        arena, _ = small_seeds(2, 1, 1)
        batch = engine and engine.batch(arena, GROWTH_GENERATIONS, GROWTH_TRIALS * len(members))
        if engine and batch and batch.capacity >= GROWTH_TRIALS:
            for piece in _pieces(members, batch.capacity // GROWTH_TRIALS):
                self.result.growth[piece] = growth_of_all(batch, engine.masks[piece])
        else:
            for member in members:
                self.result.growth[member] = growth_of(self.rules.rule(member), self.result.backend)


def _pieces(items: Any, length: int) -> Iterator[Any]:
    return (items[start : start + length] for start in range(0, len(items), length))
