"""A batch on the CPU: a universe in each vector lane, stepped in the first-level cache."""

from functools import cache, cached_property, partial

import numpy as np

from gpulife.backends.batch import FOLD, KEYS, Batch, Measures
from gpulife.backends.cpu.batch_column import Widths, emit_column
from gpulife.backends.cpu.kernels import batch_kernels
from gpulife.backends.cpu.machine import Processor, function_address
from gpulife.backends.memory import free_host_memory
from gpulife.backends.words import Array
from gpulife.circuit.emit.schedule import schedule
from gpulife.circuit.ir.stencil import Stencil
from gpulife.parallel.threads import parallel_for, thread_count
from gpulife.rules import Topology

_MOST_CELLS = 2**26
_BYTES_FOR_A_THREAD = 2**26


@cache
def _column_stepper(processor: Processor, stencil: Stencil, widths: Widths) -> int:
    code = partial(emit_column, processor, schedule(stencil, range(1), phases=1), widths)
    return function_address(processor, "column", repr((stencil, widths, FOLD, KEYS)), code)


class CpuBatch(Batch):
    shortest_round = 32

    @cached_property
    def steppers(self) -> np.ndarray:
        """The address of each column's function."""
        own = [min(32, self.topology.width - x) for x in range(0, self.topology.width, 32)]
        left = [32 if self.topology.has_dead_edges else own[-1], *own[:-1]]
        return np.array(
            [_column_stepper(self.machine, self.stencil, each) for each in map(Widths, left, own)]
        )

    @cached_property
    def _step_work(self) -> float:
        """About the nanoseconds that a vector of universes takes for a generation."""
        return len(self.steppers) * self.topology.height * (8 + len(self.stencil.nodes)) / 6

    @classmethod
    def breadth(cls, machine: Processor, stencil: Stencil, topology: Topology) -> tuple[int, int]:
        return machine.lanes * thread_count(), 2**18 * thread_count()

    @classmethod
    def _budget(cls, machine: Processor, stencil: Stencil, topology: Topology) -> int:
        cells = stencil.planes * topology.width * topology.height
        # Room for a vector of universes on every thread, however large they are.
        wanted = thread_count() * (_BYTES_FOR_A_THREAD + machine.lanes * cells // 4)
        return min(wanted, free_host_memory() // 8) if cells <= _MOST_CELLS else 0

    @classmethod
    def _plenty(cls, machine: Processor) -> int:
        return 2048 * thread_count()

    def _groups(self, universes: int) -> int:
        return -(-universes // self.machine.lanes)

    def _longest_call(self, universes: int) -> int:
        # `parallel_for` stops between tasks, so only a single group's time matters.
        return int(1e8 / self._step_work)

    def job(self, parity: int, generations: int, slot: int) -> np.ndarray:
        values = self.machine.lanes, self.topology.has_dead_edges, parity, generations, slot, self.remembered
        return np.array([values], batch_kernels.JOB)

    def _advance(self, chosen: Array, generation: int, generations: int, slot: int) -> None:
        job, groups = self.job(generation % 2, generations, slot), self._groups(len(chosen))
        arrays = self.cells.view(np.uint32), self.masks, self.fingerprints, chosen, self.steppers
        parallel_for(
            batch_kernels.advance, groups, groups * (generations + 2) * self._step_work, *arrays, job
        )

    def fill_soups(self, seeds: Array, thresholds: Array) -> None:
        soups = self.cells, self.topology.width, self.soup_states, seeds, thresholds
        parallel_for(batch_kernels.fill_soups, len(self.cells), 12 * self.cells.size, *soups)

    def find_cycles(self, chosen: Array, generation: int, longest: int) -> None:
        rings, work = self.fingerprints.reshape(-1, self.remembered), len(chosen) * min(generation, longest)
        search = rings, chosen, generation, longest, self.cycle_starts, self.periods
        parallel_for(batch_kernels.find_cycles, len(chosen), work / 2, *search)

    def measure(self, before: Array) -> Measures:
        totals = np.empty((3, len(self.cells)), np.uint64)
        parallel_for(batch_kernels.measure, len(self.cells), 4 * self.cells.size, self.cells, before, totals)
        return Measures(*totals)
