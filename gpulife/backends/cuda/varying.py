"""Stepping rules that vary on a CUDA device, with kernels/draws.cu."""

from functools import cached_property

import numpy as np

from gpulife.backends import draws
from gpulife.backends.cuda.device import Kernel, Launch
from gpulife.backends.cuda.sass import Cost, Listing, alu_count
from gpulife.backends.cuda.stepper import CudaStepper
from gpulife.backends.packed import varying as shared
from gpulife.backends.packed.stepper import Changes
from gpulife.backends.packed.varying import FLIP, KEEP, SELECT, Draw
from gpulife.backends.words import Array
from gpulife.circuit.emit.cuda import declaration

_CONSTANTS = {"SELECT": SELECT, "KEEP": KEEP, "FLIP": FLIP} | {
    name: getattr(draws, name)
    for name in ("BLOCK_ROWS", "DIGITS_CALL", "COUNT_CALL", "FIRST_EVENT_CALL", "EVENTS_A_CALL")
}
_SECTOR_BYTES = 64  # the least that device memory reads or writes


def draw_variant(digits: int, action: int, planes: int, in_batch: bool = False) -> str:
    """The file "variant.cuh"."""
    own = {"DIGITS": digits, "ACTION": action, "PLANES": planes, "IN_BATCH": in_batch}
    return declaration(_CONSTANTS | own)


class VaryingStepper(CudaStepper, shared.VaryingStepper):
    @cached_property
    def _limits(self) -> dict[int, Array]:
        return {
            draw.stream: self.machine.xp.asarray(draw.recipe.limits) for draw in (*self.before, *self.after)
        }

    def _planes(self, draw: Draw) -> int:
        return self.layout.region_planes if draw.action == SELECT else self.layout.planes

    def _kernel(self, draw: Draw) -> Kernel:
        variant = draw_variant(draw.recipe.digits, draw.action, self._planes(draw))
        return self.machine.kernel("draws.cu", "apply_draw", variant)

    def _bind(self, draw: Draw, source: Array, target: Array, rows: range) -> Launch:
        kernel, layout = self._kernel(draw), self.layout
        blocks = (len(rows) // draws.BLOCK_ROWS + 2) * layout.bundles
        records = layout.record, self.moment, draw.record(layout, rows), self._limits[draw.stream]
        threads = min(blocks, 32 * self.machine.resident_warps(kernel))
        return kernel.bind(threads, source, target, *records, self.no_changes.changed, 1)

    def launches(
        self, source: Array, target: Array, rows: range, depth: int, generation: int, changes: Changes | None
    ) -> list[Launch]:
        # A selection writes the source and reads nothing else. A kernel's two arrays must not be the same.
        return [
            *(self._bind(draw, target, source, rows) for draw in self.before),
            *self.turn(generation).launches(source, target, rows, depth, generation, changes),
            *(self._bind(draw, source, target, rows) for draw in self.after),
        ]

    def cost(self) -> Cost:
        """That of the first turn, with the draws as `others`."""
        step, others = self.turn(0).cost(), tuple(map(self._cost_of, (*self.before, *self.after)))
        return step._replace(launches=step.launches + len(others), others=others)

    def _cost_of(self, draw: Draw) -> Cost:
        """It assumes the worst of divergence: every warp runs every instruction, for every block."""
        kernel = self._kernel(draw)
        assert isinstance(kernel, Listing)
        tails = draw.recipe.limits / 2**32
        # The loop over rows stores to device memory, and that over events to shared memory.
        rows, events = (
            next(loop for loop in kernel.loops() if any(each.opcode.startswith(store) for each in loop))
            for store in ("STG", "STS")
        )
        more_calls = float(np.minimum(1, 32 * tails[draws.EVENTS_A_CALL :: draws.EVENTS_A_CALL]).sum())
        executed = [(kernel.body, 1), (rows, draws.BLOCK_ROWS - 1), (events, more_calls)]
        alu = sum(alu_count(part) * times for part, times in executed)
        # Philox's wide multiplications run beside the ALU, and are taken to need two slots each.
        wide = sum(sum("IMAD.WIDE" in each.opcode for each in part) * times for part, times in executed)
        transfers = self._planes(draw) * (3 if draw.action == KEEP else 1 if draw.otherwise >= 0 else 2)
        moved = transfers * (min(4, tails.sum() * _SECTOR_BYTES / 32) if draw.is_sparse else 4)
        words = self.layout.rows * self.layout.width / 32
        return Cost(max(alu, 2 * wide) / 32, moved, kernel, alu, words, 1)
