"""When a universe settles: the first generation from which nothing new ever happens.

There are two ways to know that it has. Either the whole grid repeats, which its digest shows under any rule,
or it is all objects that will never meet, which covers ships that escape or take ages to come round, and
periods with a vast common multiple. Either tells of any earlier state whether it had settled too, so the
generation is found by bisection from a snapshot.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from gpulife.analysis.checks import require_universe
from gpulife.analysis.counting import has_objects
from gpulife.analysis.factors import divisors
from gpulife.analysis.snapshots import Snapshot, is_quick_to_keep, require_room_for
from gpulife.arguments import whole_number
from gpulife.text import counted
from gpulife.universe import Universe

GENERATION_LIMIT = 100_000

_STRIDE = 96  # the backends fuse generations, and skip settled tiles, best in multiples of this
_ROUND = 5 * _STRIDE  # a multiple of every common period
_FIRST_SURVEY = 40 * _ROUND  # with no sign of settling, objects are looked for here and at each doubling
_YOUTH = 2 * _ROUND  # for so long, each look takes a snapshot, and there are more of them
_SHORT_CYCLE = 6  # up to this period, each state of the cycle is remembered


@dataclass(frozen=True)
class Settled:
    """From `generation` on, the grid repeats with `period`, but for the spaceships that leave it for ever."""

    generation: int
    period: int
    escaping: int = 0

    def __str__(self) -> str:
        text = f"settled at generation {self.generation:,} with period {self.period:,}"
        return f"{text} and {counted(self.escaping, 'spaceship')} escaping" if self.escaping else text


class _Proof(NamedTuple):
    period: int
    escaping: int
    holds: Callable[[], bool]  # whether the universe, taken back, had settled by then; it may step on


def state_of(universe: Universe) -> tuple[str, int]:
    """Equal for equal cells that have the same future; on the unbounded plane, wherever they lie."""
    has_outside = not universe.bounded or universe.topology.kind == "plane"
    return universe.digest, universe.grid.rule.background(universe.generation) if has_outside else 0


def _next_look(universe: Universe) -> int:
    """Each multiple of _ROUND, and one generation between each two.

    Those between are scattered, so that two looks soon fall on the same phase of any period.
    """
    rounds = universe.generation // _ROUND
    unit = _STRIDE if len(universe.grid.rows) * len(universe.grid.columns) > 1024**2 else 1
    between = rounds * _ROUND + unit * (1 + pow(rounds + 2, 7, 1_000_003) % (_ROUND // unit - 1))
    return between if universe.generation < between else (rounds + 1) * _ROUND


class SettlingWatch:
    """Watches a universe that someone else steps, and that nobody edits.

    If the universe was resumed in mid-run, `restart` gives it as it was at the start of that run.
    """

    def __init__(self, universe: Universe, restart: Callable[[], Universe] | None = None) -> None:
        require_universe("SettlingWatch", universe)
        require_room_for(3, universe)
        self._universe, self._restart = universe, restart
        self._start = Snapshot(universe)
        self._recent: deque[Snapshot] = deque(maxlen=2)
        self._seen = {state_of(universe): universe.generation}
        self._populations: deque[int] = deque(maxlen=7)
        self._young_until = universe.generation + (_YOUTH if is_quick_to_keep(universe) else 0)
        self._next_snapshot = universe.generation + 2 * _ROUND
        self._survey_from, self._survey_by = 0, universe.generation + _FIRST_SURVEY
        self.due = self._next_due()

    def observe(self, last: bool = False) -> Settled | None:
        """Look, if the universe has reached generation `due` or this is the `last` chance.

        If it has settled, it is taken back to the generation at which it did.
        """
        if self._universe.generation < self.due and not last:
            return None
        self.due = self._next_due()
        proof = self._look() or (self._look_ahead() if last else None)
        return None if proof is None else self._rewind(proof)

    def _next_due(self) -> int:
        """Many rules settle within a round, so the first looks keep pace with the time elapsed."""
        generation, regular = self._universe.generation, _next_look(self._universe)
        if generation >= self._young_until:
            return regular
        elapsed = generation - self._start.generation
        gap = 24 if elapsed < 2 * _STRIDE else 48 if elapsed < _ROUND else _STRIDE
        return min(regular, (generation // gap + 1) * gap)

    def _look(self) -> _Proof | None:
        generation = self._universe.generation
        before = self._seen.setdefault(state_of(self._universe), generation)
        if before < generation:
            return self._repeat(generation - before)
        elapsed = generation - self._start.generation
        if generation >= self._survey_by or (self._seems_steady() and generation >= self._survey_from):
            if proof := self._objects():
                return proof
            self._survey_from, self._survey_by = (
                generation + elapsed // 8,
                generation + max(elapsed, _FIRST_SURVEY),
            )
        if generation >= self._next_snapshot or generation < self._young_until:
            if len(self._recent) == 2:
                self._recent.popleft()  # before its successor takes memory
            self._recent.append(Snapshot(self._universe))
            self._next_snapshot = generation + max(2 * _ROUND, elapsed // 8)
        return None

    def _seems_steady(self) -> bool:
        """Whether the population is that of one round ago, or of seven."""
        if self._universe.generation % _ROUND:
            return False
        population, earlier = self._universe.population, list(self._populations)
        self._populations.append(population)
        return population in earlier[-1:] + earlier[:1]

    def _look_ahead(self) -> _Proof | None:
        universe, now = self._universe, Snapshot(self._universe)
        state = state_of(universe)
        gap = 120 if universe.generation - self._start.generation >= 120 else 12
        try:
            universe.step(gap)
            proof = self._repeat(gap) if state_of(universe) == state else None
        finally:
            now.restore(universe)
        return proof or self._objects()

    def _objects(self) -> _Proof | None:
        if not has_objects(self._universe.grid.rule):
            return None
        from gpulife.analysis.ash import as_ash

        ash = as_ash(self._universe)
        return (
            None if ash is None else _Proof(ash.period, ash.escaping, lambda: ash.describes(self._universe))
        )

    def _repeat(self, gap: int) -> _Proof:
        """For a universe that is as it was `gap` generations ago."""
        universe = self._universe
        state, origin, generation = state_of(universe), universe.origin, universe.generation
        cycle = set()
        for period in sorted({*range(1, _SHORT_CYCLE + 1), *divisors(gap)}):
            universe.step(generation + period - universe.generation)
            cycle.add(state_of(universe))
            if state in cycle:
                break

        def holds() -> bool:
            state = state_of(universe)
            if period <= _SHORT_CYCLE:
                return state in cycle
            universe.step(period)
            return state_of(universe) == state

        if universe.origin == origin:
            return _Proof(period, 0, holds)
        return self._objects() or _Proof(period, 1, holds)

    def _rewind(self, proof: _Proof) -> Settled:
        universe, settled_by = self._universe, self._universe.generation
        snapshots = [self._start, *self._recent]
        self._recent.clear()
        while True:
            earlier = snapshots.pop()
            earlier.restore(universe)
            if not proof.holds():
                break
            settled_by = earlier.generation
            if not snapshots and self._restart:
                snapshots, self._restart = [Snapshot(self._restart())], None
            if not snapshots:
                break
        del snapshots
        while earlier.generation + 1 < settled_by:
            if universe.generation != earlier.generation:
                earlier.restore(universe)
            half = (settled_by - earlier.generation) // 2
            universe.step(half // _STRIDE * _STRIDE or half)
            middle = Snapshot(universe)
            if proof.holds():
                settled_by = middle.generation
            else:
                earlier = middle
            del middle
        earlier.restore(universe)
        universe.step(settled_by - earlier.generation)
        return Settled(settled_by, proof.period, proof.escaping)


def settle(universe: Universe, limit: int = GENERATION_LIMIT) -> Settled | None:
    """Step to the generation at which a universe settles; or by `limit` generations, and return None."""
    require_universe("settle", universe)
    end = universe.generation + whole_number("the limit", limit)
    watch = SettlingWatch(universe)
    while True:
        universe.step(min(watch.due, end) - universe.generation)
        last = universe.generation == end
        if (settled := watch.observe(last)) or last:
            return settled
