"""What every rule family provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gpulife.errors import RuleError
from gpulife.rules.topology import Topology

Cells = NDArray[np.uint8]
Colour = tuple[int, int, int]
Offset = tuple[int, int]  # x to the right, y down

# Given the number of a stream and a probability, the cells that this generation's draw picks.
Chance = Callable[[int, Fraction], NDArray[np.bool_]]

MAX_STATES = 256


def shifted(padded: NDArray[Any], *offset: int, reach: int = 1) -> NDArray[Any]:
    """Each cell's neighbour at (x, y) or (x, y, z), from an array with `reach` more cells on every side."""
    steps = zip(reversed(offset), padded.shape, strict=True)
    return padded[tuple(slice(reach + step, side - reach + step) for step, side in steps)]


def check_states(states: object) -> None:
    if not isinstance(states, int | np.integer) or not 2 <= states <= MAX_STATES:
        raise RuleError(f"the number of states must be from 2 to {MAX_STATES}, not {states!r}")


def reach_of(offsets: Iterable[Offset]) -> int:
    return max([1, *(abs(step) for offset in offsets for step in offset)])


@dataclass(frozen=True, eq=False, repr=False)
class Rule(ABC):
    """An immutable rule. `str(rule)` is its canonical text, with the grid suffix if it has one."""

    topology: Topology | None = field(default=None, kw_only=True)

    @property
    @abstractmethod
    def text(self) -> str:
        """The canonical text, with no grid suffix."""

    @abstractmethod
    def next_cells(self, padded: Cells) -> Cells:
        """The reference step. `padded` has `reach` more cells than the result on every side."""

    def next_cells_at(self, padded: Cells, generation: int, chance: Chance) -> Cells:
        """The reference step of any rule, from this generation. `padded` surrounds the whole grid."""
        return self.turn(generation).next_cells(padded)

    @abstractmethod
    def describe(self) -> str:
        """The rule in words."""

    def anti(self) -> "Rule | None":
        """The rule with live and dead swapped, or None if there is none, as with more than two states."""
        return None

    @property
    def key(self) -> str:
        """Equal only for rules that step alike, whatever their grids. Compiled kernels are stored by it."""
        return self.text

    @property
    def states(self) -> int:
        return 2

    @property
    def planes(self) -> int:
        """Bits a cell."""
        return (self.states - 1).bit_length()

    @property
    def reach(self) -> int:
        """The furthest that a cell looks along any axis."""
        return 1

    @property
    def dimensions(self) -> int:
        return 2

    @property
    def soup_states(self) -> int:
        """A soup's live cells are drawn evenly from the states 1 to this."""
        return 1

    @property
    def mirror_symmetric(self) -> bool:
        """True only if the rule is the same when mirrored left to right, and top to bottom."""
        return False

    @property
    def hexagonal(self) -> bool:
        """Whether the cells stand for hexagons, each row half a cell left of the one above."""
        return False

    @property
    def colours(self) -> tuple[Colour, ...] | None:
        """Red, green and blue from 0 to 255 for every state, if the rule has colours of its own."""
        return None

    @property
    def rule_file(self) -> str | None:
        """What follows an RLE's `!`. With it as `embedded`, `parse_rule` restores a rule from its text."""
        return None

    @property
    def needs_bounded_grid(self) -> bool:
        """True if empty space does not follow `background`, or the rule is tied to places in a grid."""
        return False

    @property
    def varies(self) -> bool:
        """True if a cell's next state depends on the generation, its position or chance, too."""
        return False

    @property
    def is_random(self) -> bool:
        return False

    @property
    def probabilities(self) -> dict[str, float]:
        """Those in its text, by name."""
        return {}

    @property
    def turns(self) -> "tuple[Rule, ...]":
        """What kernels compile: one rule, or those that step from even and from odd generations."""
        return (self,)

    def turn(self, generation: int) -> "Rule":
        return self.turns[generation % len(self.turns)]

    @property
    def varies_in_time(self) -> bool:
        """True if equal cells may have different futures at different generations."""
        return self.is_random or len(self.turns) > 1

    @property
    def region_planes(self) -> int:
        """Bits that hold the number of a cell's region: 0 except in a mixed world."""
        return 0

    def regions(self, rows: range, columns: range) -> Cells:
        """The region of each cell in a window, [rows, columns]."""
        return np.zeros((len(rows), len(columns)), np.uint8)

    def background(self, generation: int) -> int:
        """The state of empty space: 0 except under B0 rules. It has period 1 or 2."""
        return 0

    def on(self, topology: Topology | None) -> Self:
        """The same rule with another grid suffix."""
        return self if topology is self.topology else replace(self, topology=topology)

    def __str__(self) -> str:
        return f"{self.text}{self.topology or ''}"

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}>"

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Rule):
            return (self.key, self.topology) == (other.key, other.topology)
        return str(self) == other

    def __hash__(self) -> int:
        return hash(f"{self.key}{self.topology or ''}")


@dataclass(frozen=True, eq=False, repr=False)
class Wrapper(Rule):
    """A rule that builds on another, and looks at the same neighbours."""

    inner: Rule

    @property
    def reach(self) -> int:
        return self.inner.reach

    @property
    def mirror_symmetric(self) -> bool:
        return self.inner.mirror_symmetric

    @property
    def hexagonal(self) -> bool:
        return self.inner.hexagonal

    @property
    def varies(self) -> bool:
        return self.inner.varies
