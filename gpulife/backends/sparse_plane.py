"""An open plane for one small pattern of range 1, which Numba kernels step with no return to Python.

It is kept as tiles of 24 x 24 cells, each XOR the background. A round steps only the tiles near a change in
the round before, so whatever has a period of 1, 2 or 4 costs nothing. A `place` is a tile's index in the
directory, and a `slot` that of its cells in the pool. Slot 0 is blank.
"""

from typing import Any, NamedTuple

import numpy as np

from gpulife.backends.cpu.backend import on_this_processor
from gpulife.backends.cpu.tile_step import ROUND, TILE, WINDOW, tile_stepper
from gpulife.backends.head_starts import SIDE, HeadStarts
from gpulife.backends.intrinsics import address_of, call, pointer, popcount
from gpulife.backends.packed.layout import record_type
from gpulife.circuit.synthesis import synthesize
from gpulife.jit import helper, kernel
from gpulife.rules import Rule

PITCH = 2056  # tiles a side; no power of two, or a column's tiles would compete for one set of the cache
_MIDDLE = PITCH // 2 * (PITCH + 1)
_SLOTS, _TRACES = 1 << 15, 1 << 16
_COUNTS = record_type("slots", "free", "awake", "traces", "population")
_INSIDE = (1 << TILE) - 1 << ROUND
_LEFT, _RIGHT = (1 << ROUND) - 1 << ROUND, (1 << ROUND) - 1 << TILE
U32 = np.uint32


class SparsePlane(NamedTuple):
    stepper: int
    tracing_stepper: int
    rows: np.ndarray  # where each row of a window is stored
    counts: np.ndarray  # one _COUNTS: how much of each list below is in use
    directory: np.ndarray  # the slot of each place
    pool: np.ndarray
    places: np.ndarray  # of each slot, or 0 if it is free
    populations: np.ndarray  # of each slot
    free: np.ndarray
    awake: np.ndarray  # the places to step next
    is_awake: np.ndarray
    reports: np.ndarray  # of each tile in a round: tile_stepper's four numbers, its place and its new slot
    traces: np.ndarray  # windows that `start_tracing` and `advance` have recorded
    traced: np.ndarray  # their places


def _blank_plane(processor: Any, rule: Rule) -> SparsePlane:
    stencil, lanes = synthesize(rule, processor.gates), processor.lanes
    assert stencil
    backgrounds = rule.background(0), rule.background(1)
    lane, vector = divmod(np.arange(WINDOW), WINDOW // lanes)
    return SparsePlane(
        tile_stepper(processor, stencil, backgrounds, PITCH, traces=False),
        tile_stepper(processor, stencil, backgrounds, PITCH, traces=True),
        vector * lanes + lane,
        counts=np.zeros(1, _COUNTS),
        directory=np.zeros(PITCH**2, U32),
        pool=np.zeros((_SLOTS, rule.planes * WINDOW), U32),
        places=np.zeros(_SLOTS, U32),
        populations=np.zeros(_SLOTS, U32),
        free=np.empty(_SLOTS + 1, U32),
        awake=np.empty(18 * _SLOTS + 1, U32),
        is_awake=np.zeros(PITCH**2, np.uint8),
        reports=np.empty((_SLOTS, 6), U32),
        traces=np.empty((_TRACES, rule.planes * WINDOW), U32),
        traced=np.empty(_TRACES, U32),
    )


def sparse_plane(rule: Rule) -> SparsePlane:
    """On the CPU, once its kernels have passed their self-check. Only the pages in use take memory."""
    backend = on_this_processor()
    plane = _blank_plane(backend.machine, rule)
    backend.require("the sparse plane", lambda: agrees_with_reference(plane, rule))
    return plane


def as_windows(cells: np.ndarray) -> np.ndarray:
    """[..., WINDOW, WINDOW] cells, as `start` takes them."""
    return np.packbits(cells, axis=-1, bitorder="little").view("<u4")[..., 0]


@helper
def _wake(plane: Any, count: int, place: int, wanted: bool) -> int:
    # With no branch, since which neighbours wake cannot be predicted.
    was = pointer(plane.is_awake, 0)[place]
    pointer(plane.is_awake, 0)[place] = was | wanted
    pointer(plane.awake, 0)[count] = place
    return count + (wanted > was)


@helper
def _wake_near(plane: Any, count: int, place: int, columns: int, near_top: int, near_bottom: int) -> int:
    """Wake the tiles that some cells of one can reach in a round, given their columns."""
    for middle, cells in ((place, columns), (place - PITCH, near_top), (place + PITCH, near_bottom)):
        count = _wake(plane, count, middle - 1, cells & _LEFT != 0)
        count = _wake(plane, count, middle, cells != 0)
        count = _wake(plane, count, middle + 1, cells & _RIGHT != 0)
    return count


@helper
def _wake_all(plane: Any) -> None:
    """Every tile in which there may be a cell during the next round."""
    counts = plane.counts[0]
    for slot in range(1, counts.slots):
        if plane.places[slot]:
            columns = near_top = near_bottom = 0
            for first in range(0, plane.pool.shape[1], WINDOW):
                for row in range(WINDOW):
                    columns |= plane.pool[slot, first + row]
                for row in range(ROUND):
                    near_top |= plane.pool[slot, first + plane.rows[ROUND + row]]
                    near_bottom |= plane.pool[slot, first + plane.rows[TILE + row]]
            place = np.int64(plane.places[slot])
            counts.awake = _wake_near(plane, counts.awake, place, columns, near_top, near_bottom)


@helper
def _clear(plane: Any) -> None:
    counts = plane.counts[0]
    for slot in range(1, counts.slots):
        plane.directory[plane.places[slot]] = 0
    for index in range(counts.awake):
        plane.is_awake[plane.awake[index]] = 0
    counts.slots, counts.free, counts.awake, counts.traces, counts.population = 1, 0, 0, 0, 0


@helper
def _keep_new_tile(plane: Any, dx: int, dy: int) -> None:
    """What has been written into the next slot is the tile so far from the middle."""
    counts = plane.counts[0]
    slot, population = counts.slots, 0
    for row in range(WINDOW):
        cells = 0
        for word in range(row, plane.pool.shape[1], WINDOW):
            cells |= plane.pool[slot, word]
        population += popcount(cells)
    if population:
        plane.places[slot], plane.populations[slot] = _MIDDLE + dy * PITCH + dx, population
        plane.directory[plane.places[slot]] = slot
        counts.slots, counts.population = slot + 1, counts.population + population


@helper
def _blank_slot(plane: Any) -> int:
    slot = plane.counts[0].slots
    for word in range(plane.pool.shape[1]):
        plane.pool[slot, word] = 0
    return slot


@helper
def start(plane: Any, window: Any) -> None:
    """Replace everything by WINDOW rows of cells, in the middle of the plane."""
    _clear(plane)
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            slot = _blank_slot(plane)
            for row in range(max(ROUND, -dy * TILE), min(ROUND + TILE, WINDOW - dy * TILE)):
                cells = np.int64(window[row + dy * TILE]) << TILE >> (dx + 1) * TILE
                plane.pool[slot, plane.rows[row]] = cells & _INSIDE
            _keep_new_tile(plane, dx, dy)
    _wake_all(plane)


@helper
def resume(plane: Any, head_starts: Any, number: int, populations: np.ndarray) -> None:
    """Replace everything by a pattern's head start, and fill in the populations so far."""
    entry, words, bits = head_starts.entries[number], head_starts.words, plane.pool.shape[1] // WINDOW
    at, rounds = np.int64(entry[0]), np.int64(entry[1])
    for then in range(rounds + 1):
        populations[then] = words[at + then]
    at += rounds + 1
    _clear(plane)
    for _ in range(entry[2]):
        slot, place = _blank_slot(plane), np.int64(words[at])
        for bit in range(bits):
            for row in range(TILE):
                plane.pool[slot, bit * WINDOW + plane.rows[ROUND + row]] = words[at + 1 + bit * TILE + row]
        _keep_new_tile(plane, place % SIDE - SIDE // 2, place // SIDE - SIDE // 2)
        at += 1 + bits * TILE
    _wake_all(plane)


@helper
def is_full(plane: Any) -> bool:
    """If so, it must not be stepped."""
    counts = plane.counts[0]
    return counts.slots - counts.free + counts.awake > _SLOTS


@helper
def nears_edge(plane: Any) -> bool:
    """If not, it may be stepped for TILE more generations."""
    for index in range(plane.counts[0].awake):
        y, x = plane.awake[index] // PITCH, plane.awake[index] % PITCH
        if min(x, y) < 5 or max(x, y) >= PITCH - 5:
            return True
    return False


@helper
def can_trace(plane: Any) -> bool:
    return plane.counts[0].traces + plane.counts[0].awake <= _TRACES


@helper
def start_tracing(plane: Any) -> int:
    """Record the cells as they are, and give the number of those traces. The next round steps them all."""
    counts = plane.counts[0]
    counts.traces = 0
    for slot in range(1, counts.slots):
        if plane.places[slot]:
            for row in range(plane.pool.shape[1]):
                plane.traces[counts.traces, row] = plane.pool[slot, row]
            plane.traced[counts.traces] = plane.places[slot]
            counts.traces += 1
    _wake_all(plane)
    return counts.traces


@helper
def advance(plane: Any, tracing: bool) -> int:
    """Step ROUND generations, and give the population. `tracing` records where there were cells meanwhile."""
    counts, pool, size = plane.counts[0], address_of(plane.pool, 0), plane.pool.shape[1]
    directory, free = pointer(plane.directory, 0), pointer(plane.free, 0)
    places, populations = pointer(plane.places, 0), pointer(plane.populations, 0)
    stepped, spare, traces, population = counts.awake, counts.free, counts.traces, counts.population
    while spare < stepped:
        free[spare], spare, counts.slots = counts.slots, spare + 1, counts.slots + 1
    stepper = plane.tracing_stepper if tracing else plane.stepper
    for index in range(stepped):
        spare -= 1
        place, slot, report = pointer(plane.awake, 0)[index], free[spare], pointer(plane.reports, 6 * index)
        report[4], report[5], pointer(plane.is_awake, 0)[place] = place, slot, 0
        target, trace = pool + 4 * size * slot, pointer(plane.traces, size * traces)
        call(
            stepper, (address_of(directory, place), pool, target, address_of(report, 0), address_of(trace, 0))
        )
        if tracing:
            cells = 0
            for row in range(WINDOW):
                cells |= trace[row]
            plane.traced[traces] = place
            traces += cells != 0
    awake = np.int64(0)
    for index in range(stepped):
        report = pointer(plane.reports, 6 * index)
        place, new, count = np.int64(report[4]), report[5], np.int64(report[3])
        old = directory[place]
        population += count - np.int64(populations[old])
        populations[new], places[old], places[new] = count, 0, place if count else 0
        directory[place] = new if count else 0
        free[spare] = old
        spare += old != 0
        free[spare] = new
        spare += count == 0
        awake = _wake_near(plane, awake, place, report[0], report[1], report[2])
    counts.awake, counts.free, counts.traces, counts.population = awake, spare, traces, population
    return population


@kernel
def _traced_run(plane: Any, window: np.ndarray, populations: np.ndarray) -> int:
    start(plane, window)
    populations[0] = plane.counts[0].population
    for number in range(1, len(populations)):
        populations[number] = advance(plane, number < 4 and number % 2 == 1)
    return start_tracing(plane)


def is_head_start_of(plane: SparsePlane, window: np.ndarray, found: HeadStarts, number: int) -> bool:
    """Whether the plane takes a pattern through the same populations to the same cells."""
    first, rounds, tiles = found.entries[number].tolist()
    populations = np.empty(rounds + 1, np.int64)
    count, bits = _traced_run(plane, window, populations), plane.pool.shape[1] // WINDOW
    y, x = np.divmod(plane.traced[:count].astype(int) - _MIDDLE + SIDE // 2 * (PITCH + 1), PITCH)
    cells = plane.traces[:count].reshape(count, bits, WINDOW)[..., plane.rows[ROUND:-ROUND]]
    expected = np.c_[y * SIDE + x, cells.reshape(count, bits * TILE)]
    history, rest = np.split(found.words[first:], [rounds + 1])
    rows = rest[: tiles * expected.shape[1]].reshape(tiles, expected.shape[1])
    return np.array_equal(history, populations) and sorted(rows.tolist()) == sorted(expected.tolist())


def agrees_with_reference(plane: SparsePlane, rule: Rule) -> bool:
    """Whether a soup, which grows over nine tiles, steps as the rule's own definition has it."""
    soup = np.random.default_rng(0).integers(0, 2, (WINDOW, WINDOW), np.uint8)
    rounds, found = 4, np.zeros((3, TILE, 3, TILE), np.uint8)
    for index in range(_traced_run(plane, as_windows(soup), np.empty(rounds + 1, np.int64))):
        y, x = divmod(int(plane.traced[index]) - _MIDDLE + PITCH + 1, PITCH)
        for bit, window in enumerate(plane.traces[index].reshape(-1, WINDOW)):
            cells = window[plane.rows[ROUND:-ROUND], None] >> ROUND + np.arange(TILE) & 1
            found[y, :, x] |= cells.astype(np.uint8) << bit
    expected = np.pad(soup, TILE + (rounds - 1) * ROUND) ^ np.uint8(rule.background(0))
    for _ in range(rounds * ROUND):
        expected = rule.next_cells(expected)
    return np.array_equal(found.reshape(expected.shape), expected ^ rule.background(0))
