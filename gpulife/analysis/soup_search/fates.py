"""The kernel that takes soups, one after another, to their ends.

The population after each round says when a proof (proof.py) is worth trying, and when to give up. A head
start ends no later than the first try, and its populations are judged here, so it changes no outcome.
"""

from typing import Any

import numpy as np

from gpulife.analysis.object_census.sparse import LONGEST
from gpulife.analysis.settling.watch import GENERATION_LIMIT
from gpulife.analysis.soup_search.proof import is_ash
from gpulife.analysis.soup_search.shapes import has_room
from gpulife.backends import sparse_plane
from gpulife.backends.head_starts import STEADINESS
from gpulife.backends.sparse_plane import PITCH, ROUND, TILE
from gpulife.jit import helper, inlined, kernel

MOST_POPULATION = 20_000  # A soup that passes this has exploded, as has one with a quarter of it at the edge.

_SURGES, _LEAST_SURGE = 3, 256  # A replicator's copies cancel each other at each doubling of its age.

# UNDECIDED is for what this kernel cannot hold or prove, such as a period over LONGEST.
SETTLES, GROWS, REPLICATES, EXPLODES, UNSETTLED, UNDECIDED = range(6)
_GOES_ON, _NO_ROOM = -1, -2
# `generation` is about when it settled, or else when it was given up. It gains `gain` cells in each `period`.
OUTCOME = np.dtype([(name, np.int64) for name in ("fate", "generation", "period", "gain", "sightings")])

# These are in rounds.
_LIMIT = GENERATION_LIMIT // ROUND
_COMMON_PERIOD, _STEADY_FOR = 3, 16
_LOOK_EVERY, _LONGEST_LOOKED_FOR = 32, 480  # for other periods
_FIRST_VERDICT = 1024
_CLEAR_OF_EDGE = (PITCH // 2 - 8) * TILE // ROUND

FIRST_TRY = np.array(
    [(_COMMON_PERIOD, _STEADY_FOR, _LOOK_EVERY, _LONGEST_LOOKED_FOR, MOST_POPULATION)], STEADINESS
)


@helper
def _gains_evenly(populations: np.ndarray, now: int, period: int, rounds: int) -> bool:
    gain = populations[now] - populations[now - period]
    for then in range(now - 1, now - rounds, -1):
        if populations[then] - populations[then - period] != gain:
            return False
    return True


@helper
def _steady_period(populations: np.ndarray, now: int) -> int:
    """A period that the population has kept for a while, or 0."""
    for period in range(_COMMON_PERIOD + 1, min(now // 2, _LONGEST_LOOKED_FOR)):
        is_back = populations[now] == populations[now - period]
        if is_back and _gains_evenly(populations, now, period, max(period, _LOOK_EVERY // 2)):
            return period
    return 0


@helper
def _surges(populations: np.ndarray, now: int) -> int:
    """How often a large population has halved, and then passed its old peak by half."""
    surges = peak = to_pass = 0
    for population in populations[:now]:
        if to_pass and population > to_pass:
            surges, to_pass = surges + 1, 0
        peak = max(peak, population)
        if not to_pass and peak >= _LEAST_SURGE and 2 * population <= peak:
            to_pass = peak + peak // 2
    return surges


@helper
def _verdict(populations: np.ndarray, now: int, outcome: Any) -> int:
    """For a soup that no proof has fitted. Steady growth must have lasted for half of its life."""
    for period in range(1, now // 4):
        gain = populations[now] - populations[now - period]
        if gain >= 0 and _gains_evenly(populations, now, period, now // 2):
            outcome.period, outcome.gain = period * ROUND, gain
            return GROWS if gain else UNDECIDED
    return REPLICATES if _surges(populations, now) >= _SURGES else _GOES_ON


@helper
def _begin(plane: Any, soups: np.ndarray, head_starts: Any, number: int, populations: np.ndarray) -> int:
    """The rounds of the soup's head start."""
    rounds = int(head_starts.entries[number, 1])
    if rounds:
        sparse_plane.resume(plane, head_starts, number, populations)
    else:
        sparse_plane.start(plane, soups[number])
        populations[0] = plane.counts[0].population
    return rounds


@inlined
def _fate(plane: Any, shapes: Any, populations: np.ndarray, head_start: int, outcome: Any) -> int:
    now = steady = period = tries = next_try = first_traces = 0
    traced_from, traced_to, next_verdict = 0, 0, _FIRST_VERDICT
    while True:
        outcome.generation = now * ROUND
        if populations[now] > MOST_POPULATION or sparse_plane.is_full(plane):
            return EXPLODES
        if now > _CLEAR_OF_EDGE and now % (TILE // ROUND) == 0 and sparse_plane.nears_edge(plane):
            return EXPLODES if 4 * populations[now] > MOST_POPULATION else UNDECIDED
        if now >= next_verdict:
            fate, next_verdict = _verdict(populations, now, outcome), min(now + now // 4, _LIMIT)
            if fate != _GOES_ON:
                return fate
            if now == _LIMIT:
                return UNSETTLED
        if now < traced_to and not sparse_plane.can_trace(plane):
            traced_to = 0
        if now >= head_start:
            populations[now + 1] = sparse_plane.advance(plane, now < traced_to)
        now += 1
        is_back = now >= _COMMON_PERIOD and populations[now] == populations[now - _COMMON_PERIOD]
        steady = steady + 1 if is_back else 0

        if now == traced_to:
            if not has_room(shapes):
                return _NO_ROOM
            population, generations = populations[traced_from], (now - traced_from) * ROUND
            if not population or is_ash(plane, shapes, first_traces, population, generations):
                while now >= period and populations[now] == populations[now - period]:
                    now -= 1
                outcome.generation = (now - period + 1) * ROUND
                return SETTLES
            tries += 1
            next_try = now + min(4 * tries, 8 + now // 8)
        elif now > traced_to and now >= next_try:
            period = _COMMON_PERIOD if steady >= _STEADY_FOR else 0
            if not period and now % _LOOK_EVERY == 0:
                period = _steady_period(populations, now)
            if period:
                # An object's period may be longer than its population's.
                rounds = LONGEST // ROUND if tries % 8 == 7 else min(period, LONGEST // ROUND)
                first_traces, traced_from, traced_to = sparse_plane.start_tracing(plane), now, now + rounds


@kernel
def run_soups(plane: Any, shapes: Any, soups: np.ndarray, head_starts: Any, outcomes: np.ndarray) -> int:
    """Give each soup its OUTCOME, until `shapes` is full. How many have one?"""
    populations, counts = np.empty(_LIMIT + 1, np.int64), shapes.counts[0]
    for number in range(len(soups)):
        head_start = _begin(plane, soups, head_starts, number, populations)
        outcome, earlier = outcomes[number], counts.sightings
        outcome.fate = _fate(plane, shapes, populations, head_start, outcome)
        if outcome.fate == _NO_ROOM:
            if number:
                return number
            outcome.fate = UNDECIDED
        outcome.sightings = counts.sightings - earlier
    return len(soups)
