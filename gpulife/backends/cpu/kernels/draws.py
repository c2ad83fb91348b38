"""The Numba kernel that makes a draw (backends/draws.py) and acts on the cells that it picks.

It takes a patch of blocks at a time: part of a row of them, or on a narrow grid several whole rows. A row of
the patch's picks has a word for each block, even words first for each row of blocks, and then some padding.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from gpulife.backends.cpu.kernels.storage import row_offset, task_rows
from gpulife.backends.draws import (
    BLOCK_ROWS,
    COUNT_CALL,
    DIGITS_CALL,
    EVENTS_A_CALL,
    FIRST_EVENT_CALL,
    philox,
    sfc32,
)
from gpulife.backends.hashing import ALL
from gpulife.backends.intrinsics import address_of, interleaved, operation, pointer, recast
from gpulife.backends.packed.varying import FLIP, KEEP
from gpulife.circuit.emit.llvm import I32, I64, Value, counted_loop
from gpulife.jit import helper, kernel

U32, U64 = np.uint32, np.uint64

_PATCH = 64  # blocks at most, so that their picks stay in the first-level cache
_LANES = 16  # counters at a time: enough that their multiplications overlap, even in the widest vectors
_ROOM = _PATCH + _LANES  # for a number for each block, in whole vectors
_WORDS, _PRODUCTS = ir.VectorType(I32, _LANES), ir.VectorType(I64, _LANES)

# What the calls for a patch share: the last three words of its first counter, and the two of the key.
# In a batch, the key is instead the address of a seed for each of its rows.
Shared = tuple[int, ...]


def _multiply(words: Value, factor: int) -> tuple[Value, Value]:
    halves = (words.cast(_PRODUCTS, "zext") * factor).cast(ir.VectorType(I32, 2 * _LANES))
    return halves.shuffle(range(1, 2 * _LANES, 2)), halves.shuffle(range(0, 2 * _LANES, 2))


def _spread(number: Value) -> Value:
    return number.cast(I32, "trunc").broadcast(_LANES)


def _random_words(places: Value, first: Value, shared: list[Value], call: Value) -> list[Value]:
    """A place is 128 times its row of blocks in the patch, plus what it adds to `first`."""
    row, generation, tag = map(_spread, [*shared[:2], shared[2] + call])
    own = places.load(_WORDS)
    if len(shared) == 5:
        row, keys = row + (own >> 7), [*map(_spread, shared[3:])]
    else:
        seeds = Value(own.build, _PRODUCTS(0))
        for lane in range(_LANES):
            seed = shared[3].pointer(I64) + ((places + lane).load(I32) >> 7)
            seeds = seeds.apply("insert_element", seeds, seed.load(I64), I32(lane))
        keys = [seeds.cast(_WORDS, "trunc"), (seeds >> 32).cast(_WORDS, "trunc")]
    return philox((own & 127) + _spread(first), row, generation, tag, keys[0], keys[1], _multiply)


@operation(
    lambda places, _, shared, *rest: types.void(
        places, types.int64, shared, types.int64, types.int64, rest[-1]
    )
)
def _draw_words(
    _: Any, places: Value, first: Value, shared: Any, call: Value, apart: Value, out: Value
) -> None:
    """Store the four words of the calls for a vector of places."""
    for number, word in enumerate(_random_words(places, first, shared, call)):
        (out + apart * number).store(word)


@operation(lambda places, _, *rest: types.void(places, types.int64, *rest))
def _pick_by_digits(_: Any, places: Value, first: Value, shared: Any, recipe: Any, picks: Value) -> None:
    """For a vector of places and every row. `recipe` is the digits, the threshold and the length of a row."""
    (digits, threshold, pitch), zero = recipe, first.like(0)
    state = _random_words(places, first, shared, first.like(DIGITS_CALL))[:3]
    for row in counted_loop(zero, BLOCK_ROWS, 1, state):
        # The picks are kept inverted while the next digit is 1, so that every digit only removes cells.
        carried = [_spread((threshold & 1) * -1), *state]
        for digit in counted_loop(zero, digits, 1, carried):
            inverts = _spread(((threshold ^ threshold >> 1) >> digit & 1) * -1)
            state[:] = carried[1:]
            picked = carried[0] & (sfc32(state, _spread(row * digits + digit)) ^ -1) ^ inverts
            carried[:] = picked, *state
        state[:] = carried[1:]
        (picks + row * pitch).store(carried[0])


@helper
def _find_events(
    shared: Shared, limits: Any, first: int, blocks: int, places: Any, work: Any, events: Any
) -> int:
    """List the events of so many blocks, each as 1024 * its block's place + its 10 bits. Gives their number.

    Each call is made for just the blocks that still have events.
    """
    counts, waiting, found, left = pointer(work, 4 * _ROOM), pointer(work, 5 * _ROOM), 0, 0
    for i in range(0, blocks, _LANES):
        _draw_words(pointer(places, i), first, shared, COUNT_CALL, _ROOM, pointer(work, i))
    for block in range(blocks):
        chance = work[block]
        waiting[left], work[left], counts[left] = places[block], chance, 0
        left += chance < limits[0]
    for limit in limits:
        if not limit:
            break
        for i in range(left):
            counts[i] += U32(work[i] < limit)

    call = FIRST_EVENT_CALL
    while left:
        for i in range(0, left, _LANES):
            _draw_words(pointer(waiting, i), first, shared, call, _ROOM, pointer(work, i))
        still = 0
        for i in range(left):
            place, count, listed = waiting[i], int(counts[i]), pointer(events, found)
            for event in range(EVENTS_A_CALL):  # Those past the count are overwritten, or ignored.
                listed[event] = place << 10 | work[event // 3 * _ROOM + i] >> event % 3 * 10 & 1023
            waiting[still], counts[still] = place, count - EVENTS_A_CALL
            found, still = found + min(count, EVENTS_A_CALL), still + (count > EVENTS_A_CALL)
        left, call = still, call + 1
    return found


@helper
def _word_of(event: Any) -> tuple[int, int, int]:
    """Its row in the patch, its phase and its column of blocks."""
    bits: Any = np.int64(event)
    return (bits >> 17) * BLOCK_ROWS + (bits >> 1 & 15), bits & 1, bits >> 10 & 127


@helper
def _pick_at(word: tuple[int, int, int], wide: int, pitch: int) -> int:
    y, phase, x = word
    return (y & 15) * pitch + (2 * (y >> 4) + phase) * wide + x


@helper
def _act(source: Any, target: Any, apart: int, job: Any, picks: Any, count: int) -> None:
    """On so many adjacent words, whose planes are `apart`."""
    inverted, planes = U32(-job.inverted), job.planes
    if job.action == KEEP:
        for plane in range(planes):
            old, new = pointer(source, plane * apart), pointer(target, plane * apart)
            for i in range(count):
                new[i] ^= (new[i] ^ old[i]) & (picks[i] ^ inverted)
    elif job.action == FLIP:
        for i in range(count):
            target[i] ^= picks[i] ^ inverted
        for plane in range(1, planes):
            higher = pointer(target, plane * apart)
            for i in range(count):
                cleared = higher[i] & (picks[i] ^ inverted)
                higher[i] ^= cleared
                target[i] &= ~cleared
    else:
        for plane in range(planes):
            selectors, kept = pointer(target, plane * apart), U32(-(job.otherwise < 0))
            chosen, otherwise = U32(-(job.number >> plane & 1)), U32(-(job.otherwise >> plane & 1) & ~kept)
            for i in range(count):
                others = selectors[i] & kept | otherwise
                selectors[i] = others ^ (others ^ chosen) & (picks[i] ^ inverted)


@kernel
def apply_draw(
    task: int, tasks: int, source: Any, target: Any, record: Any, moments: Any, jobs: Any, limits: Any
) -> None:
    layout, moment, job = record[0], moments[0], jobs[0]
    wide = -(-layout.bundles // -(-layout.bundles // _PATCH))
    top, bottom = layout.first_row + job.top, layout.first_row + job.bottom
    downs = task_rows(task, tasks, -(-bottom // BLOCK_ROWS) - top // BLOCK_ROWS)
    tall = max(1, min(_PATCH // wide, len(downs)))
    pitch = -(-2 * wide * tall // _LANES) * _LANES
    picks, work = np.zeros(BLOCK_ROWS * pitch, U32), np.zeros(6 * _ROOM, U32)
    block_places, word_places = np.zeros(_ROOM, U32), np.zeros(pitch, U32)
    for y in range(tall):
        for x in range(wide):
            block_places[y * wide + x] = 128 * y + x
            word_places[2 * y * wide + x], word_places[(2 * y + 1) * wide + x] = (
                128 * y + 2 * x,
                128 * y + 2 * x + 1,
            )
    events, digits = (
        np.empty(wide * tall * len(limits) + EVENTS_A_CALL, U32),
        (job.digits, job.threshold, pitch),
    )

    for down in range(top // BLOCK_ROWS + downs.start, top // BLOCK_ROWS + downs.stop, tall):
        shared = down, moment.generation, moment.tag + 16 * job.stream, moment.seed, moment.seed >> 32
        high, corner = min(tall, top // BLOCK_ROWS + downs.stop - down), BLOCK_ROWS * down
        rows = range(max(0, top - corner), min(BLOCK_ROWS * high, bottom - corner))  # that are the job's
        for first in range(0, layout.bundles, wide):
            for i in range(0, 2 * wide * high if job.digits else 0, _LANES):
                _pick_by_digits(pointer(word_places, i), 2 * first, shared, digits, pointer(picks, i))
            found = (
                _find_events(shared, limits, first, wide * high, block_places, work, events)
                if limits[0]
                else 0
            )
            for event in events[:found]:
                picks[U32(_pick_at(_word_of(event), wide, pitch))] |= 1 << (event >> 5 & 31)
            # A sparse draw visits only the word of each event, and any other every string of the patch.
            for i in range(found) if job.is_sparse else range(2 * rows.start, 2 * rows.stop):
                y, phase, x = word = _word_of(events[i]) if job.is_sparse else (i >> 1, i & 1, 0)
                own = pointer(picks, _pick_at(word, wide, pitch))
                if rows.start <= y < rows.stop:
                    start = row_offset(layout, job.first_plane, corner + y - layout.first_row)
                    start += phase * layout.pitch + first + x
                    count = min(1 if job.is_sparse else wide, layout.bundles - first - x)
                    _act(pointer(source, start), pointer(target, start), layout.plane_size, job, own, count)
                own[0] = 0
            if not job.is_sparse and not job.digits:
                picks[:] = 0


@kernel
def draw_for_each(
    source: Any, target: Any, width: int, seeds: Any, generation: int, jobs: Any, limits: Any
) -> None:
    """The same for up to a patch of universes in plain words. A patch has one block of each, as its rows."""
    job, (count, planes, rows, words) = jobs[0], target.shape
    pitch = -(-2 * count // _LANES) * _LANES
    picks, work = np.zeros(BLOCK_ROWS * pitch, U32), np.zeros(9 * _ROOM, U32)
    places, word_places = pointer(work, 6 * _ROOM), pointer(work, 7 * _ROOM)
    events, plain = np.empty(count * len(limits) + EVENTS_A_CALL, U32), np.empty(count * rows * words, U64)
    for y in range(count):
        places[y], word_places[2 * y], word_places[2 * y + 1] = 128 * y, 128 * y, 128 * y + 1
    tag, one = (generation >> 32 << 10) + 16 * job.stream, np.int64(1)
    for down in range(-(-rows // BLOCK_ROWS)):
        shared = down, generation, tag, address_of(seeds, 0)
        for x in range(words):
            for i in range(0, 2 * count if job.digits else 0, _LANES):
                digits = job.digits, job.threshold, pitch
                _pick_by_digits(pointer(word_places, i), 2 * x, shared, digits, pointer(picks, i))
            for event in events[: _find_events(shared, limits, x, count, places, work, events)]:
                picks[U32(_pick_at(_word_of(event), one, pitch))] |= 1 << (event >> 5 & 31)
            pairs, inside = pointer(picks, 0), ALL >> U64(-width % 64 * (x == words - 1))
            for i in range(len(picks) // 2):
                pairs[2 * i], pairs[2 * i + 1] = interleaved((pairs[2 * i], pairs[2 * i + 1]))
            outside = ~inside * U64(job.inverted)  # so that no cell there is picked
            for y in range(count):
                into, own = (
                    pointer(plain, (y * rows + BLOCK_ROWS * down) * words + x),
                    recast(pointer(picks, 2 * y), U64(0)),
                )
                for row in range(min(BLOCK_ROWS, rows - BLOCK_ROWS * down)):
                    into[row * words] = own[row * (pitch >> 1)] & inside | outside
            if not job.digits:
                picks[:] = 0
    size = 2 * rows * words
    for y in range(count):
        start = (y * planes + job.first_plane) * rows * words
        old, new = recast(pointer(source, start), U32(0)), recast(pointer(target, start), U32(0))
        _act(old, new, size, job, recast(pointer(plain, y * rows * words), U32(0)), size)
