"""A batch on a CUDA device: each universe in the registers of a few lanes, with kernels/sweep_step.cu."""

from dataclasses import replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from gpulife.backends.batch import BACKGROUND_BIT, FOLD, KEYS, Batch, Measures
from gpulife.backends.cuda.device import Device, Kernel, Launch
from gpulife.backends.cuda.records import BATCH_JOB
from gpulife.backends.packed.layout import RECORD
from gpulife.backends.words import Array
from gpulife.circuit.emit.cuda import declaration, emit_schedule
from gpulife.circuit.emit.schedule import schedule
from gpulife.circuit.ir.program import Funnel, Turn, Word, steps_for
from gpulife.circuit.ir.stencil import Stencil
from gpulife.rules import Topology

_BAND_WORDS = 64  # in a lane's registers; more would leave too few for the gates, or too few warps
_MOST_UNROLLED_WORDS = 128
_LONGEST_LOOP = 1800  # instructions that stay in a multiprocessor's instruction cache
_MOST_WORDS = 1024  # past this, a lane's local memory is too much to reserve for every thread
_LONGEST_ROW = 8000  # operations for a pair of rows, which are always unrolled, that compile in a few seconds
_BYTES_FOR_A_MULTIPROCESSOR = 2**25
_LAUNCH_SECONDS = 0.03


class Shape(NamedTuple):
    """How a circuit and a grid are laid over the lanes."""

    column: Turn
    planes: int
    topology: Topology
    parts: int

    @property
    def columns(self) -> int:
        return -(-self.topology.width // 32)

    @property
    def words(self) -> int:
        """In a lane's band."""
        return self.planes * self.columns * -(-self.topology.height // self.parts)

    @property
    def operations(self) -> int:
        """About the instructions of a lane in a generation: the gates, and two shifts a word."""
        return self.words * (self.column.operations + 4 * self.planes) // (2 * self.planes)

    def kernel(self, device: Device) -> Kernel:
        constants = {
            "WIDTH": self.topology.width,
            "HEIGHT": self.topology.height,
            "DEAD_EDGES": self.topology.has_dead_edges,
            "PARTS": self.parts,
            "UNROLLED": self.words <= _MOST_UNROLLED_WORDS and self.operations <= 2 * _LONGEST_LOOP,
            "BACKGROUND_BIT": BACKGROUND_BIT,
        }
        keys = {"FOLD": FOLD} | {f"KEY{number}": key for number, key in enumerate(KEYS)}
        text = "\n".join([declaration(constants), declaration(keys, "u32"), emit_schedule(self.column)])
        return device.kernel("sweep_step.cu", "advance", text)


def column_schedule(stencil: Stencil) -> Turn:
    """For a kernel that shifts for itself, and hands in the cells to each side as slices."""
    column = schedule(stencil, range(1), phases=1)
    steps = dict(column.steps)
    for number, step in column.steps.items():
        if isinstance(step, Funnel):
            words = (steps[signal.node] for signal in step.inputs)
            (side,) = (word for word in words if isinstance(word, Word) and word.bundle)
            steps[number] = side._replace(bundle=0, z=side.bundle)
    return replace(column, steps=steps_for(column.results, steps))


@cache
def shape_for(stencil: Stencil, topology: Topology) -> Shape:
    """The fewest lanes for a universe whose bands fit the registers and the instruction cache."""
    shape = Shape(column_schedule(stencil), stencil.planes, topology, 1)
    while 2 * shape.parts <= min(32, topology.height) and (
        shape.words > _BAND_WORDS or shape.operations > _LONGEST_LOOP
    ):
        shape = shape._replace(parts=2 * shape.parts)
    return shape


class CudaBatch(Batch):
    shortest_round = 128

    @cached_property
    def _shape(self) -> Shape:
        return shape_for(self.stencil, self.topology)

    @cached_property
    def record(self) -> np.ndarray:
        """A universe's plain words as a grid of one phase, so that a grid's kernels can take them."""
        _, planes, rows, words = self.cells.shape
        sizes = 2 * words, rows, 2 * words * rows, 2 * words * rows
        return np.array([(planes, self.topology.width, rows, rows, 0, 1, words, words, 0, *sizes)], RECORD)

    @cached_property
    def _kernel(self) -> Kernel:
        return self._shape.kernel(self.machine)

    @classmethod
    def breadth(cls, machine: Device, stencil: Stencil, topology: Topology) -> tuple[int, int]:
        lanes = 512 * machine.multiprocessors
        return lanes // shape_for(stencil, topology).parts, 2**20 * machine.multiprocessors

    @classmethod
    def _budget(cls, machine: Device, stencil: Stencil, topology: Topology) -> int:
        shape = shape_for(stencil, topology)
        if shape.words > _MOST_WORDS or shape.columns * (4 + shape.column.operations) > _LONGEST_ROW:
            return 0
        return min(machine.multiprocessors * _BYTES_FOR_A_MULTIPROCESSOR, machine.free_memory() // 3)

    @classmethod
    def _plenty(cls, machine: Device) -> int:
        return 4096 * machine.multiprocessors

    def _longest_call(self, universes: int) -> int:
        # A few lanes take as long as enough of them to hide each other's latency.
        lanes = max(universes * self._shape.parts, 512 * self.machine.multiprocessors)
        return int(_LAUNCH_SECONDS * self.machine.operation_rate / (32 * lanes * self._shape.operations))

    def launch(self, chosen: Array, parity: int, generations: int, slot: int) -> Launch:
        job = np.array([(len(self.cells), len(chosen), parity, generations, slot)], BATCH_JOB)
        arguments = self.cells, self.masks, self.fingerprints, chosen, job
        return self._kernel.bind(len(chosen) * self._shape.parts, *arguments)

    def _advance(self, chosen: Array, generation: int, generations: int, slot: int) -> None:
        self.machine.run([self.launch(chosen, generation % 2, generations, slot)])
        self.machine.synchronize()  # so that Ctrl-C never waits for a queue

    def fill_soups(self, seeds: Array, thresholds: Array) -> None:
        self._over_universes("fill_soup", seeds, thresholds, self.soup_states)

    def _over_universes(self, kernel: str, *arguments: Any) -> None:
        count = len(self.cells)
        self.machine.launch_grid_stride(
            "storage.cu", kernel, 32 * count, self.cells, self.record, count, *arguments
        )

    def find_cycles(self, chosen: Array, generation: int, longest: int) -> None:
        ring = self.fingerprints, len(self.cells), self.remembered
        search = chosen, len(chosen), generation, longest, self.cycle_starts, self.periods
        self.machine.launch_grid_stride("sweep.cu", "find_cycles", len(chosen), *ring, *search)

    def measure(self, before: Array) -> Measures:
        totals = self.xp.zeros((3, len(self.cells)), np.uint64)
        self._over_universes("count", before, 1, totals)
        self._over_universes("digest", totals[2])
        return Measures(*self.to_host(totals))
