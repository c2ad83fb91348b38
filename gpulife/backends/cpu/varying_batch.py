"""A batch under a rule that varies on the CPU. A few universes at a time go through all the generations."""

from functools import cached_property

import numpy as np

from gpulife.backends.cpu.batch import CpuBatch
from gpulife.backends.cpu.kernels.varying_batch import JOB, take_turns
from gpulife.backends.cpu.machine import Processor
from gpulife.backends.packed.varying import DRAW, stacked_limits
from gpulife.backends.varying_batch import VaryingBatch
from gpulife.backends.words import Array
from gpulife.circuit.ir.stencil import Stencil
from gpulife.parallel.threads import parallel_for, thread_count
from gpulife.rules import Topology


class CpuVaryingBatch(VaryingBatch, CpuBatch):
    turn_class = CpuBatch
    turns: list[CpuBatch]  # type: ignore[assignment]

    @classmethod
    def breadth(cls, machine: Processor, stencil: Stencil, topology: Topology) -> tuple[int, int]:
        # Small grids of their own are mostly Python, so they too would keep only a few cores busy.
        return machine.lanes * min(thread_count(), 4), 2**13

    @cached_property
    def _step_work(self) -> float:
        operations = 40 * self.stencil.planes + sum(8 * draw.operations for draw in self.before + self.after)
        return self.turns[0]._step_work + len(self.turns[0].steppers) * self.topology.height * operations / 24

    @cached_property
    def _tables(self) -> tuple[np.ndarray, ...]:
        draws = self.before + self.after
        records = np.array([self.record_of(draw)[0] for draw in draws], DRAW)
        return np.array([turn.steppers for turn in self.turns]), records, stacked_limits(draws)

    def _take_turns(
        self, cells: Array, earlier: Array, seeds: Array, chosen: Array, generations: range, slot: int
    ) -> None:
        first, groups = self.turns[0], self._groups(len(chosen))
        steps = np.concatenate([first.job(parity, 1, 0) for parity in range(2)])
        span = generations.start, len(generations), slot, self.remembered
        job = np.array([(*span, self.planes, self.phases, self.topology.width)], JOB)
        universes = cells, earlier, first.masks, seeds, chosen
        work = groups * len(generations) * self._step_work
        parallel_for(take_turns, groups, work, *universes, self.fingerprints, *self._tables, steps, job)
