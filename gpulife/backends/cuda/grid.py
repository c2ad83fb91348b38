"""A packed grid in a device's memory."""

from typing import Any

import numpy as np

from gpulife.backends.cuda.device import Device
from gpulife.backends.hashing import density_threshold
from gpulife.backends.maps import Maps, Waking
from gpulife.backends.margins import Gather, Wrap
from gpulife.backends.packed import PackedGrid
from gpulife.backends.stepper import Changes
from gpulife.backends.words import Array
from gpulife.rules import Rule, Topology

# Launches return at once. Waiting whenever about this many seconds of them are queued keeps Ctrl-C prompt.
_LONGEST_QUEUE = 0.1


class CudaGrid(PackedGrid):
    backend = "cuda"
    machine: Device
    fewest_cells_to_track = 2**29  # below this a pass takes little longer than its launches

    def __init__(self, rule: Rule, topology: Topology, band: range | None = None) -> None:
        self.machine = self._device()
        self.xp = self.machine.xp
        self._queued = 0.0
        super().__init__(rule, topology, band)

    @staticmethod
    def _device() -> Device:
        from gpulife.backends.cuda.gpu import current_gpu

        return current_gpu()

    def _free_memory(self) -> tuple[int, str]:
        return self.machine.free_memory(), f"the {self.machine.name}"

    def _allocate(self, size: int) -> Array:
        return self.machine.allocate(size)

    def to_host(self, array: Array) -> np.ndarray:
        return self.machine.to_host(array)

    def synchronize(self) -> None:
        self.machine.synchronize()
        self._queued = 0.0

    def _pass(self, depth: int, changes: Changes | None) -> None:
        if self._queued > _LONGEST_QUEUE:
            self.synchronize()
        super()._pass(depth, changes)
        operations = max(depth * self.stepper.operations_per_word(), 50)
        self._queued += 32 * self.layout.plane_size * operations / self.machine.operation_rate

    def read_words(self, rows: range, words: range) -> Array:
        block = self.xp.empty((self.layout.planes, len(rows), len(words)), np.uint64)
        window = rows.start - self.rows.start, words.start, len(rows), len(words)
        self.machine.spread(
            "storage.cu", "load_words", len(rows) * len(words), self.cells, self.layout.record, *window, block
        )
        return block

    def _store(self, plane: int, row: int, word: int, block: Array) -> None:
        window = plane, row - self.rows.start, word, *block.shape
        self.machine.spread(
            "storage.cu", "store_words", block.size, self.cells, self.layout.record, *window, block
        )

    def _over_grid(self, kernel: str, *arguments: Any) -> None:
        self.machine.spread("storage.cu", kernel, len(self.rows) * self.layout.runs, self.cells, *arguments)

    def _totals(self, kernel: str, *arguments: Any) -> list[int]:
        totals = self.xp.zeros(2, np.uint64)
        self._over_grid(kernel, *arguments, self.layout.record, totals)
        return self.to_host(totals).tolist()

    def _fill_soup(self, density: float, seed: int) -> None:
        soup = np.uint64(seed), np.uint64(density_threshold(density)), self.rule.soup_states
        self._over_grid("fill_soup", self.layout.record, *soup)

    def digest(self) -> int:
        return self._totals("digest")[0]

    def _count(self, earlier: Array | None) -> tuple[int, int]:
        population, changed = self._totals(
            "count", self.spare if earlier is None else earlier, int(earlier is not None)
        )
        return population, changed

    def _over_margins(self, kernel: str, items: int, *arguments: Any) -> None:
        planes = self.layout.planes + self.layout.region_planes
        self.machine.spread("margins.cu", kernel, items, self.cells, self.layout.record, planes, *arguments)

    def _wrap(self, plan: Wrap, background: int) -> None:
        items = max(len(self.rows), len(plan.rows) * self.layout.runs)
        self._over_margins(
            "wrap", items, plan.pieces, len(plan.pieces), plan.rows, len(plan.rows), background
        )

    def _gather(self, plan: Gather, background: int) -> None:
        self._over_margins(
            "gather", len(plan.words), plan.words, len(plan.words), plan.starts, plan.copies, background
        )

    def _spread_marks(self, maps: Maps, plan: Waking) -> None:
        links, offsets, spread = plan
        self.machine.spread("waking.cu", "cross_seams", len(links), maps.changed, links, len(links))
        self.machine.spread(
            "waking.cu",
            "spread_marks",
            maps.awake.size,
            maps.changed,
            maps.awake,
            spread,
            offsets,
            len(offsets),
        )


class EmulatedGrid(CudaGrid):
    backend = "cuda-emulated"

    @staticmethod
    def _device() -> Device:
        from gpulife.backends.cuda.emulator import emulator

        return emulator()
