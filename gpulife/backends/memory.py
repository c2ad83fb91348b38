"""Refusing a grid that would not fit, before anything is allocated."""

from bisect import bisect
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import psutil

from gpulife.errors import GridTooLarge
from gpulife.rules import Topology

CGROUPS = Path("/sys/fs/cgroup")


def _cgroup_headroom() -> list[int]:
    """What each memory limit on this process leaves. Containers and Slurm set these; psutil ignores them."""
    membership = Path("/proc/self/cgroup")
    group = Path(membership.read_text().rpartition("0::/")[2].strip()) if membership.exists() else Path()
    limits = [CGROUPS / folder / "memory.max" for folder in (group, *group.parents)]
    texts = [limit.read_text().strip() for limit in limits if limit.exists()]
    return [int(text) - psutil.Process().memory_info().rss for text in texts if text.isdigit()]


def free_host_memory() -> int:
    return min([psutil.virtual_memory().available, *_cgroup_headroom()])


def require_room(topology: Topology, bytes_for: Callable[[Topology], int], free: int, where: str) -> None:
    """Raise GridTooLarge, naming the largest square or cube that fits, unless `topology` does."""
    needed = bytes_for(topology)
    if needed <= free:
        return

    def even(side: int) -> Topology:
        return replace(topology, width=side, height=side, depth=topology.depth and side)

    side = bisect(range(1, 2**31), free, key=lambda side: bytes_for(even(side)))
    raise GridTooLarge(
        f"a {topology.size_text} grid needs {needed / 10**9:,.1f} GB, but {where} has "
        f"{free / 10**9:,.1f} GB free; the largest that fits is {even(side).size_text}"
    )
