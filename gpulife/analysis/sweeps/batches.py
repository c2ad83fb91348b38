"""The measurements of outcomes.py, on a whole batch at once."""

import time
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from gpulife.analysis.sweeps.outcomes import LONGEST_PERIOD, Outcome, rules_to_outlast
from gpulife.analysis.sweeps.rulesets import Family, RuleSet
from gpulife.backends import Backend
from gpulife.backends.batch import BACKGROUND_BIT, Batch, Measures
from gpulife.backends.batch_engine import Engine, engine_for
from gpulife.backends.varying_batch import VaryingBatch
from gpulife.backends.words import Array
from gpulife.circuit.synthesis import masked_lifelike
from gpulife.rules import Rule
from gpulife.rules.families.twostate import NEIGHBOURS, background_of

_LONGEST_ROUND, _LONGEST_RANDOM_ROUND = LONGEST_PERIOD // 4, 1024
# Measuring passes over the whole batch, so it is done at most this often, and for this share of the time.
_MEASURING_SECONDS, _MEASURING_SHARE = 0.5, 0.03


def family_engine(
    backend: Backend, rules: RuleSet, family: Family, members: range, universes: int
) -> Engine | None:
    """A single rule runs by its own circuit, and several Life-like ones by one that takes their masks."""
    rule = rules.rule(members.start)
    if isinstance(family, Rule) or len(rules) == 1:
        engine = engine_for(backend, rule, universes)
        return engine and engine._replace(masks=engine.masks.repeat(len(members)))
    if not (kind := backend.batch_class()):
        return None
    masks, ends = rules.masks[members.start : members.stop], product((False, True), repeat=2)
    by_ends = np.array([background_of(b, s, 0) + 2 * background_of(b, s, 1) for b, s in ends], np.uint32)
    backgrounds = by_ends[2 * (masks & 1) + (masks >> 9 + len(NEIGHBOURS[family]) & 1)]
    stencil = masked_lifelike(backend.machine.gates, family)
    return Engine(kind, backend.machine, stencil, rule.soup_states, masks | backgrounds << BACKGROUND_BIT)


def fingerprints_for(rule: Rule, generations: int) -> int:
    """A cycle is found within a round of its first repeat, and traced back to just before its start."""
    return min(
        generations + 1, 3 + (_LONGEST_RANDOM_ROUND if rule.is_random else LONGEST_PERIOD + _LONGEST_ROUND)
    )


def follow_all(
    batch: Batch, generations: int, samples: Sequence[int]
) -> Iterator[tuple[np.ndarray, Outcome] | None]:
    """Step a batch from generation 0, and leave each universe behind once it is found on a cycle.

    Each round yields None, or the numbers and outcomes of some universes. With no samples to take, those that
    are left behind come early, so that a few slow ones do not hold back the rest.
    """
    if isinstance(batch, VaryingBatch) and batch.rule.is_random:
        yield from _follow_random(batch, generations, samples)
        return
    xp, count = batch.xp, len(batch.cells)
    unmeasured = active = xp.arange(count, dtype=np.int64)
    reached, series = xp.zeros(count, np.int64), np.zeros((count, 2, len(samples)), np.int64)

    def measured(chosen: Array, generation: int) -> Measures:
        # Those left behind step what remains of their last lap, a power of two at a time. They do it from
        # an even generation, which keeps a flashing background in step.
        behind = (generation - 1 - reached[chosen]) % xp.maximum(batch.periods[chosen], 1)
        if furthest := int(behind.max()):
            is_odd = (reached[chosen] & 1 == 1) & (behind > 0)
            batch.advance(chosen[is_odd], 1, 1)
            behind -= is_odd
            for bit in reversed(range(furthest.bit_length())):
                batch.advance(chosen[behind >> bit & 1 == 1], 0, 1 << bit)
        before = batch.cells.copy()
        batch.advance(chosen, generation - 1, 1)
        reached[chosen] = generation
        return batch.measure(before)

    def outcomes(chosen: Array, measures: Measures) -> tuple[np.ndarray, Outcome]:
        numbers = batch.to_host(chosen)
        # Under a rule with two turns, even cells that never change take two generations to come round.
        periods = batch.to_host(batch.periods)
        periods = np.where((periods == 2) & (measures.changed == 0), 1, periods)
        columns = batch.to_host(batch.cycle_starts), periods, *measures, series
        return numbers, Outcome(*(column[numbers] for column in columns))

    if samples:
        series[:, 0, 0] = batch.measure(batch.cells).population
    generation, next_search = 0, min(batch.shortest_round, _LONGEST_ROUND)
    next_measuring = time.perf_counter() + _MEASURING_SECONDS
    for sample, stop in enumerate(samples[1:] or [generations], 1):
        while len(active):
            length = min(next_search, stop - 1) - generation
            batch.advance(active, generation, length)
            generation += length
            reached[active], found = generation, None
            if generation < next_search:
                break
            batch.find_cycles(active, generation - 1, LONGEST_PERIOD)
            active = active[batch.periods[active] == 0]
            next_search += min(max(batch.shortest_round, generation // 8 * 2), _LONGEST_ROUND)
            if (
                not samples
                and 0 < len(active) < len(unmeasured)
                and (now := time.perf_counter()) >= next_measuring
            ):
                settled, unmeasured = unmeasured[batch.periods[unmeasured] > 0], active
                found = outcomes(settled, measured(settled, generations))
                next_measuring = now + max(_MEASURING_SECONDS, (time.perf_counter() - now) / _MEASURING_SHARE)
            yield found
        measures, generation = measured(unmeasured, stop), stop
        if samples:
            series[:, 0, sample], series[:, 1, sample] = measures.population, measures.changed
            yield None
    if len(active):
        batch.advance(active, generations, 1)  # a generation is fingerprinted as it is left
        batch.find_cycles(active, generations, LONGEST_PERIOD)
    yield outcomes(unmeasured, measures)


def _follow_random(
    batch: VaryingBatch, generations: int, samples: Sequence[int]
) -> Iterator[tuple[np.ndarray, Outcome] | None]:
    """Under chance, a universe is left behind only once no draw could change it."""
    xp, count, members = batch.xp, len(batch.cells), rules_to_outlast(batch.rule, batch.topology)
    (lifespans, is_frozen), series = (
        np.zeros((2, count), np.int64),
        np.zeros((count, 2, len(samples)), np.int64),
    )
    generation, measures, is_given = 0, batch.measure(batch.cells), np.zeros(count, bool)

    def outcomes(numbers: np.ndarray) -> tuple[np.ndarray, Outcome]:
        is_given[numbers] = True
        return numbers, Outcome(*(column[numbers] for column in (lifespans, is_frozen, *measures, series)))

    for sample, stop in enumerate(samples or [generations]):
        while generation < stop and len(active := np.flatnonzero(is_frozen == 0)):
            length = min(stop - generation, max(batch.shortest_round, generation // 2), _LONGEST_RANDOM_ROUND)
            batch.advance(chosen := xp.asarray(active), generation, length - 1)
            before, generation = batch.cells.copy(), generation + length
            batch.advance(chosen, generation - 1, 1)
            measures = batch.measure(before)
            frozen = active[(measures.changed[active] == 0) & (members is not None)]
            if members and len(frozen):
                frozen = frozen[batch.stay_under(xp.asarray(frozen), members)]
            if len(frozen):
                batch.find_cycles(xp.asarray(frozen), generation - 1, 1)
                was_still, since = (
                    batch.to_host(each)[frozen] for each in (batch.periods, batch.cycle_starts)
                )
                lifespans[frozen], is_frozen[frozen] = np.where(was_still, since, generation - 1), 1
            yield outcomes(frozen) if len(frozen) and not samples else None
        if samples:
            series[:, 0, sample], series[:, 1, sample] = measures.population, measures.changed
    yield outcomes(np.flatnonzero(~is_given))
