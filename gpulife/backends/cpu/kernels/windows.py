"""Stepping the awake tiles by a rule's circuit, and marking those that change. See also kernels/windows.cu.

A window is a stretch of rows in up to six columns of narrow tiles, with a column to each side and `depth`
rows above and below. It is 128 cells wide, so each phase of a row is one word. Windows of like height are
gathered from anywhere into the lanes of a batch (circuit/emit/windows_llvm.py), and stepped there together.
"""

from typing import Any, NamedTuple

import numpy as np

from gpulife.backends.intrinsics import (
    address_of,
    call,
    leading_zeros,
    load_bits,
    or_shared,
    pointer,
    store_bits,
    trailing_zeros,
)
from gpulife.backends.packed.layout import record_type
from gpulife.backends.packed.stepper import NARROW_TILE
from gpulife.backends.packed.tile_bitmaps import TILE_ROWS, TILES_A_BAND
from gpulife.jit import helper, kernel

U64 = np.uint64

WINDOW_WIDTH = 128
KEPT_COLUMNS = WINDOW_WIDTH // NARROW_TILE - 2

JOB = record_type(
    *("depth", "top", "bottom", "sweep", "compare", "planes"),
    "lanes",  # windows in a batch
    "piece_tiles",  # how many rows of tiles a thread takes at a time: a whole fraction of a band
    "tallest",  # tiles in a window
    *("dead_edge_height", "background", "next_background"),  # Stepper.edges
)

_SORTED_BATCHES = 16  # More would match heights better, but part neighbours, which share cache lines.
_LINE = 64  # bytes
_OVERHANG = 6  # tiles


class _Window(NamedTuple):
    tiles: int
    first_tile: int  # counted from the grid's first, as is
    column: int


@helper
def _packed(window: _Window) -> int:
    return window.tiles << 56 | window.first_tile << 28 | window.column


@helper
def _unpacked(window: int) -> _Window:
    return _Window(window >> 56, window >> 28 & 2**28 - 1, window & 2**28 - 1)


@helper
def _phases(lane: Any) -> int:
    """From the size of a lane's words, so that the compiler knows it."""
    return WINDOW_WIDTH // 8 // (address_of(lane, 1) - address_of(lane, 0))


@helper
def _entry(layout: Any, tile: int, column: int) -> int:
    return tile // TILES_A_BAND * (layout.pitch * 32 * layout.phases // NARROW_TILE) + column


@helper
def _stretch(tiles: Any, start: int, gap: int) -> int:
    """Where the stretch from this tile ends, if it goes on over so many sleeping tiles at a time."""
    ends = tiles
    for step in range(1, gap + 1):
        ends |= tiles >> U64(step)
    ends = ~ends >> U64(start) << U64(start)
    return int(np.int64(trailing_zeros(ends)))


@helper
def _list_band(job: Any, band: int, left: Any, columns: int, windows: Any, count: int) -> int:
    """Add windows that cover the tiles that are `left` in each column. They start at the leftmost."""
    gap = job.depth // TILE_ROWS
    for column in range(columns):
        while left[column]:
            beside = U64(0)
            for other in range(column, column + KEPT_COLUMNS):
                beside |= left[other]
            start: Any = np.int64(trailing_zeros(left[column]))
            stop = _stretch(left[column], start, gap + 1)
            # It also takes what the next columns have just above and below, unless that goes on for long.
            further = _stretch(beside, stop - 1, 0)
            higher = TILES_A_BAND - np.int64(leading_zeros(~beside & (U64(1) << U64(start)) - U64(1)))
            stop = further if further - stop <= _OVERHANG else stop
            start = higher if start - higher <= _OVERHANG else start
            taken = ~U64(0) >> U64(TILES_A_BAND - stop + start) << U64(start)
            for other in range(column, column + KEPT_COLUMNS):
                left[other] &= ~taken
            for parts in range((stop - start - 1) // job.tallest + 1, 0, -1):
                tiles = (stop - start) // parts
                windows[count] = _packed(_Window(tiles, band * TILES_A_BAND + start, column))
                start, count = start + tiles, count + 1
    return count


@helper
def _sort(windows: Any, count: int, ordered: Any, places: Any) -> None:
    """Tallest first."""
    for height in range(TILES_A_BAND + 1):
        places[height] = 0
    for number in range(count):
        places[_unpacked(windows[number]).tiles - 1] += 1
    for height in range(TILES_A_BAND - 1, -1, -1):
        places[height] += places[height + 1]
    for number in range(count):
        height = _unpacked(windows[number]).tiles
        ordered[places[height]] = windows[number]
        places[height] += 1


@helper
def _rows(job: Any, window: _Window) -> int:
    return min(window.tiles * TILE_ROWS, job.bottom - window.first_tile * TILE_ROWS)


@helper
def _locate(grid: Any, layout: Any, plane: int, row: int, column: int) -> tuple[int, Any]:
    """The address and the bit at which a column starts, in a row's first string."""
    bit = column * (NARROW_TILE // layout.phases)
    offset = layout.origin + plane * layout.plane_size + row * layout.row_size
    return address_of(grid, offset) + (bit >> 3), U64(bit & 7)


@helper
def _gather(grid: Any, lane: Any, layout: Any, job: Any, window: _Window, around: int) -> None:
    """Copy a window into its lane, with so many rows above and below."""
    phases, lanes, pitch = layout.phases, job.lanes, 4 * layout.pitch
    row_size, top = job.planes * phases * lanes, window.first_tile * TILE_ROWS - around
    for plane in range(job.planes):
        address, shift = _locate(grid, layout, plane, top, window.column - 1)
        words = pointer(lane, (job.depth - around) * row_size + plane * phases * lanes)
        for _ in range(_rows(job, window) + 2 * around):
            for phase in range(_phases(lane)):
                words[phase * lanes] = load_bits(address) >> shift
                address += pitch
            words = pointer(words, row_size)


@helper
def _fill_outside(lane: Any, layout: Any, job: Any, window: _Window, held: range, background: int) -> None:
    """Fill what lies beside the grid, and the rows that are not `held`."""
    phases, rows = layout.phases, window.tiles * TILE_ROWS + 2 * job.depth
    left, top = (window.column - 1) * NARROW_TILE, window.first_tile * TILE_ROWS - job.depth
    if 0 <= left <= layout.width - WINDOW_WIDTH and held.start <= top <= held.stop - rows:
        return
    for string in range(layout.planes * phases):
        fill = U64(-background if string < phases else 0)
        bits = min(64, -((left + string % phases - layout.width) // phases))
        columns = ~U64(0) >> U64(64 - bits) & ~U64(0) << U64(max(0, -left) // phases)
        for row in range(rows):
            inside = columns if held.start <= top + row < held.stop else U64(0)
            at = (row * job.planes * phases + string) * job.lanes
            lane[at] = lane[at] & inside | fill & ~inside


@helper
def _scatter(grid: Any, lane: Any, layout: Any, job: Any, window: _Window, awake: Any, stale: Any) -> None:
    """Copy back the awake tiles alone: others may have been stepped from margins that were not filled."""
    phases, lanes, pitch = _phases(lane), job.lanes, 4 * layout.pitch
    row_size, tile_bits = job.planes * phases * lanes, U64(NARROW_TILE // phases)
    for tile in range(window.tiles):
        bit, top = U64(window.first_tile % TILES_A_BAND + tile), (window.first_tile + tile) * TILE_ROWS
        kept = U64(0)
        for column in range(KEPT_COLUMNS if stale >> bit & U64(1) else 0):
            kept |= (awake[column] >> bit & U64(1)) << U64(column) * tile_bits
        for plane in range(job.planes if kept else 0):
            address, shift = _locate(grid, layout, plane, top, window.column)
            words = pointer(lane, (job.depth + tile * TILE_ROWS) * row_size + plane * phases * lanes)
            mask = (kept << tile_bits) - kept << shift
            for _ in range(min(TILE_ROWS, job.bottom - top)):
                for phase in range(phases):
                    bits = U64(words[phase * lanes]) << shift >> tile_bits
                    store_bits(address, load_bits(address) & ~mask | bits & mask)
                    address += pitch
                words = pointer(words, row_size)


@helper
def _mark(differences: Any, job: Any, window: _Window, awake: Any, changed: Any) -> Any:
    """Gives the rows of tiles that need writing: those that changed now, or may have in the pass before."""
    tile_bits, stale = NARROW_TILE // _phases(differences), U64(0)
    spread = U64(-(-job.depth // TILE_ROWS))
    for column in range(KEPT_COLUMNS):
        mask, marks = U64((1 << tile_bits) - 1 << (column + 1) * tile_bits), U64(0)
        for tile in range(window.tiles):
            marks |= U64(differences[tile * job.lanes] & mask != 0) << U64(tile)
        marks = marks << U64(window.first_tile % TILES_A_BAND) & awake[column]
        if marks:
            or_shared(pointer(changed, column), marks)
        asleep = ~awake[column]  # A tile that was marked has woken those above and below it.
        stale |= marks | ~(asleep | asleep << spread | asleep >> spread)
    return stale


@helper
def _step_batch(
    grids: Any, layout: Any, job: Any, bitmaps: Any, windows: Any, count: int, buffers: Any
) -> None:
    """Step the first of so many windows, and prefetch the next."""
    (source, target), (before, even, odd, differences) = grids, buffers
    lanes, depth, used = job.lanes, job.depth, min(count, job.lanes)
    tiles, row_size = _unpacked(windows[0]).tiles, job.planes * layout.phases * lanes
    for lane in range(used):
        _gather(source, pointer(before, lane), layout, job, _unpacked(windows[lane]), depth)
    new, on_plane = before, range(-layout.first_row, job.dead_edge_height - layout.first_row)
    for age in range(1, depth + 1):
        old, new = new, odd if age % 2 else even
        ahead, pitch, following = address_of(new, 0), 0, lanes + (age - 1) // 2
        if following < min(count, 2 * lanes):
            window, pitch = _unpacked(windows[following]), 4 * layout.pitch
            top = window.first_tile * TILE_ROWS - depth * (age % 2)
            ahead, _ = _locate(grids[1 - age % 2], layout, np.int64(0), top, window.column + 1)
        ends = address_of(old, age * row_size), address_of(new, age * row_size)
        call(job.sweep, (*ends, tiles * TILE_ROWS // 2 + depth - age, ahead, pitch))
        background = job.next_background if age % 2 else job.background
        for lane in range(used if job.dead_edge_height else 0):
            _fill_outside(pointer(new, lane), layout, job, _unpacked(windows[lane]), on_plane, background)
    for lane in range(used):
        window = _unpacked(windows[lane])
        if depth % 2:
            _gather(target, pointer(before, lane), layout, job, window, np.int64(0))
        for cells in (before, new):  # Only cells may count as changed.
            _fill_outside(pointer(cells, lane), layout, job, window, range(-depth, job.bottom), np.int64(0))
    ends = address_of(new, depth * row_size), address_of(before, depth * row_size)
    call(job.compare, (*ends, address_of(differences, 0), tiles))
    for lane in range(used):
        window = _unpacked(windows[lane])
        entry = _entry(layout, window.first_tile, window.column)
        awake, changed = pointer(bitmaps[0], entry), pointer(bitmaps[1], entry)
        stale = _mark(pointer(differences, lane), job, window, awake, changed)
        _scatter(target, pointer(new, lane), layout, job, window, awake, stale)


@kernel
def step_windows(
    task: int, tasks: int, source: Any, target: Any, record: Any, jobs: Any, word: Any, bitmaps: Any
) -> None:
    """`word` is an array of the type of a lane."""
    layout, job = record[0], jobs[0]
    columns, at_once = -(-layout.width // NARROW_TILE), _SORTED_BATCHES * job.lanes
    size = (job.tallest * TILE_ROWS + 2 * job.depth) * job.planes * layout.phases * job.lanes
    scratch = np.empty(4 * size + _LINE, word.dtype)
    left, room = np.empty(columns + KEPT_COLUMNS, U64), columns * TILES_A_BAND + at_once
    lists = np.empty(2 * room + TILES_A_BAND + 1, np.int64)
    count, end, stride = 0, -(-job.bottom // TILE_ROWS), tasks * job.piece_tiles
    for tile in range(job.top // TILE_ROWS + task * job.piece_tiles, end, stride):
        # Numba frees an array after its last use, so pointers into one are made inside the loop.
        start = pointer(scratch, -address_of(scratch, 0) % _LINE // word.itemsize)
        buffers = start, pointer(start, size), pointer(start, 2 * size), pointer(start, 3 * size)
        windows, ordered, places = pointer(lists, 0), pointer(lists, room), pointer(lists, 2 * room)
        grids = pointer(source, 0), pointer(target, 0)
        awake = pointer(bitmaps[0], _entry(layout, tile, np.int64(0)))
        piece = ~U64(0) >> U64(TILES_A_BAND - min(job.piece_tiles, end - tile)) << U64(tile % TILES_A_BAND)
        anywhere = U64(0)
        for column in range(columns):
            left[column] = awake[column] & piece
            anywhere |= awake[column] & piece
        for column in range(columns, len(left)):
            left[column] = 0
        if anywhere:
            count = _list_band(job, tile // TILES_A_BAND, pointer(left, 0), columns, windows, count)
        if count >= at_once or tile + stride >= end:
            for first in range(0, count, at_once):
                _sort(pointer(windows, first), min(at_once, count - first), pointer(ordered, first), places)
            for first in range(0, count, job.lanes):
                _step_batch(grids, layout, job, bitmaps, pointer(ordered, first), count - first, buffers)
            count = 0
