"""Outer-totalistic rules of two states and range 1."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gpulife.rules.base import Cells, Rule

Neighbourhood = Literal["moore", "von_neumann", "hexagonal"]

_MOORE = tuple((dx, dy) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dx or dy)
NEIGHBOURS: dict[Neighbourhood, tuple[tuple[int, int], ...]] = {
    "moore": _MOORE,
    "von_neumann": tuple((dx, dy) for dx, dy in _MOORE if not (dx and dy)),
    "hexagonal": tuple((dx, dy) for dx, dy in _MOORE if dx != -dy),
}
_LETTERS = {"moore": "", "von_neumann": "V", "hexagonal": "H"}


@dataclass(frozen=True, eq=False)
class LifeLike(Rule):
    birth: frozenset[int]
    survival: frozenset[int]
    neighbourhood: Neighbourhood = "moore"

    @property
    def text(self) -> str:
        birth, survival = ("".join(map(str, sorted(counts))) for counts in (self.birth, self.survival))
        return f"B{birth}/S{survival}{_LETTERS[self.neighbourhood]}"

    @property
    def mirror_symmetric(self) -> bool:
        return self.neighbourhood != "hexagonal"

    def background(self, generation: int) -> int:
        if 0 not in self.birth:
            return 0
        return 1 if len(NEIGHBOURS[self.neighbourhood]) in self.survival else generation % 2

    def next_cells(self, padded: Cells) -> Cells:
        height, width = padded.shape[0] - 2, padded.shape[1] - 2
        index = 9 * padded[1:-1, 1:-1]
        for dx, dy in NEIGHBOURS[self.neighbourhood]:
            index += padded[1 + dy : 1 + dy + height, 1 + dx : 1 + dx + width]
        outcomes = [count in counts for counts in (self.birth, self.survival) for count in range(9)]
        return np.array(outcomes, np.uint8)[index]
