"""A backend's batch kernels with a circuit, and whether a batch beats one grid after another."""

from typing import Any, NamedTuple

import numpy as np

from gpulife.backends.base import Backend
from gpulife.backends.batch import BACKGROUND_BIT, Batch
from gpulife.circuit.ir.stencil import Stencil
from gpulife.circuit.synthesis import synthesize
from gpulife.rules import Rule, Topology

# Measured on a CPU. A batch's cell takes this many times as long as a large grid's, as it is fingerprinted.
_SLOWDOWN = 1.5
# What a grid costs to fill, and a rule to compile, in generations of a tiny grid.
_GRID_GENERATIONS, _RULE_GENERATIONS = 100, 50_000
_FEWEST_VARYING = 4  # universes; fewer would gain nothing from the wait for a compiler


class Engine(NamedTuple):
    kind: type[Batch]
    machine: Any
    stencil: Stencil
    soup_states: int
    masks: np.ndarray  # of each of the rules that it runs
    varying: Rule | None = None  # if it is for one of those; `stencil` is then that of the first turn

    def batch(self, topology: Topology, wanted: int, remembered: int) -> Batch | None:
        """With room for at most `wanted` universes, or None if the kernels do not take the grid."""
        stencils = _stencils(self.machine, self.varying) if self.varying else [self.stencil]
        room = min(self.kind.room(self.machine, each, topology, remembered) for each in stencils)
        if not (capacity := min(wanted, room // 2 if self.varying else room)):  # for the working copy
            return None
        if self.varying:
            kind: Any = self.kind
            return kind(self.machine, self.varying, stencils, topology, capacity, remembered)
        return self.kind(self.machine, self.stencil, self.soup_states, topology, capacity, remembered)

    def is_quicker(self, topology: Topology, universes: int, generations: int) -> bool:
        """Than a grid for each universe. Times are in cell updates of a large grid."""
        cells = topology.width * topology.height
        abreast, overhead = self.kind.breadth(self.machine, self.stencil, topology)
        starting = universes * _GRID_GENERATIONS + (len(self.masks) - 1) * _RULE_GENERATIONS
        alone = universes * generations * (cells + overhead) + starting * overhead
        return _SLOWDOWN * max(universes, abreast) * generations * cells < alone


def background_mask(rule: Rule) -> int:
    """The mask of a universe that runs by its rule's own circuit."""
    return rule.background(0) + 2 * rule.background(1) << BACKGROUND_BIT


def _stencils(machine: Any, rule: Rule) -> list[Stencil]:
    """That of each turn, or none if any has none."""
    found = [stencil for turn in rule.turns if (stencil := synthesize(turn, machine.gates))]
    return found if len(found) == len(rule.turns) else []


def engine_for(backend: Backend, rule: Rule, universes: int = 0) -> Engine | None:
    """None if batches cannot run the rule, or if it varies and there are too few `universes`."""
    if rule.dimensions != 2 or rule.reach > 1 or (rule.varies and universes < _FEWEST_VARYING):
        return None
    if not (kind := backend.batch_class(rule.varies)) or not (stencils := _stencils(backend.machine, rule)):
        return None
    masks = np.array([background_mask(rule)], np.uint32)
    return Engine(kind, backend.machine, stencils[0], rule.soup_states, masks, rule if rule.varies else None)
