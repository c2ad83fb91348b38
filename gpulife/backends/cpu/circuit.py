"""Stepping by a rule's circuit on the CPU."""

from functools import cached_property

import numpy as np

from gpulife.backends.cpu import tiles
from gpulife.backends.cpu.machine import Processor, function_address
from gpulife.backends.cpu.threads import share, threads_for
from gpulife.backends.skipping import BAND_ROWS
from gpulife.backends.stepper import Changes, Stepper
from gpulife.backends.words import Array
from gpulife.circuit.schedule import schedule
from gpulife.circuit.synthesis import gates_per_cell, synthesize
from gpulife.rules import Rule, Topology

_UNTRACKED = Changes(*np.zeros((2, 0, 0), np.uint64))
_CACHED_WORDS = 2**12  # of one buffer, that a generation of a few rows may touch and stay in the first level
_TALLEST_TILE = 2048
T = {}


class CircuitStepper(Stepper):
    name = "circuit"
    paired = False

    def __init__(self, machine: Processor, rule: Rule, topology: Topology, rows: range) -> None:
        stencil = synthesize(rule, machine.gates)
        assert stencil
        self.stencil, self.gates = stencil, gates_per_cell(stencil)
        # More phases mean fewer shifts, but coarser tiles: worth it where a vector is a small part of a row.
        self.phases = T.get("phases") or (
            4 if self.gates < 30 and topology.width >= 512 * machine.lanes else 2
        )
        self.min_runs = machine.lanes
        self.deepest = T.get("depth", 48)
        super().__init__(machine, rule, topology, rows)
        self.tracked_depth = min(T.get("td", 24), self.deepest // 6 * 6)
        self.tracked_runs = T.get("tr", max(16, 2 * machine.lanes) - 2)
        self._jobs: dict[tuple[range, int, int, bool], tuple[np.ndarray, int, float]] = {}

    def source_code(self) -> str:
        from gpulife.circuit.emit_llvm import emit_llvm

        every_phase = schedule(self.stencil, range(self.phases), shifts=False)
        # Columns are walked together only while what they carry leaves registers for the gates.
        together = T.get("tog") or (
            self.phases if len(every_phase.carries) <= self.machine.registers - 12 else 2
        )
        groups = (range(x, x + together) for x in range(0, self.phases, together))
        schedules = [schedule(self.stencil, columns, shifts=False) for columns in groups]
        return emit_llvm(schedules, self.machine.lanes, ternary=self.machine.gates.instructions is None)

    @cached_property
    def _sweep(self) -> int:
        return function_address(
            self.machine, "sweep", repr((self.stencil, self.phases, T.get("tog"))), self.source_code
        )

    def describe(self) -> str:
        return f"circuit of {self.gates:g} {self.machine.gates.name} gates a cell, up to {self.deepest} generations a pass"

    def operations_per_word(self) -> float:
        return self.gates

    def prepare(self, source: Array, target: Array, generations: int, tune: bool) -> None:
        for depth in {self.depth_for(generations), self.depth_for(generations % self.deepest)} - {0}:
            self.advance(source, target, range(1), depth, 0, None)

    def advance(
        self, source: Array, target: Array, rows: range, depth: int, generation: int, changes: Changes | None
    ) -> None:
        key = rows, depth, generation % 2, changes is not None
        if key not in self._jobs:
            self._jobs[key] = self._plan(*key)
        job, tasks, work = self._jobs[key]
        if depth == 1:
            share(tiles.step_once, tasks, work, source, target, self.layout.record, job)
        else:
            share(
                tiles.step_fused,
                tasks,
                work,
                source,
                target,
                self.layout.record,
                job,
                *(changes or _UNTRACKED),
            )

    def _plan(self, rows: range, depth: int, generation: int, tracked: bool) -> tuple[np.ndarray, int, float]:
        layout, lanes = self.layout, self.machine.lanes
        planes = layout.planes + layout.region_planes
        work = len(rows) * layout.row_size / lanes * (depth * self.gates / 6 + 2 * planes)
        threads = threads_for(work)
        if depth == 1:
            tile_runs = layout.runs
            tile_rows = min(-(-len(rows) // threads), 1 + 2**16 // layout.row_size)
        elif tracked:
            tile_runs, tile_rows = self.tracked_runs, BAND_ROWS
        else:
            widest = T.get("wide", max(4 * lanes, 256 // (layout.phases * planes)))
            strips = -(-layout.runs // (widest - 2))
            tile_runs = -(-(-(-layout.runs // strips) + 2) // lanes) * lanes - 2
            bands = -(-len(rows) // T.get("tall", _TALLEST_TILE))
            while bands * -(-layout.runs // tile_runs) % threads and len(rows) >= 4 * depth * (bands + 1):
                bands += 1
            tile_rows = -(-len(rows) // bands)
        tile_rows += tile_rows % 2
        chunk_rows = T.get("chunk") or 2 * max(
            2, _CACHED_WORDS // (2 * planes * layout.phases * (tile_runs + 2))
        )
        edges = self.topology.height if self.topology.kind == "plane" else 0
        backgrounds = self.rule.background(generation), self.rule.background(generation + 1)
        count = -(-len(rows) // tile_rows) * -(-layout.runs // tile_runs)
        cut = rows.start, rows.stop, count, tile_rows, tile_runs, chunk_rows
        return np.array([(self._sweep, lanes, depth, *cut, edges, *backgrounds)], tiles.JOB), count, work
