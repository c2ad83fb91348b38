"""Two-state rules that keep a trail of where cells have lived, such as LifeHistory."""

from dataclasses import dataclass

import numpy as np

from gpulife.rules.base import Cells, Colour, Rule, shifted
from gpulife.rules.messages import UnsupportedRule
from gpulife.rules.nontotalistic import map_text
from gpulife.rules.twostate import CENTRE, NEIGHBOURS, TwoState

WALL = 6
# The next state of each state, if the cell is to be dead and if it is to be alive.
IF_DEAD = (0, 2, 2, 4, 4, 4, WALL)
IF_ALIVE = (1, 1, 1, 3, 3, 5, WALL)


@dataclass(frozen=True, eq=False, repr=False)
class History(Rule):
    """`inner` has no B0, and sees odd states as alive. A live cell with a wall for a neighbour dies."""

    inner: TwoState

    @property
    def text(self) -> str:
        inner = self.inner.text if self.inner.sides else map_text(self.inner, alone=False)
        return f"{'Life' if inner == 'B3/S23' else inner}History"

    @property
    def states(self) -> int:
        return len(IF_DEAD)

    @property
    def mirror_symmetric(self) -> bool:
        return self.inner.mirror_symmetric and not self.hexagonal

    @property
    def hexagonal(self) -> bool:
        return self.inner.hexagonal

    @property
    def colours(self) -> tuple[Colour, ...]:
        black, green, blue, white = (0, 0, 0), (0, 255, 0), (0, 0, 128), (216, 255, 216)
        red, yellow, grey = (255, 0, 0), (255, 255, 0), (96, 96, 96)
        return black, green, blue, white, red, yellow, grey

    def describe(self) -> str:
        return (
            f"{self.inner.describe()} Odd states are alive. State 2 has been alive, 3 and 4 are a marked "
            "cell alive and dead, 5 has been alive from the start, and 6 is a wall that kills its neighbours."
        )

    def next_cells(self, padded: Cells) -> Cells:
        cells = shifted(padded, *CENTRE)
        lives = self.inner.next_cells(padded & np.uint8(1))
        for offset in NEIGHBOURS[self.inner.neighbourhood]:
            lives[(shifted(padded, *offset) == WALL) & (cells & 1 == 1)] = 0
        return np.array([IF_DEAD, IF_ALIVE], np.uint8)[lives, cells]


def with_history(inner: TwoState) -> History:
    """Under B0, as in Golly, the trail is that of the holes in a live background: the anti-rule's."""
    if inner.background(0) != inner.background(1):
        raise UnsupportedRule("gpulife does not support History where empty space flashes (B0 without S8)")
    return History(inner.anti() if inner.background(0) else inner)
