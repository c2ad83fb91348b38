"""Rules that count over a wide neighbourhood: Larger than Life and HROT."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from gpulife.rules.base import Cells, Rule
from gpulife.rules.families.counts import Counts, contains, moved, opposite, spelled
from gpulife.rules.families.generations import aged, describe_fading, with_states
from gpulife.rules.families.nontotalistic import from_truth_table
from gpulife.rules.families.shapes import SHAPES, Weights
from gpulife.rules.families.twostate import NEIGHBOURS, background_of, truth_table_of
from gpulife.rules.messages import birth_and_survival

Lattice = Literal["square", "hexagonal", "triangular"]

_MAX_CORNERS = 48  # beyond this, a Fourier transform is faster than a summed-area table
_BAND_ROWS = 256


@dataclass(frozen=True, eq=False, repr=False)
class Wide(Rule):
    """A cell's count is the sum of `weights[reach + dy, reach + dx] * values[cells[y + dy, x + dx]]`.

    The count includes the centre, whatever the notation: the centre of every shape but G and W has weight 1.
    State 0 lives if its count is in `birth`, and state 1 if it is in `survival`; cells then change as
    `generations.aged` says. Weights, and so counts, may be negative.

    On a triangular grid, the weights are upside down where x + y is odd, counted from the top left cell.
    """

    weights: Weights  # [2 * reach + 1, 2 * reach + 1]
    birth: Counts
    survival: Counts
    states: int = 2
    shape: str = "M"  # a key of SHAPES, or @ for a mask, or W for weights
    lattice: Lattice = "square"
    state_weights: tuple[int, ...] | None = None  # only with shape W
    middle: int | None = None  # the M of a rule written as Larger than Life; None for HROT

    @property
    def reach(self) -> int:
        return len(self.weights) // 2

    @property
    def values(self) -> tuple[int, ...]:
        """What each state adds to a count."""
        return self.state_weights or tuple(int(state == 1) for state in range(self.states))

    @cached_property
    def largest_count(self) -> int:
        return int(self.weights.clip(0).sum()) * max(self.values)

    @cached_property
    def least_count(self) -> int:
        return int(self.weights.clip(None, 0).sum()) * max(self.values)

    @property
    def hexagonal(self) -> bool:
        return self.lattice == "hexagonal"

    @property
    def varies(self) -> bool:
        return self.lattice == "triangular"

    @property
    def mirror_symmetric(self) -> bool:
        mirrors = self.weights[::-1], self.weights[:, ::-1]
        return self.lattice != "triangular" and all(np.array_equal(self.weights, image) for image in mirrors)

    @cached_property
    def text(self) -> str:
        """As in Golly, a rule keeps the notation that it was written in, where that can express it."""
        if self.middle is None or (self.middle and self.background(1)):  # Golly miscounts B0 under M1
            return self.key
        birth, survival = self._written_counts(self.middle)
        if len(birth) != 1 or len(survival) != 1 or survival[0].start < self.middle:
            return self.key
        limits = f"S{survival[0][0]}..{survival[0][-1]},B{birth[0][0]}..{birth[0][-1]}"
        return f"{self._opening},M{self.middle},{limits},N{self._shape_text}"

    @cached_property
    def key(self) -> str:
        birth, survival = (",".join(spelled(counts, "-")) for counts in self._written_counts(0))
        return f"{self._opening},S{survival},B{birth}" + (
            "" if self.shape == "M" else f",N{self._shape_text}"
        )

    @property
    def needs_bounded_grid(self) -> bool:
        return self.states > 2 and contains(self.birth, int(self.weights.sum()) * self.values[0])

    def background(self, generation: int) -> int:
        if self.states > 2:
            return 0
        return background_of(*self._empty_and_full_live, generation)

    @cached_property
    def _empty_and_full_live(self) -> tuple[bool, bool]:
        empty, full = (int(self.weights.sum()) * value for value in self.values[:2])
        return contains(self.birth, empty), contains(self.survival, full)

    def anti(self) -> Self | None:
        # Golly reads no negative counts, which the anti-rule of negative weights would need.
        if self.states > 2 or self.weights.min() < 0:
            return None
        total = int(self.weights.sum()) * sum(self.values)
        birth, survival = opposite(self.survival, total), opposite(self.birth, total)
        return replace(self, birth=birth, survival=survival)

    def describe(self) -> str:
        shape = SHAPES[self.shape].name if self.shape in SHAPES else "neighbourhood"
        if self.shape in "GW":
            counted = f"A cell adds up the weights of the live cells in a {shape} of range {self._radius}."
        else:
            cells = np.count_nonzero(self.weights) - 1 + (self.middle or 0)
            itself = "itself included" if self.middle else "itself left out"
            counted = (
                f"A cell counts the live cells among {cells} in a {shape} of range {self._radius}, {itself}."
            )
        birth, survival = (spelled(counts, " to ") for counts in self._written_counts(self.middle or 0))
        words = [counted, birth_and_survival(birth, survival, "in all")]
        if self.states > 2:
            words.append(describe_fading(self.states))
        if self.state_weights:
            words.append(f"Each weight is multiplied by that of the cell's state: {self.state_weights}.")
        return " ".join(words)

    def next_cells(self, padded: Cells) -> Cells:
        rows = max(_BAND_ROWS, 4 * self.reach)  # even, so that triangles keep their parity
        tops = range(0, len(padded) - 2 * self.reach, rows)
        return np.concatenate([self._next_band(padded[top : top + rows + 2 * self.reach]) for top in tops])

    def _next_band(self, padded: Cells) -> Cells:
        values = np.array(self.values, np.uint8)[padded]
        count = _weighted_sums(values, self.weights)
        if self.lattice == "triangular":
            odd = np.indices(count.shape).sum(axis=0) % 2 == 1
            count = np.where(odd, _weighted_sums(values, self.weights[::-1]), count)
        cells = padded[self.reach : -self.reach, self.reach : -self.reach]
        lives = np.where(cells == 0, _within(self.birth, count), _within(self.survival, count))
        return aged(cells, lives, self.states)

    def _written_counts(self, middle: int) -> tuple[Counts, Counts]:
        """Birth and survival as they are written with this M, which means nothing to shape W."""
        uncounted = 0 if self.shape == "W" else 1 - middle
        limits = self.largest_count - uncounted, self.least_count
        return moved(self.birth, 0, *limits), moved(self.survival, -uncounted, *limits)

    @property
    def _radius(self) -> int:
        return self.reach // 2 if self.shape == "L" else self.reach

    @property
    def _opening(self) -> str:
        return f"R{self._radius},C{self.states if self.states > 2 else 0}"

    @property
    def _shape_text(self) -> str:
        if self.shape in SHAPES:
            return self.shape
        flat = self.weights.ravel()
        if self.shape == "@":
            digits = np.packbits(np.delete(flat, flat.size // 2)).tobytes().hex()
        elif abs(flat).max() < 8:
            digits = (abs(flat) | 8 * (flat < 0)).astype(np.uint8).tobytes().hex()[1::2]
        else:
            digits = (abs(flat) | 128 * (flat < 0)).astype(np.uint8).tobytes().hex()
        if self.state_weights:
            digits += "," + "".join(f"{weight:x}" for weight in self.state_weights)
        return self.shape + digits.upper() + {"square": "", "hexagonal": "H", "triangular": "L"}[self.lattice]


def simplest(rule: Wide) -> Rule:
    """The same rule in a family of range 1, whose kernels are faster, if it has a place in one."""
    if rule.reach > 1 or rule.state_weights or rule.lattice == "triangular":
        return rule
    table = truth_table_of(rule)
    used = {(x, y) for x, y in NEIGHBOURS["moore"] if rule.weights[1 + y, 1 + x]}
    if rule.hexagonal and used <= set(NEIGHBOURS["hexagonal"]):
        inner = from_truth_table(table, "hexagonal")
    else:
        inner = from_truth_table(table, "von_neumann" if used == set(NEIGHBOURS["von_neumann"]) else "moore")
    return with_states(inner, rule.states)


def _within(counts: Counts, count: NDArray[np.int64]) -> NDArray[np.bool_]:
    if len(counts) == 1:
        return (count >= counts[0].start) & (count < counts[0].stop)
    edges = [edge for span in counts for edge in (span.start, span.stop)]
    return np.searchsorted(edges, count, side="right") % 2 == 1


def _weighted_sums(values: Cells, weights: Weights) -> NDArray[np.int64]:
    """The sum of weights * values at every place where the weights lie wholly on the values."""
    height, width = (side - len(weights) + 1 for side in values.shape)
    corners = np.diff(np.diff(np.pad(weights, 1), axis=0), axis=1)
    if np.count_nonzero(corners) <= _MAX_CORNERS:
        areas = np.pad(values, (1, 0)).cumsum(axis=1, dtype=np.int64).cumsum(axis=0)
        return sum(
            (corners[y, x] * areas[y : y + height, x : x + width] for y, x in np.argwhere(corners)),
            np.zeros((height, width), np.int64),
        )
    # Counts stay below 2^31, so doubles leave the rounding error far below a half.
    size = [-(-side // 64) * 64 for side in values.shape]
    spectrum = np.fft.rfft2(values, size) * np.fft.rfft2(weights, size).conj()
    return np.rint(np.fft.irfft2(spectrum, size)[:height, :width]).astype(np.int64)
