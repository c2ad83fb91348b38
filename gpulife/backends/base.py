"""A backend: one way of holding and stepping cells, on one piece of hardware."""

import json
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from gpulife.backends.grid import Grid
from gpulife.backends.memory import HostMemory
from gpulife.backends.pairs import PairCounter, count_pairs
from gpulife.backends.words import Array, Occupancy, measure
from gpulife.cache import cache_folder, engine_hash, read_cache, write_cache
from gpulife.errors import BackendError, InputError, summary
from gpulife.parallel.threads import parallel_for
from gpulife.rules import Rule, Topology

if TYPE_CHECKING:
    from gpulife.backends.batch import Batch
    from gpulife.backends.head_starts import HeadStarter

# Runs a kernel beside the reference, and says whether they agree. None means that they do, but on cells too
# plain to show much, so that the next rule of this kind should be tried as well.
Trial = Callable[[], bool | None]

log = logging.getLogger("gpulife")


class KernelMismatch(BackendError):
    """A kernel that does not give the reference's cells on this machine."""


@dataclass(frozen=True)
class Backend(ABC):
    name: ClassVar[str]
    is_gpu: ClassVar[bool] = False  # if so, its work is queued, and runs beside the host's
    is_for_checking: ClassVar[bool] = False  # if so, it was chosen for its answers, not for its speed
    machine: Any = field(default=HostMemory())  # holds the cells and runs kernels: a processor or a device
    automatic: bool = False  # whether `auto` chose it, and so may take another path where a kernel fails
    reason: str | None = None  # why `auto` did not take the GPU

    @property
    def xp(self) -> Any:
        """The array module of the memory that holds the cells."""
        return self.machine.xp

    @property
    def request(self) -> str:
        """The name to ask for, for another grid of the same job. What has reached the GPU stays there."""
        return "auto" if self.automatic and self.xp is np else self.name

    @abstractmethod
    def describe(self) -> str:
        """The hardware, in a line."""

    @abstractmethod
    def grid(self, rule: Rule, topology: Topology) -> Grid:
        """An empty bounded grid, whose kernels have passed their self-check."""

    def free_memory(self) -> int:
        """Bytes, of the memory that holds the cells."""
        return self.machine.free_memory()

    def to_host(self, array: Array) -> np.ndarray:
        return self.machine.to_host(array)

    def from_any(self, array: Array) -> Array:
        """An array of any backend, in this one's memory."""
        return self.xp.asarray(array if self.xp is not np or isinstance(array, np.ndarray) else array.get())

    def measure(self, block: Array) -> Occupancy:
        """Where some plain words in its memory have cells that are not 0. Only the answer leaves a device."""
        return measure(block)

    def pair_counter(self) -> PairCounter:
        """Its `count_pairs`, as pairs.py defines that."""
        return count_pairs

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
        """Turn samples into pixels, by the tables of render/raster.py: across, and then down."""
        from gpulife.backends.cpu.kernels.viewport import compose

        parallel_for(
            compose, len(target), 2 * target.size, samples, palette, tuple(tables), backdrop, lines, target
        )

    def activate(self) -> None:  # noqa: B027
        """Let the calling thread use it."""

    def share_with_opengl(self, buffer: int) -> Any:
        """If `is_gpu`: an OpenGL buffer that `compose` can write, as in cuda/interop.py."""
        raise NotImplementedError

    def batch_class(self, varying: bool = False) -> "type[Batch] | None":
        """None if it has no batches, or none for rules that vary, that have passed their self-check."""
        return None

    def head_starters(self, rule: Rule) -> "Callable[[int], HeadStarter] | None":
        """None unless it gives head starts (head_starts.py) that have passed their self-check.

        Each of so many new threads calls the result once, for a starter of its own.
        """
        return None

    def next_best(self, reason: str) -> "Backend | None":
        """What `auto` takes when this one's kernels fail."""
        return None

    def require(self, kind: str, trial: Trial) -> None:
        """Raise KernelMismatch unless this kind of kernel agrees with the reference on this machine."""
        key = repr((self.machine.identity, engine_hash(), kind))
        stored = read_cache("self-checks", key)
        try:
            agrees = json.loads(stored) if stored else trial()
        except (InputError, MemoryError):
            raise
        except Exception as error:  # which may pass, so it is not remembered
            raise KernelMismatch(
                f"the {self.name} kernel for {kind} does not run on {self.describe()} ({summary(error)})"
            ) from error
        if not stored and agrees is not None:
            write_cache("self-checks", key, json.dumps(agrees).encode())
        if agrees is False:
            folder = cache_folder()
            again = f", and delete {folder / 'self-checks'} to check again" if folder else ""
            raise KernelMismatch(
                f"the {self.name} kernel for {kind} disagrees with the reference on {self.describe()}: "
                f"please report this{again}"
            )

    def trusts(self, kind: str, trial: Trial) -> bool:
        """As `require`, for a kernel that only saves time: `auto` does without one that fails."""
        try:
            self.require(kind, trial)
        except KernelMismatch as mismatch:
            if not self.automatic:
                raise
            warn_once(f"gpulife: {mismatch}. Going on without that kernel.")
            return False
        return True


_warned: set[str] = set()


def warn_once(message: str) -> None:
    if message not in _warned:
        _warned.add(message)
        log.warning(message)
