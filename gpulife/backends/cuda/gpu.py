"""A real GPU, through CuPy."""

from collections.abc import Callable
from functools import cache
from typing import Any

import cupy
import numpy as np

from gpulife.backends.cuda.device import BLOCK_THREADS, NVRTC_OPTIONS, Device, Kernel
from gpulife.backends.words import Array
from gpulife.errors import GridTooLarge

_RESERVED_BYTES = 2**28  # for windows, maps, compiled code and the driver


class _RawKernel(Kernel):
    def __init__(self, raw: Any) -> None:
        self._raw, self.spilled_bytes = raw, raw.local_size_bytes
        occupancy = cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor
        self.blocks_per_multiprocessor = max(1, occupancy(raw.kernel.ptr, BLOCK_THREADS, 0))

    def launch(self, blocks: int, threads: int, arguments: tuple[Any, ...]) -> None:
        self._raw((blocks,), (threads,), arguments)


class Gpu(Device):
    xp = cupy

    def __init__(self, number: int) -> None:
        super().__init__()
        self.number, self._device = number, cupy.cuda.Device(number)
        self.name = cupy.cuda.runtime.getDeviceProperties(number)["name"].decode()
        self.multiprocessors = self._device.attributes["MultiProcessorCount"]
        self.clock = 1000 * self._device.attributes["ClockRate"]

    def _compile(self, source: str) -> Callable[[str], Kernel]:
        module = cupy.RawModule(code=source, options=NVRTC_OPTIONS)
        return lambda name: _RawKernel(module.get_function(name))

    def free_memory(self) -> int:
        cupy.get_default_memory_pool().free_all_blocks()
        return max(0, self._device.mem_info[0] - _RESERVED_BYTES)

    def allocate(self, size: int) -> Array:
        try:
            return cupy.zeros(size, np.uint32)
        except cupy.cuda.memory.OutOfMemoryError as error:
            raise GridTooLarge(
                f"the {self.name} ran out of memory: another program may be using it"
            ) from error

    def to_host(self, array: Array) -> np.ndarray:
        return cupy.asnumpy(array)

    def synchronize(self) -> None:
        cupy.cuda.get_current_stream().synchronize()


_gpu = cache(Gpu)


def current_gpu() -> Gpu:
    return _gpu(cupy.cuda.runtime.getDevice())
