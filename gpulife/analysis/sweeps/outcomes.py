"""What is measured of each universe, and how that is done for one grid at a time, under any rule."""

import math
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gpulife.analysis.factors import divisors
from gpulife.rules import Rule, Topology
from gpulife.rules.families.stochastic import Choice, Noisy
from gpulife.space import Snapshot, Space

LONGEST_PERIOD = 2**15  # bounds what must be remembered, however long the run
_LONGEST_STRIDE = 960
_CELLS_A_STEP = 2**27  # updates, which take a core a few hundredths of a second under chance
_MOST_CELLS_KEPT = 2**30  # a larger grid is replayed from its soup, to save memory


class Outcome(NamedTuple):
    """Of one universe, or arrays of many. With no repeat by the last generation, the first two are 0."""

    lifespan: Any  # the first generation that comes again
    period: Any
    population: Any  # at the last generation, as are the next two
    changed: Any
    digest: Any
    series: Any  # [2, samples]: the population, and the cells that changed, at each


def _stride(generations: int) -> int:
    """Near twice the square root, and if it can be a multiple of common periods and of a pass."""
    best = min(2 * math.isqrt(generations), _LONGEST_STRIDE)
    return best - best % max(unit for unit in (1, 6, 12, 48) if unit <= best)


def follow(
    space: Space, start: Callable[[], None], generations: int, samples: Sequence[int]
) -> Iterator[int | Outcome]:
    """Step the grid that `start` fills, and skip whole laps once it is on a cycle.

    It yields the generations that each step gains, and at last the outcome.

    Only one generation in each stride is digested. A cycle that has come round by the end holds one of those,
    which then comes again within a stride after the end. Its start is found by bisection.
    """
    if space.rule.is_random:
        yield from _follow_random(space, start, generations, samples)
        return
    start()
    stride, stops = _stride(generations), deque(samples[1:] or [generations])
    counts = [(space.population(), 0)]
    seen, populations, earlier = OrderedDict({space.state(): 0}), {counts[0][0]}, None
    kept: deque[Snapshot] = deque(maxlen=3)
    while stops and earlier is None:
        length = min(stops[0] - space.generation, stride - space.generation % stride)
        if space.generation + length == stops[0]:
            space.step(length - 1)
            counts.append(space.step_counting())
            stops.popleft()
        else:
            space.step(length)
        if not space.generation % stride or not stops:
            earlier = seen.get(state := space.state())
            seen[state] = space.generation
            populations.add(space.population())
            if len(seen) > LONGEST_PERIOD + 1:
                seen.popitem(last=False)
            if earlier is None and space.held.area * space.rule.planes <= _MOST_CELLS_KEPT:
                kept.append(space.snapshot().kept())
        yield length
    digest = state[0]
    while earlier is None and space.generation < generations + stride:
        space.step(1)
        earlier = seen.get(space.state()) if space.population() in populations else None
        yield 0

    lifespan = period = 0
    if earlier is not None:
        period = _period(space, space.generation - earlier)
        if stops:
            now = space.generation
            for stop in stops:
                space.step((stop - 1 - now) % period)
                counts.append(space.step_counting())
                now = stop
                yield 0
            digest = space.digest()
        if period <= LONGEST_PERIOD:
            is_on_cycle = partial(_comes_again, space, period)
            lifespan = _first_generation(space, start, list(kept), is_on_cycle, earlier, earlier - stride)
        if period > LONGEST_PERIOD or lifespan + period > generations:
            lifespan = period = 0
        # Under a rule with two turns, even cells that never change take two generations to come round.
        period = 1 if period == 2 and not counts[-1][1] else period
    yield Outcome(lifespan, period, *counts[-1], digest, np.array(counts).T[:, : len(samples)])


def _follow_random(
    space: Space, start: Callable[[], None], generations: int, samples: Sequence[int]
) -> Iterator[int | Outcome]:
    """Under chance a repeat proves nothing, so a universe settles only in cells that no draw can change."""
    start()
    counts, is_frozen, kept, area = [(space.population(), 0)], False, [], space.held.area
    for stop in samples[1:] or [generations]:
        while (last := space.generation) < stop and not is_frozen:
            if area * space.rule.planes <= _MOST_CELLS_KEPT:
                kept = [space.snapshot().kept()]
            # On a small grid a look costs as much as many generations, so they become rarer.
            length = min(stop - last, max(_stride(generations), min(last, _CELLS_A_STEP // (area + 2**14))))
            space.step(length - 1)
            count = space.step_counting()
            is_frozen = not count[1] and _cannot_change(space)
            yield length
        counts.append(count)
    digest, lifespan = space.digest(), 0
    if is_frozen:  # The draws come again on a replay, which finds when it froze.
        guess = kept[0].generation if kept else 0
        lifespan = _first_generation(space, start, kept, lambda: space.digest() == digest, last, guess)
    yield Outcome(lifespan, int(is_frozen), *counts[-1], digest, np.array(counts).T[:, : len(samples)])


def rules_to_outlast(rule: Rule, topology: Topology) -> dict[int, Rule] | None:
    """Those that a cell could draw, by their numbers in a choice. None if cells never count as frozen."""
    if isinstance(rule, Noisy):
        if rule.noise or not rule.update:
            return None if rule.noise else {}
        rule = rule.inner
    options = rule.options if isinstance(rule, Choice) else [(rule, Fraction(1))]
    members = {number: member for number, (member, weight) in enumerate(options) if weight}
    for member in members.values():
        # Alone, such a member would not see the cells, or the edges, as it does here.
        if member.states < rule.states or (member.background(1) and topology.has_dead_edges):
            return None
    return members


def _cannot_change(space: Space) -> bool:
    """True only if every rule that a cell could draw leaves the cells as they are."""
    if (members := rules_to_outlast(space.rule, space.topology)) is None:
        return False
    for member in members.values():
        alone = space.copy("numpy" if space.held.area <= 2**16 else None, member)
        if any(alone.step_counting()[1] for _ in member.turns):
            return False
    return True


def _period(space: Space, lap: int) -> int:
    """Of a grid that comes again after `lap` generations. It is stepped on."""
    state, generation = space.state(), space.generation
    for period in divisors(lap)[:-1]:
        space.step(generation + period - space.generation)
        if space.state() == state:
            return period
    return lap


def _comes_again(space: Space, period: int) -> bool:
    state = space.state()
    space.step(period)
    return space.state() == state


def _first_generation(
    space: Space,
    start: Callable[[], None],
    kept: list[Snapshot],
    holds: Callable[[], bool],
    known: int,
    guess: int,
) -> int:
    """The one from which something `holds`, which may step the space. It does at `known`.

    It probably does not at `guess`.
    """
    before, probe = -1, max(0, guess)
    while before + 1 < known:
        if usable := [snapshot for snapshot in kept if snapshot.generation <= probe]:
            space.restore(max(usable, key=lambda snapshot: snapshot.generation))
        else:
            start()
        space.step(probe - space.generation)
        here = space.snapshot().kept()
        if holds():
            known = probe
        else:
            before, kept = probe, [here]
        probe = (before + known) // 2
    return known
