"""Margolus rules, which replace 2 x 2 blocks of cells by a table. The blocks move each generation."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from gpulife.errors import RuleError
from gpulife.rules.base import Cells, Rule
from gpulife.rules.families.nontotalistic import from_truth_table
from gpulife.rules.families.selection import ByPosition
from gpulife.rules.families.twostate import BITS
from gpulife.rules.messages import UnsupportedRule

# LifeViewer's M0,8,4,... and MCell's MS,D0;8;4;..., in lower case.
NOTATION = re.compile("(?:m|ms,d)([0-9]+(?:[,;][0-9]+)+);?")

_CORNERS = (0, 0), (1, 0), (0, 1), (1, 1)  # of a block, by their bits in its number


class _ByParity(ByPosition):
    """A cell's region is x % 2 + 2 * (y % 2)."""

    def region_rows(self, rows: range, columns: range) -> tuple[Cells, np.ndarray]:
        even_row = (np.arange(columns.start, columns.stop) % 2).astype(np.uint8)
        return np.stack([even_row, even_row + 2]), np.arange(rows.start, rows.stop) % 2


@lru_cache  # Naming such a rule takes longer than making a small grid.
def _rule_of(table: tuple[int, ...], corner: int) -> Rule:
    """The rule of range 1 that a cell in this corner of its block follows."""
    x, y = _CORNERS[corner]
    block = sum(BITS[across - x, down - y] << bit for bit, (across, down) in enumerate(_CORNERS))
    return from_truth_table(np.array(table)[block] >> corner & 1 == 1)


@dataclass(frozen=True, eq=False, repr=False)
class Margolus(Rule):
    """A block whose number is n becomes `table[n]`. At even generations, blocks start at even x and y."""

    table: tuple[int, ...]

    def __post_init__(self) -> None:
        if (grid := self.topology) and not grid.has_dead_edges:
            if not grid.is_plain_torus:
                raise UnsupportedRule("gpulife supports Margolus rules only on a plain torus or a plane")
            if grid.width % 2 or grid.height % 2:
                raise RuleError(f"a Margolus rule needs a torus with even sides, not {grid.size_text}")

    @property
    def text(self) -> str:
        return f"M{','.join(map(str, self.table))}"

    @property
    def varies(self) -> bool:
        return True

    @property
    def needs_bounded_grid(self) -> bool:
        return self.table[0] != 0 and not self.background(1)

    def background(self, generation: int) -> int:
        return generation % 2 if (self.table[0], self.table[15]) == (15, 0) else 0

    @cached_property
    def turns(self) -> tuple[Rule, ...]:
        by_corner = tuple(_rule_of(self.table, corner) for corner in range(4))
        return _ByParity(by_corner), _ByParity(by_corner[::-1])

    def next_cells(self, padded: Cells) -> Cells:
        """From an even generation."""
        return self.turns[0].next_cells(padded)

    def describe(self) -> str:
        reversible = " No two blocks become the same, so it is reversible." * (len(set(self.table)) == 16)
        return (
            "The grid is cut into 2 x 2 blocks, which move one cell diagonally each generation. A block's "
            "live cells add up to a number: 1 and 2 in its upper row, and 4 and 8 below. The rule lists what "
            f"each of 0 to 15 becomes.{reversible}"
        )


def parse_margolus(numbers: str) -> Margolus:
    entries = re.split("[,;]", numbers)
    if len(entries) != 16:
        raise RuleError(f"a Margolus rule has 16 numbers, not {len(entries)}")
    if any(len(entry) > 9 or int(entry) > 15 for entry in entries):
        raise RuleError("a Margolus rule's numbers are from 0 to 15")
    return Margolus(tuple(map(int, entries)))
