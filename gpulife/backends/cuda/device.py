"""What the CUDA backends need of a device: memory, and compiling and launching the files in kernels/."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from gpulife.backends.cuda.records import BLOCK_THREADS, header
from gpulife.backends.words import Array
from gpulife.circuit.ir.gates import LUT3
from gpulife.files import KERNELS

NVRTC_OPTIONS = ("--std=c++17",)

Launch = Callable[[], Any]  # queues a kernel with its arguments, on the current device: see `Device.run`


def kernel_source(file: str, variant: str = "") -> str:
    """A file of kernels/ with its includes pasted in, once each. `variant` is the text of "variant.cuh".

    One string suits every compiler, and CuPy's cache, which does not look into included files.
    """
    included, generated = set(), {"variant.cuh": variant, "records.cuh": header()}

    def expand(name: str) -> str:
        if name in included:
            return ""
        included.add(name)
        text = generated[name] if name in generated else (KERNELS / name).read_text(encoding="utf-8")
        return re.sub(r'^#include "(.+)"$', lambda match: expand(match[1]), text, flags=re.MULTILINE)

    return expand(file)


class Kernel(ABC):
    blocks_per_multiprocessor: int  # of BLOCK_THREADS, as its registers allow
    spilled_bytes = 0  # for each thread, of values that did not fit its registers

    def bind(self, threads: int, *arguments: Any, block: int = BLOCK_THREADS) -> Launch:
        """A launch of at least so many threads, which costs little each time that it is run.

        An int is passed as i64, a NumPy scalar as it is, and a NumPy array of one record by value.
        """
        if not threads:
            return lambda: None
        exact = tuple(np.int64(value) if isinstance(value, int) else value for value in arguments)
        return self._bind(-(-threads // block), block, exact)

    @abstractmethod
    def _bind(self, blocks: int, threads: int, arguments: tuple[Any, ...]) -> Launch: ...


class Device(ABC):
    package = "cuda"
    # The cost of a table look-up for each of 32 cells. Predicted from four cycles of the first-level cache.
    gates_a_look_up = 256
    gates = LUT3
    xp: Any
    name: str
    multiprocessors: int
    clock: float  # in hertz
    identity: str  # everything outside gpulife that its machine code depends on

    def __init__(self) -> None:
        self._modules: dict[tuple[str, str], Callable[[str], Kernel]] = {}
        self._kernels: dict[tuple[str, str, str], Kernel] = {}

    def kernel(self, file: str, name: str, variant: str = "") -> Kernel:
        if (file, name, variant) not in self._kernels:
            if (file, variant) not in self._modules:
                self._modules[file, variant] = self._compile(kernel_source(file, variant))
            self._kernels[file, name, variant] = self._modules[file, variant](name)
        return self._kernels[file, name, variant]

    def bind_grid_stride(self, file: str, name: str, items: int, *arguments: Any) -> Launch:
        """A launch of a kernel whose threads loop over `items`, with enough of them to fill the device."""
        kernel = self.kernel(file, name)
        return kernel.bind(min(items, 32 * self.resident_warps(kernel)), *arguments)

    def resident_warps(self, kernel: Kernel, most_blocks: int = 16) -> int:
        """How many fill the device, with no more than so many blocks on a multiprocessor."""
        return self.multiprocessors * min(kernel.blocks_per_multiprocessor, most_blocks) * BLOCK_THREADS // 32

    def launch_grid_stride(self, file: str, name: str, items: int, *arguments: Any) -> None:
        self.run([self.bind_grid_stride(file, name, items, *arguments)])

    def run(self, launches: Sequence[Launch]) -> None:
        for launch in launches:
            launch()

    def graph(self, launches: Sequence[Launch]) -> Launch:
        """One launch that queues them all. The caller keeps their arrays alive."""
        return partial(self.run, launches)

    def describe(self) -> str:
        return f"{self.name}, {self.multiprocessors} multiprocessors at {self.clock / 1e6:.0f} MHz"

    @property
    def operation_rate(self) -> float:
        """Bits a second through the integer ALUs: 64 lanes a multiprocessor on every supported card."""
        return self.multiprocessors * 64 * self.clock * 32

    @abstractmethod
    def _compile(self, source: str) -> Callable[[str], Kernel]:
        """A function that finds the source's kernels by name."""

    @abstractmethod
    def free_memory(self) -> int: ...

    @abstractmethod
    def allocate(self, size: int) -> Array:
        """A large buffer of uint32, all 0."""

    @abstractmethod
    def to_host(self, array: Array) -> np.ndarray: ...

    @abstractmethod
    def synchronize(self) -> None: ...

    def use_own_stream(self) -> None:  # noqa: B027
        """From now on, this thread's work runs beside that of other threads."""

    def sleep_until_idle(self) -> None:  # noqa: B027
        """As `synchronize`, but it leaves the core to other threads."""
