"""Skipping settled tiles, exactly: which passes do, and what is known between them.

A tracked pass marks the tiles that differ from what they were a period ago. If nothing that can reach a
tile was marked, the next pass would give it what it held a period before, which is what the buffer to be
written still holds. So the tile is not touched.

A pass of even depth compares what it writes with its source, so the period is the depth. A pass of odd depth
compares with what it overwrites, so the period is twice the depth, and blinkers sleep even at a generation a
pass. Long calls take a depth whose period is a multiple of 6 if the kernel can, so that pulsars sleep too.

This file only decides. `PackedGrid` carries the decisions out.
"""

from typing import NamedTuple

_REST = 120  # passes between looks at a grid that was too busy
_REST_UPDATES = 2**29  # of cells, besides, to repay a look's fixed cost
_LONGEST_REST = 1440  # generations
_REVIEW = 256  # passes between looks at a grid that was not too busy
_PATIENCE = 4  # passes of one depth with no edit, before more are expected


class Knowledge(NamedTuple):
    """What the passes so far have shown."""

    resting: int = 0  # generations to step densely before tracking is tried again
    generation: int = -1  # of the cells that the rest is true of
    depth: int = 0  # of the last pass, whose source the spare buffer still holds
    repeats: int = 0  # how many passes in a row had that depth
    period: int = 0  # that the marks are about; 0 if they say nothing
    age: int = 0  # generations stepped since they were made
    passes_to_review: int = 0

    def after_write(self) -> "Knowledge":
        return Knowledge(self.resting)


def at_rest(tracked_depth: int, cells: int, excess: float = 1) -> Knowledge:
    """For a grid that is too busy to track. One that is only just so, with an `excess` near 0, rests less."""
    longest = min(_LONGEST_REST, _REST * tracked_depth + _REST_UPDATES // cells)
    return Knowledge(int(longest * max(1 / 3, excess**2)))


class Action(NamedTuple):
    after: Knowledge  # what is known once the pass has finished
    tracked: bool = False
    # How many times to spread the marks by the pass's depth, to find the awake tiles. 0 wakes them all.
    spreads: int = 0
    # Skipped tiles keep what the spare buffer holds. If that is another phase of them, it must be refreshed.
    refresh_spare: bool = False
    review: bool = False  # whether to look afterwards if so much is awake that the grid should rest


def decide(known: Knowledge, generation: int, depth: int, tracked_depth: int) -> Action:
    """How to take a pass of this depth from this generation."""
    if known.resting > 0:
        return Action(Knowledge(max(0, known.resting - depth)))
    if known.generation != generation:
        known = Knowledge()
    repeats = known.repeats if known.depth == depth else 0
    after = known._replace(generation=generation + depth, depth=depth, repeats=repeats + 1)
    is_expected = depth == tracked_depth and depth % 2 == 0
    if not is_expected and repeats < _PATIENCE:
        return Action(after._replace(age=known.age + depth))

    period = depth * (1 + depth % 2)
    has_marks = known.period > 0 and period % known.period == 0 and known.age <= 2 * depth
    review = not has_marks or not known.passes_to_review
    after = after._replace(
        period=period, age=0, passes_to_review=_REVIEW if review else known.passes_to_review - 1
    )
    if not has_marks:
        return Action(after, tracked=True, review=True)
    refresh_spare = depth % 2 == 0 and known.depth % known.period != 0
    return Action(after, True, 1 + -(-known.age // depth), refresh_spare, review)
