"""Stepping by row programs on the CPU."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from gpulife.backends.cpu.kernels import row_tiles
from gpulife.backends.cpu.kernels.cutting import Cut, run_tiles
from gpulife.backends.cpu.machine import function_address
from gpulife.backends.cpu.many_passes import ManyPasses
from gpulife.backends.packed import rows as shared
from gpulife.backends.packed.layout import Layout
from gpulife.backends.packed.stepper import Launch
from gpulife.backends.packed.tile_bitmaps import BAND_ROWS
from gpulife.backends.words import Array
from gpulife.circuit.ir.program import Program
from gpulife.parallel.threads import threads_for
from gpulife.rules import Topology

_WIDEST_TILE = 256  # bundles, whose running sums stay in the first-level cache
_TALLEST_TILE = 512  # rows; a program with many lead rows gets taller tiles, which repeat fewer
_LONGEST_TILE = 2e8  # nanoseconds, which keeps Ctrl-C prompt


class RowStepper(shared.RowStepper, ManyPasses):
    paired = False
    tracked_width = 1024  # whole vectors on every processor

    def layout_for(self, topology: Topology, rows: range) -> Layout:
        layout, lanes = super().layout_for(topology, rows), self.machine.lanes
        return replace(layout, min_bundles=-(-layout.bundles // lanes) * lanes)

    def _code(self, program: Program) -> str:
        from gpulife.circuit.emit.rows_llvm import emit_row_sweep

        return emit_row_sweep(program, self.machine.lanes, self.machine.gates)

    def source_code(self) -> str:
        return "\n".join(map(self._code, self.programs))

    def _placed(self, table: np.ndarray) -> Array:
        return table

    @cached_property
    def _empty_row(self) -> np.ndarray:
        """With room to read a row's length to either side."""
        return np.zeros((3, self.layout.row_size), np.uint32)[1]

    def prepare(self, source: Array, target: Array, generations: int) -> None:
        super().prepare(source, target, generations)
        row_tiles.step_tiles(0, 1, source, target, self.layout.record, np.zeros(1, row_tiles.JOB))

    def _cut(self, program: Program, rows: int, work: float) -> tuple[int, int]:
        """The rows and bundles of a tile. For more threads, it splits the side that repeats less work."""
        lanes, threads = self.machine.lanes, threads_for(work)
        vectors, lead = -(-self.layout.bundles // lanes), -(-program.lead_bundles // lanes)
        bands = -(-rows // max(_TALLEST_TILE, 32 * program.lead_rows))
        strips = min(vectors, max(-(-self.layout.bundles // _WIDEST_TILE), int(work / bands / _LONGEST_TILE)))
        while bands < rows and strips * bands % threads and strips * bands < 8 * threads:
            if 2 * strips < vectors and (lead + 1) * strips / vectors < program.lead_rows * bands / rows:
                strips += 1
            else:
                bands += 1
        return -(-rows // bands), -(-vectors // strips) * lanes

    def _plan(self, program: Program, rows: range, tracked: bool) -> Iterator[Launch]:
        layout, lanes, table = self.layout, self.machine.lanes, self.tables[program]
        key = repr((program, table.dtype))
        sweep = function_address(self.machine, "sweep", key, partial(self._code, program))
        work = (len(rows) + program.lead_rows) * layout.row_size / lanes * program.operations_per_word / 4
        tracked_tile = BAND_ROWS // rows.step, self.tracked_width // 64
        tile_rows, tile_bundles = tracked_tile if tracked else self._cut(program, len(rows), work)
        cut = Cut.of(1, rows, layout.min_bundles, lanes, tile_rows * rows.step, tile_bundles)
        code = sweep, self._empty_row.ctypes.data, table.ctypes.data, len(program.carries)
        job = np.array([(*cut, *code)], row_tiles.JOB)
        kernel = row_tiles.step_tiles_awake if tracked else row_tiles.step_tiles
        yield partial(run_tiles, kernel, cut.tiles, work, (layout.record, job))

    @cached_property
    def _jobs(self) -> np.ndarray:
        launches: list[Any] = self._launches_for(self.layout.span, tracked=False)
        return np.concatenate([launch.args[-1][-1] for launch in launches])

    def _take_passes(self, places: tuple[Any, ...], count: int, generation: int) -> None:
        row_tiles.take_passes(*places, self._jobs, count)
