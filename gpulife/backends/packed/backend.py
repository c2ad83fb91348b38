"""A backend whose grids are packed."""

from abc import abstractmethod
from functools import partial
from typing import ClassVar

from gpulife.backends import self_check
from gpulife.backends.base import Backend
from gpulife.backends.batch import Batch
from gpulife.backends.packed.grid import PackedGrid
from gpulife.backends.pairs import PairCounter
from gpulife.backends.words import Array
from gpulife.parallel.ranks import ALONE, Ranks
from gpulife.rules import Rule, Topology


class PackedBackend(Backend):
    grid_class: ClassVar[type[PackedGrid]]

    def describe(self) -> str:
        return self.machine.describe()

    def grid(
        self, rule: Rule, topology: Topology, band: range | None = None, ranks: Ranks = ALONE
    ) -> PackedGrid:
        grid = self.grid_class(self, rule, topology, band, ranks)
        grid.check_kernels()
        return grid

    def unchecked_grid(self, rule: Rule, topology: Topology) -> PackedGrid:
        grid = self.grid_class(self, rule, topology)
        grid.is_trial = True
        return grid

    def batch_class(self, varying: bool = False) -> type[Batch] | None:
        found = self._batch_class(varying)
        trial = partial(self_check.try_varying_batches if varying else self_check.try_batches, self, found)
        return found if self.trusts("batches" + " under rules that vary" * varying, trial) else None

    def pair_counter(self) -> PairCounter:
        self.require("observables", partial(self_check.try_pairs, self))
        return self.count_pairs

    @abstractmethod
    def count_pairs(self, block: Array, pairs: Array, masks: Array, rows: int, band: int) -> Array: ...

    @abstractmethod
    def _batch_class(self, varying: bool) -> type[Batch]: ...
