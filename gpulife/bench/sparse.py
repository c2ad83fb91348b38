"""Timing patterns that go far on the unbounded plane, beside Golly's HashLife."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

from gpulife.bench import golly
from gpulife.bench.results import GOLLY, Race
from gpulife.bench.suite import DENSITY, SEED
from gpulife.errors import InputError
from gpulife.space import UNBOUNDED
from gpulife.universe import Universe, load

DEFAULT_GENERATIONS = 2**20
_BRIEF_SECONDS = 5


def _patch(side: int, rule: str, backend: str) -> Universe:
    return Universe.soup(side, side, rule=f"{rule}:T0,0", density=DENSITY, seed=SEED, backend=backend)


_BUILT_IN: dict[str, tuple[Callable[..., Universe], int]] = {
    "acorn": (partial(load, "acorn"), 2**40),
    "gosper-gun": (partial(load, "gosper-gun"), 2**40),
    "puffer-train": (partial(load, "puffer-train"), 2**40),
    "256x256 soup": (partial(_patch, 256, "Life"), 2**30),
    "128x128 soup, History": (partial(_patch, 128, "LifeHistory"), 2**12),
}


def races(
    patterns: Sequence[str], generations: int | None, engines: Collection[str], say: Callable[[str], None]
) -> Iterator[Race]:
    """These files or, with none, a few built-in patterns. Loading is not timed, and nor is compiling."""
    chosen = {name: (partial(load, name), DEFAULT_GENERATIONS) for name in patterns} or _BUILT_IN
    backend = "auto" if "cuda" in engines else "cpu"
    for name, (opened, usual) in chosen.items():
        say(f"{name[:60]}, on the unbounded plane")
        yield _race(name, opened(backend=backend), generations or usual, GOLLY in engines)


def _race(name: str, start: Universe, generations: int, with_golly: bool) -> Race:
    if start.topology != UNBOUNDED:
        raise InputError(f"{name} has a grid of its own, and --pattern times the unbounded plane")
    for storage in ("dense", "tree"):
        warm = Universe.from_array([[1]], start.rule.on(UNBOUNDED), start.space.backend.request)
        if storage == "dense" or warm.space.can_be_tree:
            warm.storage = storage
            warm.step(100)
    times: list[float] = []
    while len(times) < 3 and sum(times) < _BRIEF_SECONDS:  # a brief run may have been mostly compiling
        universe, began = start.copy(), time.perf_counter()
        universe.step(generations)
        universe.population  # noqa: B018  (which waits for a GPU, and reads the cells out of a tree)
        times.append(time.perf_counter() - began)
    race = Race(name, str(start.rule), generations, universe.storage, min(times))
    program = golly.find() if with_golly else None
    run = program and golly.run_far(program, start, generations, race.seconds)
    if not run:
        return race
    agrees = run.cells.space.state()[0] == universe.space.state()[0]
    return race._replace(golly_algorithm=run.algorithm, golly_seconds=run.seconds, agrees=agrees)
