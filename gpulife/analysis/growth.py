"""Guns, puffers and rakes: patterns whose population rises by the same amount in every period."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpulife.analysis.counting import has_objects
from gpulife.analysis.objects import Points, same_points
from gpulife.analysis.snapshots import corner_of
from gpulife.analysis.survey import survey
from gpulife.backends.words import unpack
from gpulife.universe import Universe


class Growth(NamedTuple):
    kind: str
    period: int
    shift: tuple[int, int] | None  # of the engine, in a period


def population_period(populations: Sequence[int]) -> int | None:
    """The least period in which these, a generation apart, always gain the same; they must span three."""
    counts = np.array(populations)
    for period in range(1, len(counts) // 3 + 1):
        gains = counts[period:] - counts[:-period]
        if gains[0] > 0 and (gains == gains[0]).all():
            return period
    return None


def _engine_and_debris(universe: Universe) -> tuple[Points, int]:
    """The cells that are in no object, and the number of objects that stay put."""
    engine, debris = [np.empty((0, 2), np.int64)], 0
    left, top = corner_of(universe)
    for core, objects, rest, _ in survey(universe):
        debris += int(objects.each(lambda body: not body.moves).sum())
        if rest is not None:
            rows, words = np.nonzero(rest)
            which, bits = np.nonzero(unpack(np, rest[None, rows, words, None]))
            x, y = left + core.columns.start + 64 * words[which] + bits, top + core.rows.start + rows[which]
            engine.append(np.stack([x, y], axis=1))
    return np.concatenate(engine), debris


def growth_of(universe: Universe, period: int) -> Growth:
    """Step on a universe whose population has this period, to see what makes it grow.

    The engine is whatever is not an object. Its period may be less than the population's, if what it makes
    has periods of its own, or more, if it has a glide symmetry.
    """
    if has_objects(universe.grid.rule):
        start, (engine, debris) = universe.generation, _engine_and_debris(universe)
        for lapse in (divisor for divisor in range(1, 4 * period + 1) if 4 * period % divisor == 0):
            universe.step(start + lapse - universe.generation)
            later, more_debris = _engine_and_debris(universe)
            if len(later) == len(engine) > 0:
                dx, dy = (later.min(axis=0) - engine.min(axis=0)).tolist()
                if same_points(engine + np.array([dx, dy]), later):
                    kind = "puffer" if more_debris > debris else "rake" if dx or dy else "gun"
                    return Growth(kind, lapse, (dx, dy))
    return Growth("gun or puffer", period, None)
