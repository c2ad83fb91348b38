"""Stepping by row programs on a CUDA device, with kernels/rows.cu."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from gpulife.backends.cuda.device import Kernel, Launch
from gpulife.backends.cuda.records import ROW_JOB
from gpulife.backends.cuda.sass import Cost, Listing, alu_count
from gpulife.backends.cuda.stepper import CudaStepper
from gpulife.backends.packed import rows as shared
from gpulife.backends.packed import stepper
from gpulife.backends.packed.stepper import Changes
from gpulife.backends.packed.tile_bitmaps import BAND_ROWS
from gpulife.backends.words import Array
from gpulife.circuit.emit.cuda import emit_program
from gpulife.circuit.ir.program import TAPS_A_TURN, Program, Tally, Word

_LONGEST_LAUNCH = 0.1  # seconds at the ALU's full rate, well short of a display's watchdog
_SHORTEST_TRACKED_BAND = 32
_LONG_LEAD = 128  # rows


class RowStepper(CudaStepper, shared.RowStepper):
    tracked_width = 32 * 64

    def launches(
        self, source: Array, target: Array, rows: range, depth: int, generation: int, changes: Changes | None
    ) -> list[Launch]:
        return [bind(source, target, changes) for bind in self._launches_for(rows, changes is not None)]

    def _kernel(self, program: Program, tracked: bool = False) -> Kernel:
        return self.machine.kernel("rows.cu", "step", emit_program(program, tracked))

    def _placed(self, table: np.ndarray) -> Array:
        return self.machine.xp.asarray(table)

    def _cut(self, program: Program, rows: int, tracked: bool = False) -> tuple[int, int]:
        """The stepped rows of a band, and the warps that such bands need."""
        bundles, kept = self.layout.bundles, 32 - program.lead_bundles
        if tracked:
            # Short, so that a few awake tiles keep many warps busy. It must divide a band of the bitmaps.
            height = max(_SHORTEST_TRACKED_BAND, 1 << (4 * program.lead_rows).bit_length())
            band = min(BAND_ROWS, height) // program.stride
            return band, -(-rows // band) * -(-bundles // kept)
        # Fewer bands repeat fewer lead rows, and a program with many hides its loads behind few warps.
        warps = self.machine.resident_warps(
            self._kernel(program), 3 if program.lead_rows > _LONG_LEAD else 16
        )
        slots = bundles + program.lead_bundles
        bands = max(1, warps * kept // slots)
        # Each band first steps its lead rows and throws them away, so a much shorter one would gain no time.
        band = min(rows, max(-(-rows // bands), program.lead_rows // 4), 2**29)
        lanes = -(-rows // band) * slots
        return band, -(-lanes // kept)

    def _plan(self, program: Program, rows: range, tracked: bool) -> Iterator[stepper.Launch]:
        kernel, table, layout = self._kernel(program, tracked), self.tables[program], self.layout.record

        def bind(
            warps: int, job: np.ndarray, source: Array, target: Array, changes: Changes | None
        ) -> Launch:
            return kernel.bind(
                32 * warps, source, source, target, table, layout, job, *(changes or self.no_changes)
            )

        seconds = (
            BAND_ROWS * self.layout.width * (1 + program.operations_per_word) / self.machine.operation_rate
        )
        most = BAND_ROWS * (1 + int(_LONGEST_LAUNCH / seconds))
        for start in range(0, len(rows), most):
            part = rows[start : start + most]
            band, warps = self._cut(program, len(part), tracked)
            yield partial(bind, warps, np.array([(part.start, len(part), band)], ROW_JOB))

    def source_code(self) -> str:
        return "\n".join(map(emit_program, self.programs))

    def cost(self) -> Cost:
        """The sum over the programs. Its kernel is that of the last one."""
        alu = moved = one_thread = 0.0
        for program, rows in self.shares(self.layout.span):
            kernel = self._kernel(program)
            assert isinstance(kernel, Listing)
            band, warps = self._cut(program, len(rows))
            turns = band + program.lead_rows // program.stride
            instructions = _alu_instructions(program, kernel, turns)
            alu, one_thread = alu + 32 * warps * instructions, one_thread + instructions
            rows_moved = _rows_read(program) * turns / band + len(program.outputs) / 2
            moved += 4 * self.layout.row_size * len(rows) * rows_moved
        kept_words = self.layout.rows * self.layout.width / 32
        assert isinstance(kernel, Listing)
        return Cost(
            alu / kept_words, moved / kept_words, kernel, one_thread, kept_words, 1 + len(self.passes)
        )


def _rows_read(program: Program) -> int:
    """The rows that a turn reads from device memory. Those read in the last two turns count as cached."""
    read = {(step.plane, step.of_target, step.y) for step in program.steps.values() if isinstance(step, Word)}
    if program.loops:
        read |= {(plane, False, y) for plane, _, _ in read for y in np.unique(program.table[:, 1]).tolist()}
    return sum(all((*plane, y + down) not in read for down in (1, 2)) for *plane, y in read)


def _alu_instructions(program: Program, kernel: Listing, turns: int) -> float:
    """The ALU instructions that one thread runs in so many turns."""
    own = alu_count(kernel.body)
    # The loops over taps are functions, which follow the kernel.
    tally_turn = (alu_count(kernel.instructions) - own) / max(1, len(program.loops))
    taps = sum(step.stop - step.start for step in program.steps.values() if isinstance(step, Tally))
    loop = alu_count(kernel.loops()[0])
    return own - loop + turns * (loop + taps / TAPS_A_TURN * tally_turn)
