"""A real GPU, through CuPy."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from gpulife.backends.cuda.cupy_cache import import_cupy, keep_kernels_in_memory
from gpulife.backends.cuda.device import BLOCK_THREADS, NVRTC_OPTIONS, Device, Kernel, Launch
from gpulife.backends.words import Array
from gpulife.errors import BackendError, GridTooLarge
from gpulife.nvidia import driver_release

_RESERVED_BYTES = 2**28  # for windows, compiled code and the driver
_USABLE_SHARE = 0.99  # the rest is for what grows with a grid: maps of changes, and plans of its margins
_OUT_OF_MEMORY = 2  # cudaErrorMemoryAllocation

cupy = import_cupy()
runtime = cupy.cuda.runtime


def _as_bytes(argument: Any) -> Any:
    """CuPy takes several microseconds to read the fields of a record, at every launch."""
    is_record = isinstance(argument, np.ndarray) and argument.dtype.names
    return argument.view(f"V{argument.itemsize}") if is_record else argument


class _RawKernel(Kernel):
    def __init__(self, raw: Any) -> None:
        self._raw, self.spilled_bytes = raw, raw.local_size_bytes
        occupancy = cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor
        self.blocks_per_multiprocessor = max(1, occupancy(raw.kernel.ptr, BLOCK_THREADS, 0))

    def _bind(self, blocks: int, threads: int, arguments: tuple[Any, ...]) -> Launch:
        return partial(self._raw, (blocks,), (threads,), tuple(map(_as_bytes, arguments)))


class Gpu(Device):
    xp = cupy

    def __init__(self, number: int) -> None:
        super().__init__()
        self.number, self._device = number, cupy.cuda.Device(number)
        self.name = runtime.getDeviceProperties(number)["name"].decode()
        self.memory_name = f"the {self.name}"
        # Not `Device.attributes`, whose failed queries count as errors under compute-sanitizer.
        self.multiprocessors = runtime.deviceGetAttribute(runtime.cudaDevAttrMultiProcessorCount, number)
        self.clock = 1000 * runtime.deviceGetAttribute(runtime.cudaDevAttrClockRate, number)
        versions = (
            driver_release(),
            runtime.driverGetVersion(),
            cupy.cuda.nvrtc.getVersion(),
            cupy.__version__,
        )
        self.identity = "{}, driver {} for CUDA {}, NVRTC {}, CuPy {}".format(self.describe(), *versions)

    def _compile(self, source: str) -> Callable[[str], Kernel]:
        self._require_current()
        module = cupy.RawModule(code=source, options=NVRTC_OPTIONS)
        try:
            module.compile()
        except OSError:  # CuPy's cache has filled up since it was imported
            keep_kernels_in_memory()
            module.compile()
        return lambda name: _RawKernel(module.get_function(name))

    def _require_current(self) -> None:
        # CuPy would launch on the other GPU, and the illegal address would end all CUDA work in the process.
        if (current := runtime.getDevice()) != self.number:
            raise BackendError(
                f"these cells are on GPU {self.number}, but this thread is using GPU {current}: "
                f"use them inside `with cupy.cuda.Device({self.number}):`"
            )

    def run(self, launches: Sequence[Launch]) -> None:
        self._require_current()
        for launch in launches:
            launch()

    def graph(self, launches: Sequence[Launch]) -> Launch:
        # The default stream cannot be captured, and a blocking one would upset other threads' use of it.
        with cupy.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            try:
                self.run(launches)
            finally:
                graph = stream.end_capture()
        return graph.launch  # on the stream that is current then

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

    def use_own_stream(self) -> None:
        cupy.cuda.Stream(non_blocking=True).use()

    def sleep_until_idle(self) -> None:
        event = cupy.cuda.Event(block=True, disable_timing=True)
        event.record()
        event.synchronize()


_gpu = cache(Gpu)


def current_gpu() -> Gpu:
    return _gpu(runtime.getDevice())
