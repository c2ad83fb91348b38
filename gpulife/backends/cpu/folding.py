"""Stepping a small grid folded, with a band of its layers in each lane of the vectors.

A layer is a row, or in 3D a slice. Folded, even the narrowest rows fill whole vectors. The margins are filled
by vectors too, so a pass may take any number of generations, and repeats none of its work.
"""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gpulife.backends.packed.layout import record_type
from gpulife.backends.packed.margins import side_pieces
from gpulife.backends.words import Array
from gpulife.parallel.threads import threads_for

if TYPE_CHECKING:
    from gpulife.backends.cpu.circuit import CircuitStepper

JOB = record_type("sweep", "planes", "layers", "layer_size", "layer_rows", "chunk_rows", "wraps")

FEWEST_GENERATIONS = 4  # folding and unfolding take as long as one or two
_MOST_BYTES = 2**24  # of both buffers
_CHUNK_BYTES = 2**13  # of the rows that a sweep walks down for each bundle
# In nanoseconds.
_OPERATION, _CALL, _PYTHON, _THREAD, _LONGEST_PASS = 0.15, 40, 10_000, 50_000, 4_000_000


class Fold:
    def __init__(self, stepper: "CircuitStepper") -> None:
        self.stepper, whole = stepper, stepper.layout
        self.layers = whole.slices or whole.height
        each = -(-self.layers // stepper.machine.lanes)
        band: dict[str, Any] = {"slices": each} if whole.slices else {"height": each + each % 2}
        self.layout = replace(whole, margin=1, min_bundles=1, **band)  # of one lane: its words are vectors
        operations = whole.bundles * stepper.bundle_cost(whole.phases) + 8 * stepper.planes
        self._bytes = 8 * self.layout.size * stepper.machine.lanes
        waiting = 1 if self._bytes < 2**17 else 1.1 if self._bytes < 2**20 else 1.4  # for each level of cache
        self._time = len(self.layout.span) * operations * _OPERATION * waiting + _CALL
        self.deepest = max(FEWEST_GENERATIONS, int(_LONGEST_PASS / self._time))

    @cached_property
    def is_possible(self) -> bool:
        topology = self.stepper.topology
        return self._bytes <= _MOST_BYTES and (topology.is_plain_torus or topology.has_dead_edges)

    @cached_property
    def saving(self) -> float:
        """About how many nanoseconds sooner it takes a generation, on one thread, than tiles would on all."""
        stepper, depth = self.stepper, self.stepper.depth_for(2**62)
        rows = len(stepper.layout.span) + depth
        work = rows * (depth * stepper.row_cost(stepper.phases) + 15 * stepper.planes) * _OPERATION
        threads = threads_for(work)
        return (work / threads + _PYTHON + _THREAD * (threads - 1)) / depth - self._time

    @cached_property
    def _tables(self) -> tuple[Any, ...]:
        stepper, layout, lanes = self.stepper, self.layout, self.stepper.machine.lanes
        wraps = stepper.topology.is_plain_torus
        layer = (layout.slice_size, layout.height) if layout.slices else (layout.row_size, 1)
        chunk_rows = 2 * max(4, _CHUNK_BYTES // (8 * stepper.planes * layout.row_size * lanes))
        job = stepper.sweep(fused=False), stepper.planes, self.layers, *layer, chunk_rows, wraps
        # Each buffer starts a cache line.
        size = -(-layout.size * lanes // 16) * 16
        scratch = np.zeros(2 * size + 16, np.uint32)
        buffers = scratch[-scratch.ctypes.data // 4 % 16 :][: 2 * size]
        records = stepper.layout.record, layout.record, np.array([job], JOB)
        return buffers, *records, side_pieces(layout, wraps, 1), (0,) * lanes

    def advance(self, source: Array, target: Array, generations: int, generation: int) -> None:
        """As a pass over the whole grid, but it needs no margins."""
        from gpulife.backends.cpu.kernels.folded import step_folded

        _, background, next_background = self.stepper.edges(generation)
        step_folded(source, target, *self._tables, generations, int(background), int(next_background))
