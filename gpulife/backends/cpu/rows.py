"""Stepping by row programs on the CPU."""

import ctypes
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from gpulife.backends import rows as shared
from gpulife.backends.cpu.machine import function_address
from gpulife.backends.cpu.threads import share, threads_for
from gpulife.backends.layout import Layout
from gpulife.backends.words import Array
from gpulife.circuit.rows.program import Program
from gpulife.rules import Topology

_SWEEP = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 9)
_WIDEST_TILE = 256  # runs, whose running sums stay in the first-level cache
_TALLEST_TILE = 512  # rows, unless those that lead into a tile need more to repay them


class RowStepper(shared.RowStepper):
    paired = False

    def layout_for(self, topology: Topology, rows: range) -> Layout:
        layout, lanes = super().layout_for(topology, rows), self.machine.lanes
        return replace(layout, min_runs=-(-layout.runs // lanes) * lanes)

    def _code(self, program: Program) -> str:
        from gpulife.circuit.rows.emit_llvm import emit_llvm

        return emit_llvm(program, self.machine.lanes, self.machine.gates)

    def source_code(self) -> str:
        return "\n".join(map(self._code, self.programs))

    @cached_property
    def _loaded(self) -> dict[Program, tuple[Callable[..., None], np.ndarray]]:
        def sweep(program: Program) -> Callable[..., None]:
            key = repr((program, program.table.dtype))
            return _SWEEP(function_address(self.machine, "sweep", key, partial(self._code, program)))

        return {program: (sweep(program), self.table_for(program)) for program in self.programs}

    @cached_property
    def _empty_row(self) -> np.ndarray:
        """With room to read a row's length to either side."""
        return np.zeros((3, self.layout.row_size), np.uint32)[1]

    def prepare(self, source: Array, target: Array, generations: int, tune: bool) -> None:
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

    def _run(self, program: Program, source: Array, target: Array, rows: range) -> None:
        layout, lanes, (sweep, table) = self.layout, self.machine.lanes, self._loaded[program]
        work = (len(rows) + program.lead_rows) * layout.row_size / lanes * program.operations / 4
        tile_rows, tile_runs = self._cut(program, len(rows), threads_for(work))
        strips = -(-layout.runs // tile_runs)
        tiles = strips * -(-len(rows) // tile_rows)
        cells, written, empty, entries = (
            array.ctypes.data for array in (source, target, self._empty_row, table)
        )

        def step_tiles(task: int, tasks: int) -> None:
            for number in range(task, tiles, tasks):
                band, left = rows[number // strips * tile_rows :][:tile_rows], number % strips * tile_runs
                corner = 4 * (layout.origin + band.start * layout.row_size + left)
                scratch = np.zeros(len(program.carries) * (tile_runs + program.lead_runs + lanes), np.uint32)
                places = cells + corner, written + corner, empty, entries, scratch.ctypes.data
                size = len(band) * band.step, min(tile_runs, layout.runs - left)
                sweep(*places, 4 * layout.pitch, 4 * layout.plane_size, *size)

        share(step_tiles, tiles, work)
