"""Skipping settled tiles, exactly.

A tracked pass steps k generations from one buffer to the other, and marks the tiles that it changed. If
nothing within k cells of a tile was marked, the next pass would give the tile what it held k generations
ago, which is what the buffer to be written still holds. So the tile is not touched. For circuits k is a
multiple of 6, so still lifes, blinkers and pulsars all sleep. For row programs it is 1, and reaches as far
as the rule does.

A tile is one run by 8 rows. A map is uint64 [1 + bands + 1, pitch]: bit b of entry [1 + n, run + 1] is
tile b of band n, and the first and last rows stay 0. Seams need no care here. After the margins are
filled, they are compared with the other buffer's, and a difference marks the nearest tile.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpulife.backends.hashing import ALL, ONE
from gpulife.backends.stepper import Changes, Stepper
from gpulife.backends.words import Array

TILE_ROWS = 8
BAND_ROWS = 64 * TILE_ROWS

_WORTH_TRACKING = 0.75  # of the grid awake, at most
_REST = 1440  # generations between looks at a grid that was too busy
_REVIEW = 256  # passes between looks at one that was not
_SAMPLED_BANDS = 16
_FURTHEST_SPREAD = 64  # cells: the narrowest run


class Tracker:
    """Decides which passes are tracked, and keeps their maps."""

    def __init__(self, stepper: Stepper, xp: Any) -> None:
        self._stepper, self._xp = stepper, xp
        self._changes: Changes | None = None
        self._passes_to_review = 1
        self._resting = 0
        # Generations stepped untracked since the map was made. None if it says nothing about these cells.
        self.age: int | None = None

    def rest(self) -> None:
        """Expect nothing to have settled for a while."""
        self._resting, self._passes_to_review = _REST, 1

    def wants(self, generations: int) -> bool:
        """Whether to track the next pass, with so many generations to go."""
        return self._resting <= 0 and 0 < self._stepper.tracked_depth <= generations

    def will_want(self, generations: int) -> bool:
        return (
            self._stepper.tracked_depth > 0
            and max(self._resting, 0) + self._stepper.tracked_depth <= generations
        )

    def begin(self, cells: Array, spare: Array) -> Changes:
        if self._changes is None:
            layout = self._stepper.layout
            shape = (-(-layout.height // BAND_ROWS) + 2, layout.pitch)
            self._changes = Changes(*(self._xp.zeros(shape, np.uint64) for _ in range(2)))
        after, before = self._changes
        age, self.age = self.age, None
        if age is None or age * self._stepper.rule.reach > _FURTHEST_SPREAD:
            before[1:-1] = ALL
        elif age:
            # Away from the marks, tiles still repeat. Only the copy that lets them be skipped was lost.
            self._spread(before, age * self._stepper.rule.reach)
            spare[...] = cells
        after.fill(0)
        self._changes = Changes(before, after)
        return self._changes

    def _spread(self, marks: Array, distance: int) -> None:
        """Mark what the marked tiles, and anything beyond the edges, can have reached."""
        layout, bands, far = self._stepper.layout, marks[1:-1], np.uint64(63)
        bands[:, 0] = bands[:, layout.runs] = ALL
        bands[0] |= ONE
        bands[-1] |= ONE << np.uint64((layout.height - 1) % BAND_ROWS // TILE_ROWS)
        for _ in range(-(-distance // TILE_ROWS)):
            bands |= bands << ONE | bands >> ONE | marks[:-2] >> far | marks[2:] << far
        bands[:, 1:-1] |= bands[:, :-2] | bands[:, 2:]

    def finish(self, changes: Changes, to_host: Callable[[Array], np.ndarray]) -> None:
        self.age = 0
        self._passes_to_review -= 1
        if self._passes_to_review <= 0:
            self._passes_to_review = _REVIEW
            bands = changes.after[1:-1]
            if self._awake_share(to_host(bands[:: -(-len(bands) // _SAMPLED_BANDS)])) > _WORTH_TRACKING:
                self.rest()

    def untracked(self, generations: int) -> None:
        self.age = None if self.age is None else self.age + generations
        self._resting -= generations

    def forget(self) -> None:
        """For whoever writes to either buffer."""
        self.age = None

    def _awake_share(self, bands: np.ndarray) -> float:
        layout = self._stepper.layout
        strips = np.arange(0, layout.runs, self._stepper.tracked_runs)
        awake = np.bitwise_or.reduceat(bands[:, 1 : 1 + layout.runs], strips, axis=1)
        # A pass steps the rows that a change can reach, and as many again to lead into them.
        for _ in range(-(-2 * self._stepper.tracked_depth * self._stepper.rule.reach // TILE_ROWS)):
            awake = awake | awake << ONE | awake >> ONE
        return float(np.bitwise_count(awake).mean()) * TILE_ROWS / min(BAND_ROWS, layout.height)
