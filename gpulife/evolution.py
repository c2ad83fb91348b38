"""Stepping a batch of arrays."""

import contextlib
import math
import secrets
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpulife.arguments import rule_and_grid, topology_for, whole_number
from gpulife.backends import Backend, find_backend, select_gpu
from gpulife.backends.batch import Batch
from gpulife.backends.batch_engine import background_mask, engine_for
from gpulife.backends.memory import require_result_room
from gpulife.backends.words import Array, pack, unpack
from gpulife.errors import InputError
from gpulife.formats import arrays
from gpulife.formats.placing import LIFE
from gpulife.rules import Rule, RuleLike, Topology
from gpulife.space import create_space

_SMALL_JOB = 2**33  # cell updates that a CPU makes in less time than a GPU takes to start
_LONGEST_CALL = 256  # generations; a batch keeps a fingerprint of each
_CELLS_AT_ONCE = 2**20  # on the host, where they then stay in cache from packing to unpacking

# A training loop asks for the same small job again and again, and setting it up would take longer than it.
_recent: dict[tuple[Any, ...], tuple[Backend, Batch | None]] = {}


def evolve(
    cells: Any,
    rule: RuleLike = LIFE,
    generations: int = 1,
    *,
    every: int | None = None,
    seed: int | None = None,
    backend: str = "auto",
) -> Array:
    """Step each of [universes, height, width] arrays of states: tori, unless the rule has a suffix.

    The result is a new uint8 array of that shape: CuPy's if the cells are on a GPU, and otherwise NumPy's.
    With `every` it is [universes, frames, height, width], of generations 0, `every` and so on to the last.
    Under a rule with chance, universe n draws with the seed `seed` + n. With no seed, one is drawn.
    """
    rule, generations = rule_and_grid(rule), whole_number("generations", generations)
    seed = secrets.randbits(32) if seed is None else whole_number("the seed", seed, below=2**64)
    stride = generations if every is None else whole_number("every", every, 1)
    if every is not None and generations % stride:
        raise InputError(f"generations, {generations}, must be a multiple of every, {stride}")
    kept = range(generations, generations + 1) if every is None else range(0, generations + 1, stride)
    with _home_of(cells) as home:
        cells = arrays.as_array(cells, home.xp)
        topology = _topology(rule, cells.shape)
        require_result_room(
            cells.size * len(kept), "step fewer universes, or keep fewer frames", home.free_memory
        )
        result = home.xp.empty((len(cells), len(kept), *topology.shape), np.uint8)
        cells, rule = arrays.checked_states(cells, rule.states), rule.on(None)
        backend = home.name if home.is_gpu and backend == "auto" else backend
        for universes, frame, states in _frames(backend, rule, topology, cells, kept, seed):
            result[universes, frame] = home.from_any(states)
        return result.reshape(cells.shape) if every is None else result


@contextlib.contextmanager
def _home_of(cells: Any) -> Iterator[Backend]:
    """A backend of the memory that holds the cells. Their GPU is the current one meanwhile."""
    if not arrays.is_on_gpu(cells):
        yield find_backend("numpy")
        return
    current = find_backend("cuda")
    if hasattr(cells, "__dlpack_device__"):
        select_gpu(int(cells.__dlpack_device__()[1]))
    try:
        yield find_backend("cuda")
    finally:
        current.activate()


def _topology(rule: Rule, shape: tuple[int, ...]) -> Topology:
    if len(shape) != 1 + rule.dimensions:
        axes = "depth, " * (rule.dimensions == 3) + "height, width"
        raise InputError(f"a batch under {rule.text} is [universes, {axes}], not of shape {shape}")
    if rule.topology and not rule.topology.is_bounded:
        raise InputError(f"a batch needs a bounded grid, and {rule.topology} is not")
    topology = topology_for(rule, shape[:0:-1])
    assert topology
    return topology


def _batch_for(
    name: str, rule: Rule, topology: Topology, universes: int, generations: int
) -> tuple[Backend, Batch | None]:
    """The batch is None if one grid after another is the only way, or the quicker."""
    size = math.prod(topology.shape)
    backend = find_backend(name, small=universes * size * generations < _SMALL_JOB)
    engine = engine_for(backend, rule, universes)
    if not engine or not engine.is_quicker(topology, universes, generations):
        return backend, None
    if not backend.is_gpu:
        abreast, _ = engine.kind.breadth(engine.machine, engine.stencil, topology)
        universes = min(universes, abreast * -(-_CELLS_AT_ONCE // (size * abreast)))
    return backend, engine.batch(topology, universes, min(generations, _LONGEST_CALL))


def _frames(
    name: str, rule: Rule, topology: Topology, cells: Array, kept: range, seed: int
) -> Iterator[tuple[slice, int, Array]]:
    """Some universes' numbers, that of a frame, and their cells in it."""
    job = name, rule, topology, len(cells), max(1, kept[-1])
    recent = _recent.pop(job, None)  # so that no other thread takes it meanwhile
    backend, batch = recent or _batch_for(*job)
    if batch:
        mask = background_mask(rule)
        for first in range(0, len(cells), batch.capacity):
            some = slice(first, first + batch.capacity)
            batch.begin(backend.xp.full(len(cells[some]), mask, np.uint32))
            if rule.is_random:
                batch.seeds = backend.xp.asarray(
                    np.arange(len(cells), dtype=np.uint64)[some] + np.uint64(seed)
                )
            for frame, states in enumerate(_batch_frames(batch, backend.from_any(cells[some]), kept)):
                yield some, frame, states
        if not backend.is_gpu:
            _recent.clear()
            _recent[job] = backend, batch
        return
    space = create_space(backend, rule, topology)
    for number in range(len(cells)):
        space.generation, space.seed = 0, (seed + number) % 2**64
        space.write(0, 0, space.backend.from_any(cells[number]).reshape(-1, topology.width))
        for frame, generation in enumerate(kept):
            space.step(generation - space.generation)
            yield (
                slice(number, number + 1),
                frame,
                space.read(space.rows, space.columns).reshape(topology.shape),
            )


def _batch_frames(batch: Batch, cells: Array, kept: range) -> Iterator[Array]:
    xp, (count, height, width), done = batch.xp, cells.shape, 0
    everyone, planes = xp.arange(count, dtype=np.int64), batch.cells.swapaxes(0, 1)
    planes[...] = pack(xp, cells.reshape(-1, width), batch.planes).reshape(planes.shape)
    for generation in kept:
        batch.advance(everyone, done, generation - done)
        done = generation
        yield unpack(xp, planes.reshape(batch.planes, count * height, -1), width).reshape(cells.shape)
