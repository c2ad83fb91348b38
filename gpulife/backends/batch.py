"""Many small universes of one shape, stepped together: each may have its own Life-like rule.

A universe is stepped as columns of 32-bit words, and never shares a word with another, so any subset can be
stepped at full speed. While stepping, the kernels take a 64-bit fingerprint of every generation, which is
how cycles are found with no copy of the cells and no replay. Words are added to a fingerprint times the
KEYS, and after each round of those it is folded: low half times FOLD, plus high half. That divides it by 2^32
modulo a 64-bit prime, so every cell reaches all of its bits.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from gpulife.backends.words import Array, words_over
from gpulife.circuit.ir.stencil import Stencil
from gpulife.rules import Topology

FOLD = 0xD1B54B18  # FOLD * 2^32 - 1 is prime
KEYS = (0x9E3779B1, 0x85EBCA77, 0xC2B2AE3D, 0xA7D4EB2F)

# Bit n of a universe's mask is the stencil's parameter n. From this bit come the background at even
# generations, and that at odd ones.
BACKGROUND_BIT = 18


class Measures(NamedTuple):
    population: np.ndarray
    changed: np.ndarray
    digest: np.ndarray


class Batch(ABC):
    """`cells` is plain words, [universes, planes, rows, words].

    A ring keeps the last `remembered` fingerprints. Arguments are `xp` arrays. `chosen` numbers universes.
    """

    shortest_round: int  # generations that repay loading the universes and looking for cycles
    seeds: Array  # uint64, of each universe's draws: under chance, set them after `begin`

    def __init__(
        self,
        machine: Any,
        stencil: Stencil,
        soup_states: int,
        topology: Topology,
        capacity: int,
        remembered: int,
    ) -> None:
        self.machine, self.topology, self.capacity, self.remembered = machine, topology, capacity, remembered
        self.stencil, self.planes, self.soup_states = stencil, stencil.planes, soup_states
        self.xp, self.to_host = machine.xp, machine.to_host
        self.fingerprints = self.xp.empty(capacity * remembered, np.uint64)

    def begin(self, masks: Array) -> None:
        """Start afresh, with an empty universe for each uint32 mask."""
        self.stepped = 0  # generations, summed over the universes
        words = len(words_over(range(self.topology.width)))
        self.masks = masks
        self.cells = self.xp.zeros((len(masks), self.planes, self.topology.height, words), np.uint64)
        self.cycle_starts = self.xp.zeros(len(masks), np.int64)
        self.periods = self.xp.zeros(len(masks), np.int64)

    @classmethod
    def room(cls, machine: Any, stencil: Stencil, topology: Topology, remembered: int) -> int:
        """How many universes a batch should hold: 0 if the kernels do not take this grid."""
        if not (topology.is_plain_torus or topology.has_dead_edges):
            return 0
        # Twice the cells, for the copy that `measure` compares with.
        words = 2 * stencil.planes * topology.height * len(words_over(range(topology.width)))
        return min(
            cls._budget(machine, stencil, topology) // (8 * (words + remembered + 16)), cls._plenty(machine)
        )

    def advance(self, chosen: Array, generation: int, generations: int) -> None:
        """Step on from `generation`, fingerprinting each generation as it is left."""
        end = generation + generations
        while len(chosen) and generation < end:
            slot = generation % self.remembered
            count = min(end - generation, self.remembered - slot, max(1, self._longest_call(len(chosen))))
            self._advance(chosen, generation, count, slot)
            generation += count
            self.stepped += count * len(chosen)

    @abstractmethod
    def fill_soups(self, seeds: Array, thresholds: Array) -> None:
        """Give each universe its soup, as hashing.py defines them."""

    @abstractmethod
    def find_cycles(self, chosen: Array, generation: int, longest: int) -> None:
        """Set `periods` and `cycle_starts` where `generation` repeats one of the `longest` before it.

        The ring must reach back to the generation before the cycle's start.
        """

    @abstractmethod
    def measure(self, before: Array) -> Measures:
        """Of every universe. `before` is an earlier copy of `cells`."""

    @classmethod
    @abstractmethod
    def breadth(cls, machine: Any, stencil: Stencil, topology: Topology) -> tuple[int, int]:
        """The universes that fill the machine, and the cells that it steps in the time of a tiny grid."""

    @classmethod
    @abstractmethod
    def _budget(cls, machine: Any, stencil: Stencil, topology: Topology) -> int:
        """The bytes that a batch may take: 0 if the grid is too large for the kernels."""

    @classmethod
    @abstractmethod
    def _plenty(cls, machine: Any) -> int:
        """A number of universes past which a batch gains no speed."""

    @abstractmethod
    def _longest_call(self, universes: int) -> int:
        """The generations that so many universes take in a few hundredths of a second."""

    @abstractmethod
    def _advance(self, chosen: Array, generation: int, generations: int, slot: int) -> None: ...
