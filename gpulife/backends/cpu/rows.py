"""Stepping by row programs on the CPU."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from gpulife.backends import rows as shared
from gpulife.backends.cpu import row_tiles
from gpulife.backends.cpu.machine import function_address
from gpulife.backends.cpu.threads import share, threads_for
from gpulife.backends.layout import Layout
from gpulife.backends.skipping import BAND_ROWS
from gpulife.backends.stepper import Changes
from gpulife.backends.words import Array
from gpulife.circuit.rows.program import Program
from gpulife.rules import Topology

_UNTRACKED = Changes(*np.zeros((2, 0, 0), np.uint64))
_WIDEST_TILE = 256  # runs, whose running sums stay in the first-level cache
_TALLEST_TILE = 512  # rows, unless those that lead into a tile need more to repay them


class RowStepper(shared.RowStepper):
    paired = False
    tracked_runs = 16  # whole vectors on every processor

    def layout_for(self, topology: Topology, rows: range) -> Layout:
        layout, lanes = super().layout_for(topology, rows), self.machine.lanes
        return replace(layout, min_runs=-(-layout.runs // lanes) * lanes)

    def _code(self, program: Program) -> str:
        from gpulife.circuit.rows.emit_llvm import emit_llvm

        return emit_llvm(program, self.machine.lanes, self.machine.gates)

    def source_code(self) -> str:
        return "\n".join(map(self._code, self.programs))

    @cached_property
    def _loaded(self) -> dict[Program, tuple[int, np.ndarray]]:
        def sweep(program: Program) -> int:
            key = repr((program, program.table.dtype))
            return function_address(self.machine, "sweep", key, partial(self._code, program))

        return {program: (sweep(program), self.table_for(program)) for program in self.programs}

    @cached_property
    def _empty_row(self) -> np.ndarray:
        """With room to read a row's length to either side."""
        return np.zeros((3, self.layout.row_size), np.uint32)[1]

    def prepare(self, source: Array, target: Array, generations: int, tune: bool) -> None:
        self.advance(source, target, range(2), 1, 0, None)
        _ = self._loaded

    def _cut(self, program: Program, rows: int, threads: int) -> tuple[int, int]:
        """The rows and runs of a tile. Tiles are split for more threads along the side where that wastes less."""
        lanes = self.machine.lanes
        vectors, lead = -(-self.layout.runs // lanes), -(-program.lead_runs // lanes)
        strips = -(-self.layout.runs // _WIDEST_TILE)
        bands = -(-rows // max(_TALLEST_TILE, 32 * program.lead_rows))
        while (
            strips * bands < threads or (strips * bands % threads and strips * bands < 8 * threads)
        ) and bands < rows:
            if 2 * strips < vectors and (lead + 1) * strips / vectors < program.lead_rows * bands / rows:
                strips += 1
            else:
                bands += 1
        return -(-rows // bands), -(-vectors // strips) * lanes

    def _run(
        self, program: Program, source: Array, target: Array, rows: range, changes: Changes | None
    ) -> None:
        layout, lanes, (sweep, table) = self.layout, self.machine.lanes, self._loaded[program]
        work = (len(rows) + program.lead_rows) * layout.row_size / lanes * program.operations / 4
        tile_rows, tile_runs = (
            (BAND_ROWS // rows.step, self.tracked_runs)
            if changes
            else self._cut(program, len(rows), threads_for(work))
        )
        tiles = -(-layout.runs // tile_runs) * -(-len(rows) // tile_rows)
        code = sweep, self._empty_row.ctypes.data, table.ctypes.data, lanes
        shape = program.reach, program.stride, len(program.carries), program.lead_runs
        cut = rows.start, rows.stop, tiles, tile_rows * rows.step, tile_runs
        job = np.array([(*code, *shape, *cut)], row_tiles.JOB)
        share(row_tiles.step_tiles, tiles, work, source, target, layout.record, job, *(changes or _UNTRACKED))
