"""A batch under a rule that varies, which takes a generation at a time as packed/varying.py does.

Each of the rule's turns has an ordinary batch to step it. Those share one working copy of the chosen
universes, in which the selector planes follow the cells. A generation's fingerprint leaves the selectors out.
"""

from abc import abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from gpulife.backends.batch import Batch
from gpulife.backends.hashing import ALL
from gpulife.backends.packed.layout import Layout
from gpulife.backends.packed.varying import Draw, draws_of
from gpulife.backends.words import Array, pack
from gpulife.circuit.ir.stencil import Stencil
from gpulife.rules import Rule, Topology
from gpulife.rules.families.selection import ByPosition


class VaryingBatch(Batch):
    turn_class: ClassVar[type[Batch]]

    def __init__(
        self,
        machine: Any,
        rule: Rule,
        stencils: Iterable[Stencil],
        topology: Topology,
        capacity: int,
        remembered: int,
    ) -> None:
        self.turns = [self.turn_class(machine, each, 1, topology, capacity, 1) for each in stencils]
        super().__init__(machine, self.turns[0].stencil, rule.soup_states, topology, capacity, remembered)
        self.rule, self.planes = rule, rule.planes
        self.before, self.after = draws_of(rule)
        # Cells repeat only if the turn does too. Under chance nothing does, and fingerprints date freezing.
        self.phases = 1 if rule.is_random else len(self.turns)

    def record_of(self, draw: Draw) -> np.ndarray:
        selectors, (height, width) = self.stencil.planes - self.planes, self.topology.shape
        return draw.record(Layout(self.planes, selectors, width, height, None, 0, 0, 1, False), range(height))

    @cached_property
    def _regions(self) -> Array | None:
        turn = self.rule.turn(0)
        if not isinstance(turn, ByPosition):
            return None
        return self.xp.asarray(pack(np, turn.regions(*map(range, self.topology.shape)), turn.region_planes))

    def _working_copy(self, chosen: Array) -> Array:
        first, *others = self.turns
        first.begin(self.masks[chosen])
        first.cells[:, : self.planes] = self.cells[chosen]
        if self._regions is not None:
            first.cells[:, self.planes :] = self._regions
        for other in others:
            other.cells, other.masks, other.stepped = first.cells, first.masks, 0
        return first.cells

    def _advance(self, chosen: Array, generation: int, generations: int, slot: int) -> None:
        cells = self._working_copy(chosen)
        seeds = self.seeds[chosen] if self.rule.is_random else self.xp.zeros(len(chosen), np.uint64)
        self._take_turns(
            cells, cells.copy(), seeds, chosen, range(generation, generation + generations), slot
        )
        self.cells[chosen] = cells[:, : self.planes]

    def stay_under(self, chosen: Array, members: Iterable[int]) -> np.ndarray:
        """Whether each universe is left as it is by every turn, with each of these members of any choice."""
        stay, everyone = np.ones(len(chosen), bool), self.xp.arange(len(chosen), dtype=np.int64)
        cells = self._working_copy(chosen)
        for member in members:
            for place in range(self.stencil.planes - self.planes if self.before else 0):
                cells[:, self.planes + place] = ALL * np.uint64(member >> place & 1) & self._inside
            before = cells.copy()
            for turn in self.turns:
                turn.advance(everyone, 0, 1)
                stay &= turn.measure(before).changed == 0
        return stay

    @cached_property
    def _inside(self) -> Array:
        return self.xp.asarray(pack(np, np.ones((1, self.topology.width), np.uint8), 1)[0])

    @abstractmethod
    def _take_turns(
        self, cells: Array, earlier: Array, seeds: Array, chosen: Array, generations: range, slot: int
    ) -> None:
        """Step the working copy. `earlier` is as large, for the cells of the generation before."""
