"""The Numba kernel that drives a rule's compiled `sweep` over a folded grid (cpu/folding.py).

`lane` is the layout of one lane's band, and its offsets count vectors. `lanes` is a tuple of as many
numbers as a vector has words, so that the compiler knows how many.
"""

from typing import Any

from llvmlite import ir
from numba import types

from gpulife.backends.cpu.kernels.storage import U32, row_offset
from gpulife.backends.intrinsics import address_of, call, on_stack, operation, pointer
from gpulife.backends.packed.margins import BACKGROUND
from gpulife.circuit.emit.llvm import I32, Value
from gpulife.jit import helper, kernel


@operation(lambda *given: types.void(*given))
def _copy(_: Any, target: Value, source: Value, lanes: list[Value]) -> None:
    target.store(source.load(ir.VectorType(I32, len(lanes))))


@operation(lambda *given: types.void(*given[:2], types.uint32, types.uint32, given[4]))
def _merge(_: Any, target: Value, source: Value, rotation: Value, mask: Value, lanes: list[Value]) -> None:
    """Store a vector's words, rotated left under a mask."""
    left, right, mask = (each.broadcast(len(lanes)) for each in (rotation, rotation * -1 & 31, mask))
    old, new = target.load(mask.type), source.load(mask.type)
    target.store(old ^ (old ^ (new << left | new >> right)) & mask)


@helper
def _move(grid: Any, buffer: Any, layout: Any, lane: Any, job: Any, lanes: int, back: bool) -> None:
    """Fold the grid's cells into a buffer, or copy them `back`."""
    each = lane.rows // job.layer_rows
    for plane in range(job.planes):
        for layer in range(job.layers):
            stored = pointer(grid, row_offset(layout, plane, layer * job.layer_rows))
            first = plane * lane.plane_size + lane.origin + layer % each * job.layer_size
            for bundle in range(layout.bundles):
                cells, copy = (
                    pointer(stored, bundle),
                    pointer(buffer, (first + bundle) * lanes + layer // each),
                )
                source, target = (copy, cells) if back else (cells, copy)
                read, written = (
                    (lane.pitch * lanes, layout.pitch) if back else (layout.pitch, lane.pitch * lanes)
                )
                for string in range(job.layer_rows * layout.phases):
                    target[string * written] = source[string * read]


@helper
def _fill_margins(plane: Any, lane: Any, job: Any, pieces: Any, blank: Any, lanes: Any) -> None:
    """`blank` is a vector of the background."""
    vector, each, last = len(lanes), lane.rows // job.layer_rows, job.layers - 1
    row, layer = lane.row_size * vector, job.layer_size * vector
    end = (each + 1) * layer  # of the band, which starts at `layer`
    for piece in range(len(pieces)):
        into, origin, rotation = (pieces[piece, 0] + 1) * vector, pieces[piece, 1], pieces[piece, 2]
        source, stride = (blank, 0) if origin == BACKGROUND else (pointer(plane, (origin + 1) * vector), 1)
        if stride and not rotation:  # then the word holds no cells
            for at in range(layer, end, row):
                _copy(pointer(plane, into + at), pointer(source, at), lanes)
        else:
            for at in range(layer, end, row):
                _merge(
                    pointer(plane, into + at), pointer(source, at * stride), rotation, pieces[piece, 3], lanes
                )
    for start in range(layer, end if layer > row else 0, layer):  # slices, which are always tori
        for at in range(start, start + row, vector):
            top, bottom = pointer(plane, at + row), pointer(plane, at + layer - 2 * row)
            _copy(pointer(top, -row), bottom, lanes)
            _copy(pointer(bottom, row), top, lanes)
    # A band lies between those of the lanes beside it. The last may be short, and its lane's rest is junk.
    final = (last % each + 1) * layer + last // each
    for at in range(0, layer, vector):
        _copy(pointer(plane, at), pointer(plane, end - layer + at - 1), lanes)
        _copy(pointer(plane, end + at), pointer(plane, layer + at + 1), lanes)
        plane[at] = plane[final + at] if job.wraps else blank[0]
        plane[final + layer + at] = plane[layer + at] if job.wraps else blank[0]


@kernel
def step_folded(
    source: Any,
    target: Any,
    buffers: Any,
    record: Any,
    lane_record: Any,
    jobs: Any,
    pieces: Any,
    lanes: Any,
    generations: int,
    background: int,
    next_background: int,
) -> None:
    layout, lane, job, vector = record[0], lane_record[0], jobs[0], len(lanes)
    read, written, size = pointer(buffers, 0), pointer(buffers, len(buffers) // 2), 4 * vector
    strides = size * lane.pitch, size * lane.row_size, size * lane.plane_size, size * lane.slice_size, size
    rows = (lane.rows // lane.height - 1) * lane.slice_rows + lane.height
    blanks = on_stack(2 * vector, U32(0))
    for word in range(2 * vector):
        blanks[word] = -(word // vector)
    _move(source, read, layout, lane, job, vector, False)
    for _ in range(generations):
        for plane in range(job.planes):
            blank = pointer(blanks, vector if background and not plane else 0)
            _fill_margins(pointer(read, plane * lane.plane_size * vector), lane, job, pieces, blank, lanes)
        for top in range(0, rows, job.chunk_rows):
            start, pairs = (
                (lane.origin + top * lane.row_size) * vector,
                (min(job.chunk_rows, rows - top) + 1) // 2,
            )
            ends = address_of(read, start), address_of(written, start)
            call(job.sweep, (*ends, pairs, lane.bundles * vector, *strides))
        read, written, background, next_background = written, read, next_background, background
    _move(target, read, layout, lane, job, vector, True)
