"""A real GPU, through CuPy."""

from collections.abc import Callable
from functools import cache
from typing import Any

import cupy
import numpy as np

from gpulife.backends.cuda.device import BLOCK_THREADS, NVRTC_OPTIONS, Device, Kernel
from gpulife.backends.words import Array
from gpulife.errors import BackendError, GridTooLarge

_RESERVED_BYTES = 2**28  # for windows, compiled code and the driver
_USABLE_SHARE = 0.99  # the rest is for what grows with a grid: maps of changes, and plans of its margins
_OUT_OF_MEMORY = 2  # cudaErrorMemoryAllocation

runtime = cupy.cuda.runtime


class _RawKernel(Kernel):
    def __init__(self, raw: Any, gpu: int) -> None:
        self._raw, self._gpu, self.spilled_bytes = raw, gpu, raw.local_size_bytes
        occupancy = cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor
        self.blocks_per_multiprocessor = max(1, occupancy(raw.kernel.ptr, BLOCK_THREADS, 0))

    def launch(self, blocks: int, threads: int, arguments: tuple[Any, ...]) -> None:
        # CuPy would launch on the other GPU, and the illegal address would end all CUDA work in the process.
        if (current := runtime.getDevice()) != self._gpu:
            raise BackendError(
                f"these cells are on GPU {self._gpu}, but this thread is using GPU {current}: "
                f"use them inside `with cupy.cuda.Device({self._gpu}):`"
            )
        self._raw((blocks,), (threads,), arguments)


class Gpu(Device):
    xp = cupy

    def __init__(self, number: int) -> None:
        super().__init__()
        self.number, self._device = number, cupy.cuda.Device(number)
        self.name = runtime.getDeviceProperties(number)["name"].decode()
        # Not `Device.attributes`, whose failed queries count as errors under compute-sanitizer.
        self.multiprocessors = runtime.deviceGetAttribute(runtime.cudaDevAttrMultiProcessorCount, number)
        self.clock = 1000 * runtime.deviceGetAttribute(runtime.cudaDevAttrClockRate, number)

    def _compile(self, source: str) -> Callable[[str], Kernel]:
        module = cupy.RawModule(code=source, options=NVRTC_OPTIONS)
        return lambda name: _RawKernel(module.get_function(name), self.number)

    def free_memory(self) -> int:
        cupy.get_default_memory_pool().free_all_blocks()
        return max(0, int(_USABLE_SHARE * self._device.mem_info[0]) - _RESERVED_BYTES)

    def allocate(self, size: int) -> Array:
        # The pool would carve small arrays out of a dropped grid's buffer, and then could not give it back.
        try:
            with cupy.cuda.using_allocator(None):
                return cupy.zeros(size, np.uint32)
        except runtime.CUDARuntimeError as error:
            if error.status != _OUT_OF_MEMORY:
                raise
            raise GridTooLarge(
                f"the {self.name} ran out of memory: another program may be using it"
            ) from error

    def to_host(self, array: Array) -> np.ndarray:
        return cupy.asnumpy(array)

    def synchronize(self) -> None:
        cupy.cuda.get_current_stream().synchronize()


_gpu = cache(Gpu)


def current_gpu() -> Gpu:
    return _gpu(runtime.getDevice())
