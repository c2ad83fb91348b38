"""Stepping the awake tiles by a rule's circuit on the CPU, with kernels/windows.py."""

from collections.abc import Sequence

import numpy as np

from gpulife.backends.cpu.kernels.windows import JOB, WINDOW_WIDTH, step_windows
from gpulife.backends.cpu.machine import Processor, function_address
from gpulife.backends.packed.layout import Layout
from gpulife.backends.packed.stepper import Changes, Launch
from gpulife.backends.packed.tile_bitmaps import TILE_ROWS, TILES_A_BAND
from gpulife.backends.words import Array
from gpulife.circuit.emit.schedule import schedule
from gpulife.circuit.ir.stencil import Stencil
from gpulife.parallel.threads import parallel_for, thread_count

_BUFFER_BYTES = 2**14  # so that a generation and the next stay in the first-level cache
_SHORTEST_CUT = 16  # tiles; shorter windows would mostly step the rows above and below them
_PIECES_A_THREAD = 4


def _functions(machine: Processor, stencil: Stencil, phases: int) -> Sequence[int]:
    from gpulife.circuit.emit.windows_llvm import emit_comparison, emit_window_sweep

    def sweep() -> str:
        schedules = [schedule(stencil, range(x, x + 2), phases) for x in range(0, phases, 2)]
        return emit_window_sweep(schedules, machine.lanes, machine.gates, phases, WINDOW_WIDTH // phases)

    vectors = TILE_ROWS * stencil.planes * phases
    return (
        function_address(machine, "sweep", repr(("windows", stencil, phases)), sweep),
        function_address(machine, "compare", repr(vectors), lambda: emit_comparison(machine.lanes, vectors)),
    )


def plan_windows(
    machine: Processor,
    stencil: Stencil,
    layout: Layout,
    rows: range,
    depth: int,
    edges: Sequence[int],
    work: float,
) -> Launch:
    """`edges` is `Stepper.edges`, and a dense pass over these rows takes `work` nanoseconds."""
    word = np.empty(0, f"u{WINDOW_WIDTH // layout.phases // 8}")
    tiles, piece = -(-len(rows) // TILE_ROWS), TILES_A_BAND
    while piece > _SHORTEST_CUT and tiles < _PIECES_A_THREAD * thread_count() * piece:
        piece //= 2
    tile_bytes = TILE_ROWS * stencil.planes * layout.phases * 4 * machine.lanes
    tallest = min(piece, max(_SHORTEST_CUT, _BUFFER_BYTES // tile_bytes))
    code = *_functions(machine, stencil, layout.phases), stencil.planes, 4 * machine.lanes // word.itemsize
    job = np.array([(depth, rows.start, rows.stop, *code, piece, tallest, *edges)], JOB)

    def launch(source: Array, target: Array, changes: Changes | None) -> None:
        assert changes
        entries = len(changes.awake)
        expected = work * np.count_nonzero(changes.awake) / entries + entries
        parallel_for(
            step_windows,
            -(-tiles // piece),
            expected,
            source,
            target,
            layout.record,
            job,
            word,
            tuple(changes),
        )

    return launch
