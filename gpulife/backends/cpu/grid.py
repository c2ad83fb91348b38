"""A packed grid in host memory."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpulife.backends.cpu import margins, storage, waking
from gpulife.backends.cpu.machine import this_processor
from gpulife.backends.cpu.threads import share
from gpulife.backends.hashing import density_threshold
from gpulife.backends.maps import Maps, Waking
from gpulife.backends.margins import Gather, Wrap
from gpulife.backends.memory import free_host_memory
from gpulife.backends.packed import PackedGrid
from gpulife.backends.words import Array


class CpuGrid(PackedGrid):
    backend = "cpu"
    machine = this_processor()
    fewest_cells_to_track = 2**19

    def _free_memory(self) -> tuple[int, str]:
        return free_host_memory(), "this machine"

    def _allocate(self, size: int) -> Array:
        return np.zeros(size, np.uint32)

    def read_words(self, rows: range, words: range) -> Array:
        block = np.empty((self.layout.planes, len(rows), len(words)), np.uint64)
        if block.size:
            place = rows.start - self.rows.start, words.start
            share(
                storage.load_words, len(rows), 3 * block.size, self.cells, self.layout.record, *place, block
            )
        return block

    def _store(self, plane: int, row: int, word: int, block: Array) -> None:
        place = plane, row - self.rows.start, word
        share(
            storage.store_words, block.shape[1], 3 * block.size, self.cells, self.layout.record, *place, block
        )

    def _over_grid(self, kernel: Callable[..., Any], work_per_word: float, *arguments: Any) -> list[Any]:
        return share(kernel, len(self.rows), work_per_word * self.layout.size, self.cells, *arguments)

    def _fill_soup(self, density: float, seed: int) -> None:
        soup = np.uint64(seed), np.uint64(density_threshold(density)), self.rule.soup_states
        self._over_grid(storage.fill_soup, 6, self.layout.record, *soup)

    def digest(self) -> int:
        return sum(self._over_grid(storage.digest, 3, self.layout.record)) % 2**64

    def _count(self, earlier: Array | None) -> tuple[int, int]:
        def count(other: Array, compares: bool) -> int:
            layout = self.layout
            return sum(self._over_grid(storage.count, 0.25, other, compares, layout.record, layout.row_mask))

        return count(self.cells, False), 0 if earlier is None else count(earlier, True)

    def _wrap(self, plan: Wrap, background: int) -> None:
        work = 2 * len(plan.pieces) * len(self.rows) + len(plan.rows) * self.layout.row_size // 4
        share(margins.wrap, len(self.rows), work, self.cells, self.layout.record, *plan, background)

    def _gather(self, plan: Gather, background: int) -> None:
        work = 8 * len(plan.copies)
        share(margins.gather, len(plan.words), work, self.cells, self.layout.record, *plan, background)

    def _spread_marks(self, maps: Maps, plan: Waking) -> None:
        waking.cross_seams(maps.changed, plan.links)
        work = len(maps.awake) * len(plan.offsets) * self.layout.side_runs
        share(waking.spread_marks, maps.bands, work, maps.changed, maps.awake, plan.spread, plan.offsets)
