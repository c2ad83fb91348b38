"""Keeping HashLife's two tables within a limit: growing them, handing out their rows, and collecting."""

from collections.abc import Sequence

import numpy as np

from gpulife.backends.memory import free_host_memory
from gpulife.errors import GridTooLarge
from gpulife.parallel.threads import parallel_for
from gpulife.space.tree import table
from gpulife.space.tree.table import NEXT, STOP

_FIRST_ROWS = 1 << 15
_MOST_ROWS = table.CLAIMS - table.LEAF
_SLOTS_A_ROW = 2
_LONGEST_STRETCH = 1 << 16
_FULL_AFTER_COLLECTING = 0.75  # with more than this share in use, a table would be collected too often


class TreeFull(GridTooLarge):
    """The nodes that are needed at once do not fit."""


class Table:
    def __init__(self, width: int, threads: int) -> None:
        self.stretches = [np.zeros(table.HASHES + table.LOOK_UPS, np.int64) for _ in range(threads)]
        self.rows, self.used = np.zeros((1, width), np.uint32), 1
        self.bytes_a_row = 4 * (width + _SLOTS_A_ROW)
        self.resize(_FIRST_ROWS)

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        return self.rows, self.slots

    def resize(self, capacity: int) -> None:
        self.take_back_rows()
        rows = np.empty((capacity, self.rows.shape[1]), np.uint32)
        rows[: self.used] = self.rows[: self.used]
        self.rows, self.slots = rows, np.zeros(_SLOTS_A_ROW * capacity, np.uint32)
        self.fill_slots()

    def fill_slots(self) -> None:
        parallel_for(table.fill_slots, self.used, 20 * self.used, self.arrays, self.used)

    def take_back_rows(self) -> None:
        for stretch in self.stretches:
            self._take_back(stretch)

    def _take_back(self, stretch: np.ndarray) -> None:
        if stretch[STOP] == self.used:
            self.used = int(stretch[NEXT])
        else:
            self.rows[stretch[NEXT] : stretch[STOP]] = 0
        stretch[[NEXT, STOP]] = 0

    def hand_out(self, threads: int, rows: int) -> bool:
        """Give each of the first threads at least so many rows, if there are enough."""
        for stretch in self.stretches[:threads]:
            if stretch[NEXT] + rows > stretch[STOP]:
                self._take_back(stretch)
                if self.used + rows > len(self.rows):
                    return False
                stop = self.used + max(
                    rows, min((len(self.rows) - self.used) // (2 * threads), _LONGEST_STRETCH)
                )
                stretch[NEXT], stretch[STOP], self.used = self.used, stop, stop
        return True


class Memory:
    def __init__(self, leaf_width: int, threads: int, limit: int | None) -> None:
        """It takes at most `limit` bytes, or else half of what is free."""
        self.nodes, self.leaves = self._tables = Table(table.NODE_WORDS, threads), Table(leaf_width, threads)
        self.limit, self.collections = limit, 0

    def hand_out(self, threads: int, nodes: int, leaves: int) -> bool:
        return self.nodes.hand_out(threads, nodes) and self.leaves.hand_out(threads, leaves)

    def make_room(self, wanted: Sequence[int], roots: np.ndarray) -> None:
        """For so many more nodes and leaves: grow, or else collect."""
        if self._grow(wanted, 1):
            return
        self.collect(roots)
        if not self._grow(wanted, _FULL_AFTER_COLLECTING):
            raise TreeFull(f"its tree needs more than the {self._allowed() / 10**9:,.3g} GB that it may take")

    def collect(self, roots: np.ndarray) -> None:
        for each in self._tables:
            each.take_back_rows()
            each.slots[: each.used] = 0
        used = np.array([each.used for each in self._tables])
        table.collect(self.nodes.arrays, self.leaves.arrays, used, roots)
        for each, count in zip(self._tables, used.tolist(), strict=True):
            each.used, each.slots[:] = count, 0
            each.fill_slots()
        self.collections += 1

    @property
    def nbytes(self) -> int:
        return sum(len(each.rows) * each.bytes_a_row for each in self._tables)

    def _allowed(self) -> int:
        free = free_host_memory() + self.nbytes
        return free // 2 if self.limit is None else min(self.limit, free)

    def _grow(self, wanted: Sequence[int], share: float) -> bool:
        """Enlarge the tables until they would be at most so full with the wanted rows, if memory allows."""
        for each, more in zip(self._tables, wanted, strict=True):
            each.take_back_rows()
            needed, old = int((each.used + more) / share), len(each.rows)
            if needed <= old:
                continue
            # The old table stands until its rows are copied, so the last step is taken while it is small.
            most = min((self._allowed() - self.nbytes) // each.bytes_a_row, _MOST_ROWS)
            capacity = max(needed, old * (4 if old < 2**21 else 2))
            if needed > most:
                return False
            each.resize(most if 3 * capacity > most else capacity)
        return True
