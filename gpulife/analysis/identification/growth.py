"""Guns, puffers and rakes: patterns whose population rises by the same amount in every period."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpulife.analysis.factors import divisors, prime_factors
from gpulife.analysis.live_cells import live_cells
from gpulife.analysis.object_census.counting import has_objects
from gpulife.analysis.object_census.objects import Points, same_points
from gpulife.analysis.object_census.survey import survey
from gpulife.backends.words import unpack
from gpulife.universe import Universe

UNCLEAR = "gun or puffer"


class Growth(NamedTuple):
    kind: str
    period: int
    shift: tuple[int, int] | None  # of the engine, in a period


def population_period(populations: Sequence[int], longest: int) -> int | None:
    """The least period, up to `longest`, in which these evenly spaced samples always gain the same."""
    counts = np.array(populations)
    for period in (1 + np.flatnonzero(counts[1 : longest + 1] > counts[0])).tolist():
        gain = counts[period] - counts[0]
        if counts[-1] - counts[-1 - period] == gain and (counts[period:] - counts[:-period] == gain).all():
            return period
    return None


def _engine_and_debris(universe: Universe) -> tuple[Points, int]:
    """The cells that are in no object, and the number of objects that stay put."""
    engine, debris = [np.empty((0, 2), np.int64)], 0
    left, top = universe.space.box.corner
    for core, objects, rest, _ in survey(universe.space):
        debris += int(objects.each(lambda body: not body.moves).sum())
        if rest is not None:
            rows, words = np.nonzero(rest)
            which, bits = np.nonzero(unpack(np, rest[None, rows, words, None]))
            x, y = left + core.columns.start + 64 * words[which] + bits, top + core.rows.start + rows[which]
            engine.append(np.stack([x, y], axis=1))
    return np.concatenate(engine), debris


def _cycle(universe: Universe, lapse: int) -> Growth | None:
    """Step on, and describe the growth if the engine, which is whatever is not an object, comes back."""
    engine, debris = _engine_and_debris(universe)
    universe.step(lapse)
    later, more_debris = _engine_and_debris(universe)
    if not len(engine) or len(later) != len(engine) or more_debris < debris:
        return None
    dx, dy = (later.min(axis=0) - engine.min(axis=0)).tolist()
    kinds = ("rake", "puffer") if dx or dy else ("gun", UNCLEAR)
    kind = kinds[more_debris > debris]
    return Growth(kind, lapse, (dx, dy)) if same_points(engine + np.array([dx, dy]), later) else None


def growth_of(universe: Universe, gap: int) -> Growth:
    """Step on a universe whose population gains the same in every `gap` generations, to see why."""
    populations = [live_cells(universe).population]
    for _ in range(gap):
        universe.step(1)
        populations.append(live_cells(universe).population)
    gains = np.diff(populations)
    period = next(lapse for lapse in divisors(gap) if np.array_equal(gains[lapse:], gains[:-lapse]))

    # The engine's period is longer if it has a glide symmetry, and shorter if what it makes oscillates.
    lapses = (period, 2 * period, 4 * period) if has_objects(universe.space.rule) else ()
    growth = next(filter(None, (_cycle(universe, lapse) for lapse in lapses)), None)
    if growth is None:
        return Growth(UNCLEAR, period, None)
    for factor in prime_factors(growth.period):
        shorter = _cycle(universe, growth.period // factor)
        if shorter and shorter.kind == growth.kind:  # or it makes an object that it will destroy again
            growth = shorter
    return growth
