"""Outer-totalistic rules of two states in three dimensions, as Golly's 3D.lua writes them."""

import itertools
import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpulife.errors import RuleError
from gpulife.rules.base import Cells, Rule, shifted
from gpulife.rules.counts import from_numbers, opposite_set, parse_counts, spelled
from gpulife.rules.messages import birth_and_survival

_CUBE = [(x, y, z) for z, y, x in itertools.product((-1, 0, 1), repeat=3) if x or y or z]
_FACES, _EDGES, _CORNERS = ([cell for cell in _CUBE if sum(map(abs, cell)) == axes] for axes in (1, 2, 3))
_NEIGHBOURHOODS = {
    "": ("all around it", _CUBE),
    "F": ("at its faces", _FACES),
    "E": ("at its edges", _EDGES),
    "C": ("at its corners", _CORNERS),
    "H": ("that touch it among packed spheres", _FACES + [cell for cell in _EDGES if sum(cell) == 0]),
}


@dataclass(frozen=True, eq=False, repr=False)
class Life3D(Rule):
    """Cells are [z, y, x], on a plain torus."""

    birth: frozenset[int]
    survival: frozenset[int]
    neighbourhood: str = ""  # the final letter: F, C, E or H, or none for all 26 cells

    @property
    def offsets(self) -> tuple[tuple[int, int, int], ...]:
        """The neighbours, as (x, y, z)."""
        return tuple(_NEIGHBOURHOODS[self.neighbourhood][1])

    @property
    def text(self) -> str:
        return f"3D{_spell(self.survival)}/{_spell(self.birth)}{self.neighbourhood}"

    @property
    def dimensions(self) -> int:
        return 3

    @property
    def needs_bounded_grid(self) -> bool:
        return True

    @property
    def mirror_symmetric(self) -> bool:
        return self.neighbourhood != "H"

    def anti(self) -> Self:
        total = len(self.offsets)
        birth, survival = opposite_set(self.survival, total), opposite_set(self.birth, total)
        return replace(self, birth=birth, survival=survival)

    def describe(self) -> str:
        birth, survival = (spelled(from_numbers(counts), " to ") for counts in (self.birth, self.survival))
        place, offsets = _NEIGHBOURHOODS[self.neighbourhood]
        return (
            f"In three dimensions, a cell's neighbours are the {len(offsets)} cells {place}. "
            + birth_and_survival(birth, survival, "live neighbours")
        )

    def next_cells(self, padded: Cells) -> Cells:
        index = 27 * shifted(padded, 0, 0, 0)
        for offset in self.offsets:
            index += shifted(padded, *offset)
        outcomes = [count in counts for counts in (self.birth, self.survival) for count in range(27)]
        return np.array(outcomes, np.uint8)[index]


def _spell(counts: frozenset[int]) -> str:
    spans = from_numbers(counts)
    return ",".join(",".join(map(str, span)) if len(span) < 3 else f"{span[0]}..{span[-1]}" for span in spans)


def parse_3d(text: str) -> Life3D:
    found = re.fullmatch(r"3D(?P<first>[^/]*)/(?P<second>[^/]*?)(?P<letter>[FCEH]?)", text.upper())
    if not found:
        raise RuleError("a 3D rule is survival counts, a slash and birth counts, as in 3D5..7/6")
    survival, birth, letter = found.groups()
    if survival.startswith("B") and birth.startswith("S"):
        survival, birth = birth, survival
    largest = len(_NEIGHBOURHOODS[letter][1])
    return Life3D(
        frozenset(itertools.chain(*parse_counts(birth.removeprefix("B"), "birth", largest))),
        frozenset(itertools.chain(*parse_counts(survival.removeprefix("S"), "survival", largest))),
        letter,
    )
