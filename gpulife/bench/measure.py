"""Timing each engine on a case, and checking that they reach the same cells."""

import contextlib
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from gpulife.arguments import Size
from gpulife.backends import cuda_problem, find_backend, shared_backend
from gpulife.backends.diagnosis import hardware_limit, probe
from gpulife.backends.packed.grid import PackedGrid
from gpulife.bench import golly, sparse
from gpulife.bench.comparison import SPARSE_FAMILY
from gpulife.bench.machine import software
from gpulife.bench.results import ENGINES, GOLLY, Results, Timing
from gpulife.bench.suite import DENSITY, SEED, Case, cases
from gpulife.errors import BackendError, GridTooLarge, InputError, RuleError
from gpulife.parallel.ranks import ALONE, Ranks, Unsplittable
from gpulife.space.dense import DenseSpace
from gpulife.universe import Universe

# Unless both are asked for, an engine sits out the grids that would take it minutes.
_MOST_CELLS = {GOLLY: 2**24, "numpy": 2**24, "cpu": 2**30}
_REPEATS = 3
_WINDOW = 100


def blank_results(engines: Sequence[str], ranks: Ranks = ALONE) -> Results:
    """For these engines, which are proved to work; with none, for all that are there."""
    if ranks.size > 1:
        if alone := [name for name in engines if name in (GOLLY, "numpy")]:
            raise ranks.cannot_split(alone[0], "time cpu or cuda")
        engines = [shared_backend(name, ranks).name for name in engines or ["auto"]]
    setting = {"processor": find_backend("cpu").describe(), "density": DENSITY, "seed": SEED}
    return Results(software() | setting, ranks.each(lambda: _working_engines(engines))[0])


def benchmark(
    results: Results,
    rules: Sequence[str],
    families: Sequence[str],
    sizes: Sequence[Size],
    engines: Sequence[str],
    seconds: float,
    say: Callable[[str], None],
    ranks: Ranks = ALONE,
    effective: int | None = None,
    patterns: Sequence[str] = (),
    generations: int | None = None,
) -> Iterator[None]:
    """Add figures to `results`, yielding after each. An empty choice stands for the default one.

    Each steps for about `seconds`. Backends that skip settled tiles also step the soup to generation
    `effective`, skipping them. `patterns` and `generations` are for the unbounded plane.
    """
    dense_families = [name for name in families if name.lower() != SPARSE_FAMILY.lower()]
    wants_sparse = bool(patterns or generations) or len(dense_families) < len(families)
    if wants_sparse and ranks.size > 1:
        raise ranks.cannot_split("an unbounded grid", "time sparse patterns in one process")
    is_only_sparse = wants_sparse and not (rules or dense_families or sizes)
    chosen = [] if is_only_sparse else cases(rules, dense_families, sizes, gpu="cuda" in results.hardware)
    most_cells = {} if engines and sizes else _MOST_CELLS
    refusal = "the grids are too large for these backends, or bgolly lacks the rules"
    for number, case in enumerate(chosen, 1):
        say(f"[{number}/{len(chosen)}] {case.name[:60]}, {case.topology.size_text}")
        done: list[tuple[Timing, str]] = []
        for engine in (name for name in results.hardware if case.cells <= most_cells.get(name, case.cells)):
            try:
                timed = (
                    _time_golly(case, seconds)
                    if engine == GOLLY
                    else _time(case, engine, seconds, done, ranks, effective)
                )
            except (GridTooLarge, RuleError, Unsplittable) as error:
                refusal = str(error)
                say(f"{engine} is left out: {refusal}")
                continue
            if timed:
                results.timings.insert(len(results.timings) - len(done), timed[0])  # the fastest first
                done.append(timed)
                yield
    if chosen and not results.timings:
        raise InputError(f"nothing was timed: {refusal}")
    if wants_sparse or not (rules or families or sizes or engines or ranks.size > 1):
        for race in sparse.races(patterns, generations, results.hardware, say):
            results.races.append(race)
            yield


def _working_engines(asked_for: Sequence[str]) -> dict[str, str]:
    """The hardware of those asked for, which must work, or else of all that are there."""
    asked_for = [find_backend(name).name if name == "auto" else name for name in asked_for]
    for name in asked_for:
        if name == "cuda-emulated":
            raise InputError("cuda-emulated is a debugging aid whose speed means nothing, so it is not timed")
        if name not in ENGINES:
            raise InputError(f"unknown backend {name!r}: choose from {', '.join(reversed(ENGINES))}")
    absent = {GOLLY: not golly.find(), "cuda": not asked_for and cuda_problem()}
    if absent[GOLLY] and GOLLY in asked_for:
        raise BackendError("bgolly is not on the PATH: install Golly")
    hardware = {}
    for name in (name for name in ENGINES if name in (asked_for or ENGINES) and not absent.get(name)):
        works, hardware[name] = (True, f"{golly.find()}, one core") if name == GOLLY else probe(name)
        if not works:
            raise BackendError(hardware[name])
    return hardware


def _fingerprint(universe: Universe, engine: str) -> str:
    """What to compare with this engine's result. bgolly gives the live cells, but not where they lie."""
    return str(universe.space.box.trimmed().digest()) if engine == GOLLY else str(universe.digest)


def _timing(case: Case, engine: str, kernel: str, generations: int, seconds: float) -> Timing:
    size = case.topology.size_text
    return Timing(case.name, str(case.rule), size, case.cells, engine, kernel, generations, seconds)


def _time_golly(case: Case, seconds: float) -> tuple[Timing, str] | None:
    run = golly.run(golly.find() or GOLLY, case, "cpu", seconds)
    if run is None or run.seconds <= 0:
        return None
    timing = _timing(case, GOLLY, run.algorithm, run.generations, run.seconds)
    return timing, _fingerprint(run.cells, GOLLY)


def _time(
    case: Case,
    backend: str,
    seconds: float,
    slower: list[tuple[Timing, str]],
    ranks: Ranks,
    effective: int | None,
) -> tuple[Timing, str]:
    universe = case.soup(backend, ranks)
    space = universe.space
    assert isinstance(space, DenseSpace)
    own = space.grid
    own.skipping = False  # the dense rate, which does not depend on how soon a soup settles
    space.prepare(1024, tune=True)

    def step_fresh_soup(generations: int) -> float:
        space.fill_soup(DENSITY, SEED)
        space.generation = 0
        space.prepare(generations)
        space.synchronize()
        started = time.perf_counter()
        space.step(generations)
        space.synchronize()
        return ranks.broadcast(time.perf_counter() - started)

    generations, times = space.generations_per_pass, [step_fresh_soup(space.generations_per_pass)]
    while times[0] < seconds / _REPEATS / 2:
        generations *= max(2, min(32, round(seconds / _REPEATS / times[0])))
        times = [step_fresh_soup(generations)]
    times += [step_fresh_soup(generations) for _ in range(_REPEATS - 1)]
    kernel = own.stepper.describe() if isinstance(own, PackedGrid) else "reference"
    limit = hardware_limit(own)
    timing = _timing(case, backend, kernel, generations, statistics.median(times))
    timing.hardware_limit = limit and limit * ranks.size
    if ranks.size > 1:
        _add_halos(timing, space)
    fingerprint = _fingerprint(universe, backend)

    for other, expected in slower:
        if other.generations > 4 * _REPEATS * generations:
            continue  # too far for this engine; a faster one will make the comparison
        step_fresh_soup(other.generations)
        agrees = _fingerprint(universe, other.engine) == expected
        timing.agreement[other.engine] = other.agreement[backend] = agrees
    has_window = min(universe.shape) > 2 * space.generations_per_pass * case.rule.reach
    has_window &= not (case.rule.is_random and case.rule.dimensions == 3)  # its rows would have other draws
    if backend != "numpy" and "numpy" not in timing.agreement and has_window:
        with contextlib.suppress(RuleError):  # a mixed world's regions may not fit a window
            timing.agreement["numpy (a window)"] = _window_agrees(universe, step_fresh_soup)
    if effective and isinstance(own, PackedGrid):
        own.skipping = True
        timing.effective_generations = effective
        timing.effective_rate = case.cells * effective / step_fresh_soup(effective)
    return timing, fingerprint


def _add_halos(timing: Timing, space: Any) -> None:
    """From the last timed call on a grid that ranks share."""
    exchange = space.exchange
    halo = exchange.halo(space.grid.stepper.depth_for(2**62))
    shares, sent = zip(*space.ranks.allgather((exchange.waiting_share, halo.bytes_sent)), strict=True)
    timing.ranks, timing.halo_share, timing.halo_bytes = len(shares), statistics.mean(shares), max(sent)


def _window_agrees(universe: Universe, step_fresh_soup: Callable[[int], float]) -> bool:
    """Check one pass over a grid too large for the reference, on cells that depend only on one corner."""
    rule, generations = universe.space.rule, universe.space.generations_per_pass
    rim = generations * rule.reach
    # The far corner has the largest offsets, but regions, blocks and draws are placed from the near one.
    span = slice(_WINDOW + 2 * rim) if rule.varies else slice(-_WINDOW - 2 * rim, None)
    corner, inside = (span,) * rule.dimensions, (slice(rim, -rim),) * rule.dimensions
    step_fresh_soup(0)
    reference = Universe.from_array(universe[corner], rule, backend="numpy", seed=SEED)
    reference.step(generations)
    step_fresh_soup(generations)
    return np.array_equal(universe[corner][inside], reference[inside])
