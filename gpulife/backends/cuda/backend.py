"""The `cuda` and `cuda-emulated` backends."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gpulife.backends.base import Backend
from gpulife.backends.batch import Batch
from gpulife.backends.cuda.availability import require_cuda, select_gpu
from gpulife.backends.cuda.grid import CudaGrid
from gpulife.backends.cuda.interop import SharedBuffer
from gpulife.backends.head_starts import HeadStarter, no_head_starts
from gpulife.backends.packed.backend import PackedBackend
from gpulife.backends.words import Array, Occupancy
from gpulife.errors import GridTooLarge
from gpulife.rules import Rule

_ROWS_MEASURED_TOGETHER = 32  # as in kernels/storage.cu


class CudaBackend(PackedBackend):
    name = "cuda"
    grid_class = CudaGrid
    is_gpu = True

    def measure(self, block: Array) -> Occupancy:
        _, rows, words = block.shape
        bands = -(-rows // _ROWS_MEASURED_TOGETHER)
        found = self.xp.zeros(1 + bands + words, np.uint64)
        arguments = self.xp.ascontiguousarray(block), *block.shape, found
        self.machine.launch_grid_stride("storage.cu", "measure", bands * words, *arguments)
        (population,), row_bits, columns = np.split(self.to_host(found), [1, 1 + bands])
        occupied = np.unpackbits(row_bits.astype(np.uint32).view(np.uint8), count=rows, bitorder="little")
        return Occupancy(int(population), occupied.view(bool), columns)

    def count_pairs(self, block: Array, pairs: Array, masks: Array, rows: int, band: int) -> Array:
        counts = self.xp.empty((len(pairs), -(-rows // band), masks.shape[1]), np.uint32)
        arguments = block, *block.shape[1:], pairs, len(pairs), masks, *masks.shape, rows, band, counts
        self.machine.launch_grid_stride("pairs.cu", "count_pairs", counts.size, *arguments)
        return counts

    def compose(
        self,
        samples: Array,
        palette: Array,
        tables: Sequence[Array],
        backdrop: int,
        lines: int,
        target: Any,
        width: int,
    ) -> None:
        sized = [argument for table in tables for argument in (table, table.shape[1])]
        arguments = samples, samples.shape[1], palette, *sized, backdrop, lines, width, target
        self.machine.launch_grid_stride("viewport.cu", "compose", tables[2].shape[1] * width, *arguments)

    def activate(self) -> None:
        if self.is_gpu:
            select_gpu(self.machine.number)

    def share_with_opengl(self, buffer: int) -> SharedBuffer:
        return SharedBuffer(buffer)

    def _batch_class(self, varying: bool) -> type[Batch]:
        if varying:
            from gpulife.backends.cuda.varying_batch import CudaVaryingBatch

            return CudaVaryingBatch
        from gpulife.backends.cuda.batch import CudaBatch

        return CudaBatch

    def head_starters(self, rule: Rule) -> Callable[[int], HeadStarter] | None:
        from gpulife.backends.cuda.sparse_planes import SparsePlanes, agrees_with_cpu

        def for_this_thread(threads: int) -> HeadStarter:
            self.activate()
            self.machine.use_own_stream()
            try:
                return SparsePlanes(self.machine, rule, threads)
            except GridTooLarge:
                if not self.automatic:
                    raise
                return no_head_starts

        trial = partial(agrees_with_cpu, self.machine, rule)
        return for_this_thread if self.trusts(f"sparse planes of {rule.planes} bits", trial) else None

    def next_best(self, reason: str) -> Backend:
        from gpulife.backends.cpu.backend import on_this_processor

        return replace(on_this_processor(), automatic=True, reason=reason)


class EmulatedBackend(CudaBackend):
    name = "cuda-emulated"
    is_gpu, is_for_checking = False, True


def on_current_gpu() -> CudaBackend:
    require_cuda()
    from gpulife.backends.cuda.gpu import current_gpu

    return CudaBackend(current_gpu())


def on_emulator() -> EmulatedBackend:
    from gpulife.backends.cuda.emulator import emulator

    return EmulatedBackend(emulator())
