"""The `cpu` backend."""

from dataclasses import replace

from gpulife.backends.base import Backend
from gpulife.backends.batch import Batch
from gpulife.backends.cpu.grid import CpuGrid
from gpulife.backends.cpu.machine import this_processor
from gpulife.backends.packed.backend import PackedBackend
from gpulife.backends.reference import ReferenceBackend
from gpulife.backends.words import Array


class CpuBackend(PackedBackend):
    name = "cpu"
    grid_class = CpuGrid

    def count_pairs(self, block: Array, pairs: Array, masks: Array, rows: int, band: int) -> Array:
        from gpulife.backends.cpu.kernels.pairs import count_pairs

        return count_pairs(block, pairs, masks, rows, band)

    def _batch_class(self, varying: bool) -> type[Batch]:
        if varying:
            from gpulife.backends.cpu.varying_batch import CpuVaryingBatch

            return CpuVaryingBatch
        from gpulife.backends.cpu.batch import CpuBatch

        return CpuBatch

    def next_best(self, reason: str) -> Backend:
        if plainer := self.machine.plainer():
            return replace(self, machine=plainer)
        return ReferenceBackend(automatic=True, reason=reason)


def on_this_processor() -> CpuBackend:
    return CpuBackend(this_processor())
