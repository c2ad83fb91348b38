"""Stepping by a rule's circuit on the CPU."""

from functools import cached_property, partial

import numpy as np

from gpulife.backends.cpu.folding import Fold
from gpulife.backends.cpu.kernels import tiles
from gpulife.backends.cpu.kernels.cutting import Cut, run_tiles
from gpulife.backends.cpu.machine import Processor, function_address
from gpulife.backends.packed.stepper import Changes, Launch, Stepper
from gpulife.backends.packed.tile_bitmaps import BAND_ROWS
from gpulife.backends.words import Array
from gpulife.circuit.emit.schedule import schedule
from gpulife.circuit.synthesis import gates_per_cell, synthesize
from gpulife.parallel.threads import threads_for
from gpulife.rules import Rule, Topology
from gpulife.text import counted

_DEPTH = 48
_TRACKED_DEPTH = 12  # the deepest multiple of 6 that cannot cross a narrow tile
_SCRATCH_ROWS, _SCRATCH_ROW_WORDS = 256, 256
_CACHED_WORDS = 5120  # in each buffer of a chunk of rows, so that both stay in the first-level cache
_TALLEST_TILE = 8192
_GATES_A_MOVE = 10  # what it costs to take a word from the grid and put it back
_LARGE_CIRCUIT = 40  # gates, from which shifts are too small a share for more phases to pay


class CircuitStepper(Stepper):
    name = "circuit"
    paired = False
    deepest = _DEPTH + 8

    def __init__(
        self, machine: Processor, rule: Rule, topology: Topology, rows: range, fuses: bool = True
    ) -> None:
        """Unless it `fuses`, it steps a generation a pass on two phases, as a turn of a varying rule does."""
        stencil = synthesize(rule, machine.gates)
        assert stencil
        self.stencil, self.gates = stencil, gates_per_cell(stencil)
        self.machine, self.topology = machine, topology
        self.min_bundles, self.planes = machine.lanes, rule.planes + rule.region_planes
        self.phases = min(2, 4, key=self.row_cost) if fuses and self.gates < _LARGE_CIRCUIT else 2
        self.deepest = self.deepest if fuses else 1
        super().__init__(machine, rule, topology, rows)
        # A string of scratch memory is an odd number of vectors, so that strings use different cache sets.
        vectors = max(4, _SCRATCH_ROW_WORDS // (self.planes * self.phases * machine.lanes)) | 1
        self.scratch_pitch = vectors * machine.lanes
        self.tracked_depth = min(_TRACKED_DEPTH, self.deepest // 6 * 6) or 1
        self.tracked_width = 96 if self.deepest > 1 else 32 * self.phases * max(16, 2 * machine.lanes)
        self._jobs: dict[tuple[range, int, int, bool], Launch] = {}
        self._sweeps: dict[bool, int] = {}

    def _is_ring(self, phases: int) -> bool:
        """Whether a row is whole bundles joined end to end, and so needs no bundles stepped beside it."""
        bundles, spare_cells = divmod(self.topology.width, 32 * phases)
        return self.topology.is_plain_torus and not spare_cells and bundles >= self.machine.lanes

    def bundle_cost(self, phases: int) -> float:
        """Vector operations: the gates, a store for each word, and two shifts."""
        return phases * (self.gates + self.planes) + 4 * self.planes

    def row_cost(self, phases: int) -> float:
        """More phases need fewer shifts, but leave more of a row's last vector empty."""
        bundles = -(-self.topology.width // (32 * phases)) + 2 * (not self._is_ring(phases))
        return -(-bundles // self.machine.lanes) * self.bundle_cost(phases)

    @cached_property
    def fold(self) -> Fold:
        return Fold(self)

    def source_code(self, fused: bool = True) -> str:
        from gpulife.circuit.emit.stencil_llvm import Strides, emit_sweep

        # With more than two columns at a time, their carried values would leave no registers for the gates.
        schedules = [schedule(self.stencil, range(x, x + 2), self.phases) for x in range(0, self.phases, 2)]
        string = 4 * self.scratch_pitch
        strides = Strides(string, self.planes * self.phases * string, self.phases * string) if fused else None
        return emit_sweep(schedules, self.machine.lanes, self.machine.gates, strides)

    def sweep(self, fused: bool) -> int:
        if fused not in self._sweeps:
            key = repr((self.stencil, self.phases, fused))
            self._sweeps[fused] = function_address(
                self.machine, "sweep", key, lambda: self.source_code(fused)
            )
        return self._sweeps[fused]

    def depth_for(self, generations: int) -> int:
        # The last pass takes a few generations more, to save a pass for them alone.
        return generations if generations <= self.deepest else min(_DEPTH, self.deepest)

    def describe(self) -> str:
        gates = f"{self.gates:g} {self.machine.gates.name} gates"
        return f"circuit of {gates} a cell, {counted(min(_DEPTH, self.deepest), 'generation')} a pass"

    def operations_per_word(self) -> float:
        return self.gates

    def worth_tracking(self, depth: int) -> float:
        if self.deepest == 1:
            return super().worth_tracking(depth)
        # A window steps a third more cells than it keeps, and moves them a word at a time.
        moving = _GATES_A_MOVE * self.machine.lanes * self.planes
        return 0.75 * (depth * self.gates + _GATES_A_MOVE * self.planes) / (depth * self.gates + moving)

    def prepare(self, source: Array, target: Array, generations: int) -> None:
        for depth in self.depths_in(generations):
            self.advance(source, target, range(1), depth, 0, None)

    def advance(
        self, source: Array, target: Array, rows: range, depth: int, generation: int, changes: Changes | None
    ) -> None:
        key = rows, depth, generation % 2, changes is not None
        if key not in self._jobs:
            self._jobs[key] = self._plan(*key)
        self._jobs[key](source, target, changes)

    def job_of_one_generation(self) -> np.ndarray:
        """What `tiles.step_once` takes, to step the whole grid."""
        return self._plan(self.layout.span, 1, 0, False).args[-1][-1]  # type: ignore[attr-defined]

    def _plan(self, rows: range, depth: int, generation: int, tracked: bool) -> Launch:
        layout, lanes = self.layout, self.machine.lanes
        work = len(rows) * layout.row_size / lanes * (depth * self.gates / 5 + self.planes)
        if tracked and self.deepest > 1:
            from gpulife.backends.cpu.windows import plan_windows

            return plan_windows(self.machine, self.stencil, layout, rows, depth, self.edges(generation), work)
        # A fused tile steps a bundle to each side in scratch memory. One generation writes whole vectors.
        unit = lanes if depth == 1 else 1
        bundles = max(layout.bundles, unit)
        if tracked:
            tile_rows, tile_bundles = BAND_ROWS, self.tracked_width // self.tile_width
        elif depth == 1:
            tile_rows, tile_bundles = 2, bundles
        else:
            tile_rows, tile_bundles = self._dense_tile(len(rows), depth, threads_for(work))
        cut = Cut.of(depth, rows, bundles, unit, tile_rows, tile_bundles)
        chunk_rows = 2 * max(8, _CACHED_WORDS // (2 * self.planes * layout.phases * (tile_bundles + 2)))
        scratch = self.scratch_pitch, _SCRATCH_ROWS + chunk_rows, chunk_rows
        code = self.sweep(depth > 1), lanes, self.planes, *scratch
        job = *cut, *code, self._is_ring(self.phases), *self.edges(generation)
        kernel = tiles.step_once_awake if tracked else tiles.step_once if depth == 1 else tiles.step_fused
        return partial(run_tiles, kernel, cut.tiles, work, (layout.record, np.array([job], tiles.JOB)))

    def _dense_tile(self, rows: int, depth: int, threads: int) -> tuple[int, int]:
        """The rows and bundles of even tiles that fill whole vectors, and divide evenly among the threads."""
        bundles, lanes = self.layout.bundles, self.machine.lanes
        strips = -(-bundles // (self.scratch_pitch - 2))
        vectors = -(-(-(-bundles // strips) + 2) // lanes)
        bands = -(-rows // _TALLEST_TILE)
        # A few more tiles than a whole number for each thread would leave most threads waiting.
        while 0 < bands * strips % threads < 0.9 * threads and rows >= 2 * depth * (bands + 1):
            bands += 1
        return -(-rows // (2 * bands)) * 2, min(bundles, vectors * lanes - 2)
