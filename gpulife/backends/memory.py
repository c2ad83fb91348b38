"""The host's memory, and refusing a grid that would not fit before anything is allocated."""

import os
import re
from bisect import bisect
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import psutil

from gpulife.errors import GridTooLarge
from gpulife.rules import Topology
from gpulife.text import gigabytes

CGROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# The file that holds a limit, by controller. Version 2 of cgroups names none.
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}
_SPARE_ADDRESSES = 2**28
ALWAYS_FITS = 2**24  # bytes that are not worth the time of asking


@cache
def _limit_files(root: Path, membership: str) -> list[Path]:
    files = [
        root / controller / folder / _LIMIT_FILES[controller]
        for controller, group in re.findall(r"(?m)^\d+:(|memory):/(.*)", membership)
        for folder in (Path(group), *Path(group).parents)
    ]
    return [file for file in files if file.exists()]


@cache
def _process(number: int) -> psutil.Process:
    """Making one takes longer than asking it anything. A forked child has another number."""
    return psutil.Process(number)


def _cgroup_headroom() -> list[int]:
    """What each memory limit on this process leaves. Containers and Slurm set these; psutil ignores them."""
    files = _limit_files(CGROUPS, MEMBERSHIP.read_text()) if MEMBERSHIP.exists() else []
    texts = [file.read_text().strip() for file in files]
    return [int(text) - _process(os.getpid()).memory_info().rss for text in texts if text.isdigit()]


def _address_headroom() -> list[int]:
    """What `ulimit -v` leaves, less what threads and a compiler may still map."""
    if not hasattr(psutil, "RLIMIT_AS"):
        return []
    process = _process(os.getpid())
    limit, _ = process.rlimit(psutil.RLIMIT_AS)
    return [] if limit == psutil.RLIM_INFINITY else [limit - process.memory_info().vms - _SPARE_ADDRESSES]


def free_host_memory() -> int:
    return max(0, min([psutil.virtual_memory().available, *_cgroup_headroom(), *_address_headroom()]))


class HostMemory:
    """The part of a machine that holds cells, for those that use NumPy's arrays."""

    xp = np
    memory_name = "this machine"

    def free_memory(self) -> int:
        return free_host_memory()

    def allocate(self, size: int) -> np.ndarray:
        return np.zeros(size, np.uint32)

    def to_host(self, array: np.ndarray) -> np.ndarray:
        return np.asarray(array)


def require_room(topology: Topology, bytes_for: Callable[[Topology], int], free: int, where: str) -> None:
    """Raise GridTooLarge, naming the largest square or cube that fits, unless `topology` does."""
    needed = bytes_for(topology)
    if needed <= free:
        return

    def even(side: int) -> Topology:
        return replace(topology, width=side, height=side, depth=topology.depth and side)

    side = bisect(range(1, 2**31), free, key=lambda side: bytes_for(even(side)))
    raise GridTooLarge(
        f"a {topology.size_text} grid needs {gigabytes(needed)}, but {where} has "
        f"{gigabytes(free)} free; the largest that fits is {even(side).size_text}"
    )


def require_result_room(size: int, remedy: str, free: Callable[[], int] = free_host_memory) -> None:
    """Raise GridTooLarge unless a result of so many bytes fits."""
    if size > ALWAYS_FITS and size > (left := free()):
        raise GridTooLarge(
            f"the result needs {size / 10**9:,.1f} GB, but {left / 10**9:,.1f} GB are free: {remedy}"
        )
