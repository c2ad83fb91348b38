"""Stepping by row programs on a CUDA device, with kernels/rows.cu."""

from functools import cached_property

import numpy as np

from gpulife.backends import rows as shared
from gpulife.backends.cuda.device import BLOCK_THREADS, Kernel
from gpulife.backends.cuda.sass import Cost, Listing, alu_count
from gpulife.backends.words import Array
from gpulife.circuit.rows.emit_cuda import emit_cuda
from gpulife.circuit.rows.program import TAPS_A_TURN, Program, Tally, Word

_JOB = np.dtype([(name, np.int64) for name in ("top", "rows", "band_rows")])
_LONGEST_LAUNCH = 0.2  # seconds, well short of a display's watchdog


class RowStepper(shared.RowStepper):
    paired = True

    @cached_property
    def _loaded(self) -> dict[Program, tuple[Kernel, Array]]:
        return {
            program: (
                self.machine.kernel("rows.cu", "step", emit_cuda(program)),
                self.machine.xp.asarray(self.table_for(program)),
            )
            for program in self.programs
        }

    def prepare(self, source: Array, target: Array, generations: int, tune: bool) -> None:
        _ = self._loaded

    def _cut(self, program: Program, rows: int) -> tuple[int, int]:
        """The height of the bands that fill the device once, and the warps that they need."""
        blocks = self.machine.multiprocessors * self._loaded[program][0].blocks_per_multiprocessor
        slots, kept = self.layout.runs + program.lead_runs, 32 - program.lead_runs
        bands = max(1, blocks * BLOCK_THREADS // 32 * kept // slots)
        # Much shorter than the rows that lead into it, a band would gain no time.
        band = min(rows, max(-(-rows // bands), program.lead_rows // 4), 2**29)
        return band, -(-(-(-rows // band) * slots) // kept)

    def _run(self, program: Program, source: Array, target: Array, rows: range) -> None:
        kernel, table = self._loaded[program]
        seconds_a_row = self.layout.width * program.operations / self.machine.operation_rate
        most = max(1, int(_LONGEST_LAUNCH / max(seconds_a_row, 1e-12)), 16 * program.lead_rows)
        for start in range(0, len(rows), most):
            part = rows[start : start + most]
            band, warps = self._cut(program, len(part))
            job = np.array([(part.start, len(part), band)], _JOB)
            kernel(32 * warps, source, source, target, table, self.layout.record, job)

    def source_code(self) -> str:
        return "\n".join(map(emit_cuda, self.programs))

    def cost(self) -> Cost:
        """On a `PaperDevice`. Each row that a program reads is taken to come from memory anew, up to four."""
        alu = moved = 0.0
        for program, rows in self.shares(self.layout.span):
            kernel = self._loaded[program][0]
            assert isinstance(kernel, Listing)
            band, warps = self._cut(program, len(rows))
            turns = band + program.lead_rows // program.stride
            alu += 32 * warps * turns * _alu_a_turn(program, kernel)
            words = [step for step in program.steps.values() if isinstance(step, Word)]
            rows_read = (
                min(4, len({word.y for word in words}) + 4 * len(program.loops)) if program.carries else 1
            )
            planes = rows_read * len({(word.plane, word.of_target) for word in words}) * turns / band
            moved += 4 * self.layout.row_size * len(rows) * (planes + len(program.outputs) / 2)
        kept_words = self.layout.rows * self.layout.width / 32
        return Cost(alu / kept_words, moved / kept_words, kernel)  # type: ignore[arg-type]


def _alu_a_turn(program: Program, kernel: Listing) -> float:
    if not program.loops:
        return alu_count(kernel.loops()[0])
    return 0
