"""Devices, streams, graphs and memory."""

import contextlib
import threading
from collections import Counter

from cupy._state import GPUS, MEMORY, state

contexts = {}  # the GPU that each thread has selected, by the thread's name
_used = Counter()


class runtime:
    cudaDevAttrMultiProcessorCount, cudaDevAttrClockRate = 16, 13

    class CUDARuntimeError(RuntimeError):
        def __init__(self, status):
            self.status = status

    @staticmethod
    def getDevice():
        return state.gpu

    @staticmethod
    def getDeviceProperties(device):
        return {"name": b"stand-in GPU"}

    @staticmethod
    def deviceGetAttribute(attrib, device):
        return {runtime.cudaDevAttrMultiProcessorCount: 2, runtime.cudaDevAttrClockRate: 2_000_000}[attrib]

    @staticmethod
    def driverGetVersion():
        return 13000


class driver:
    @staticmethod
    def occupancyMaxActiveBlocksPerMultiprocessor(func, blockSize, dynamicSMemSize):
        return 2


class nvrtc:
    @staticmethod
    def getVersion():
        return 13, 0


class Function:
    ptr = 1


class Device:
    def __init__(self, device=None):
        assert device in range(GPUS)
        self.id = device

    def use(self):
        state.gpu = contexts[threading.current_thread().name] = self.id

    def __enter__(self):
        self._earlier = Device(state.gpu)
        self.use()

    def __exit__(self, *error):
        self._earlier.use()

    @property
    def mem_info(self):
        return MEMORY - _used[self.id], MEMORY


class Graph:
    def __init__(self, kernels):
        self._kernels, self._gpu = kernels, state.gpu

    def launch(self):
        assert self._gpu == state.gpu
        state.launch(*self._kernels)


class Stream:
    done = True

    def __init__(self, *, non_blocking=False):
        self._may_capture, self._is_current = non_blocking, False

    def __enter__(self):
        self._is_current = True
        return self

    def __exit__(self, *error):
        assert state.captured is None

    def use(self):
        assert threading.current_thread() is not threading.main_thread(), "it would outlast the call"

    def begin_capture(self):
        assert self._may_capture and self._is_current
        state.captured = []

    def end_capture(self):
        graph, state.captured = Graph(state.captured), None
        return graph

    def synchronize(self):
        state.synchronize()


class Event:
    def __init__(self, *, block=False, disable_timing=False):
        self._is_recorded = False

    def record(self):
        self._is_recorded = True

    def synchronize(self):
        assert self._is_recorded
        state.synchronize()


def get_current_stream():
    return Stream()


class MemoryPool:
    def __init__(self):
        self._used, self._limit = 0, MEMORY

    def malloc(self, size):
        if self._used + size > self._limit:
            raise MemoryError(f"Out of memory allocating {size:,} bytes")
        self._used += size
        return lambda: setattr(self, "_used", self._used - size)

    def set_limit(self, size=None):
        self._limit = size

    def used_bytes(self):
        return self._used

    def free_all_blocks(self):
        pass


def _malloc(size):
    gpu = state.gpu
    if _used[gpu] + size > MEMORY:
        raise runtime.CUDARuntimeError(2)
    _used[gpu] += size
    return lambda: _used.subtract({gpu: size})


default_pool = MemoryPool()
_allocators = threading.local()


def allocate(size):
    """Gives the function that frees it."""
    return getattr(_allocators, "current", default_pool.malloc)(size)


@contextlib.contextmanager
def using_allocator(allocator=None):
    earlier = getattr(_allocators, "current", default_pool.malloc)
    _allocators.current = allocator or _malloc
    try:
        yield
    finally:
        _allocators.current = earlier
