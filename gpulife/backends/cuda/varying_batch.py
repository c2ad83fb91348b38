"""A batch under a rule that varies on a CUDA device: a few launches a generation, each over all of it."""

from functools import cached_property

import numpy as np

from gpulife.backends.cuda.batch import CudaBatch
from gpulife.backends.cuda.device import Device, Launch
from gpulife.backends.cuda.records import BATCH_JOB
from gpulife.backends.cuda.varying import draw_variant
from gpulife.backends.draws import BLOCK_ROWS, generation_words
from gpulife.backends.packed.varying import MOMENT, Draw
from gpulife.backends.varying_batch import VaryingBatch
from gpulife.backends.words import Array
from gpulife.circuit.ir.stencil import Stencil
from gpulife.rules import Topology

_CELLS_A_GENERATION = 2**18  # that a multiprocessor steps while the host launches one generation
_CELLS_ALONE = 2**20  # that a GPU steps while the CPU takes a small grid through a generation
_LONGEST_CALL = 1024  # generations


class CudaVaryingBatch(VaryingBatch, CudaBatch):
    turn_class = CudaBatch
    turns: list[CudaBatch]  # type: ignore[assignment]

    @classmethod
    def breadth(cls, machine: Device, stencil: Stencil, topology: Topology) -> tuple[int, int]:
        cells = _CELLS_A_GENERATION * machine.multiprocessors
        return max(1, cells // (topology.width * topology.height)), _CELLS_ALONE

    def _longest_call(self, universes: int) -> int:
        abreast, _ = self.breadth(self.machine, self.stencil, self.topology)
        return _LONGEST_CALL * abreast // max(universes, abreast)

    @cached_property
    def _limits(self) -> dict[int, Array]:
        return {draw.stream: self.xp.asarray(draw.recipe.limits) for draw in self.before + self.after}

    def _take_turns(
        self, cells: Array, earlier: Array, seeds: Array, chosen: Array, generations: range, slot: int
    ) -> None:
        machine, layout, count = self.machine, self.turns[0].record, len(chosen)
        everyone, words = self.xp.arange(count, dtype=np.int64), cells.shape[2] * cells.shape[3]
        # The launches read these two each time that they run.
        moment, job = np.zeros(1, MOMENT), np.array([(len(self.cells), count, 0, 1, 0)], BATCH_JOB)

        def drawing(draw: Draw) -> Launch:
            record = self.record_of(draw)
            variant = draw_variant(draw.recipe.digits, draw.action, int(record["planes"][0]), in_batch=True)
            blocks = count * -(-self.topology.height // BLOCK_ROWS) * cells.shape[3]
            arguments = earlier, cells, layout, moment, record, self._limits[draw.stream], seeds, count
            return machine.kernel("draws.cu", "apply_draw", variant).bind(blocks, *arguments)

        arguments = cells, earlier, self.planes * words, self.stencil.planes * words, self.fingerprints
        remember = machine.bind_grid_stride("sweep.cu", "remember", 32 * count, *arguments, chosen, job)
        before, after = ([*map(drawing, some)] for some in (self.before, self.after))
        steps = [self.turns[parity % len(self.turns)].launch(everyone, parity, 1, 0) for parity in range(2)]
        for age, generation in enumerate(generations):
            moment[0] = 0, *generation_words(generation)
            job[0] = len(self.cells), count, generation % self.phases, 1, slot + age
            machine.run([remember, *before, steps[generation % 2], *after])
        machine.synchronize()
