"""What a pattern is."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpulife.analysis.checks import require_universe
from gpulife.analysis.identification.growth import growth_of, population_period
from gpulife.analysis.identification.rule_range import neighbourhoods_in, rule_range
from gpulife.analysis.live_cells import live_cells, plain_rule, without_trails
from gpulife.analysis.object_census.apgcode import apgcode
from gpulife.analysis.object_census.counting import Census, census, has_objects
from gpulife.analysis.object_census.names import NAMES
from gpulife.analysis.object_census.objects import RuleTables
from gpulife.analysis.settling.watch import GENERATION_LIMIT, Settled, SettlingWatch
from gpulife.arguments import whole_number
from gpulife.results import Table, Tabular
from gpulife.text import counted
from gpulife.universe import Universe

_LARGEST_BOX = 1 << 28  # cells; with no limit given, the search ends when the pattern has spread this far
_WINDOW_CELLS = 1 << 33  # the most that are counted in one search for growth
_FUSED = 24  # generations between counts, in units of this, where every one would be too many
_SAMPLES_TO_REFUTE = 16  # a period of growth
_WIDEST_OBJECT = 256  # cells; a census would find no wider ship
_LONGEST_CYCLE = 20_000  # generations; the phases of a longer period are not gone through
_APGCODE_CELLS = 1 << 24  # the most, over all phases, that are worth spelling out


@dataclass(frozen=True, repr=False)
class Identity(Tabular):
    """`kind` is one of: empty, still life, oscillator, spaceship, dies, settles, gun, puffer, rake,
    gun or puffer (linear growth of no plainer kind) and unsettled. Fields that do not apply are None."""

    kind: str
    generations: int  # until it dies or settles, or else for which it was followed
    population: int  # after those
    period: int | None = None
    shift: tuple[int, int] | None = None  # in a period, to the right and down
    escaping: int | None = None
    apgcode: str | None = None
    smallest_rule: str | None = None
    largest_rule: str | None = None
    census: Census | None = None

    @property
    def name(self) -> str | None:
        return NAMES.get(self.apgcode or "")

    @property
    def velocity(self) -> str | None:
        """Such as `c/4 diagonal`, `2c/5 orthogonal` or `(2,1)c/6 oblique`."""
        if self.shift is None or self.period is None or not any(self.shift):
            return None
        common = math.gcd(*self.shift, self.period)
        slow, fast = sorted(abs(distance) // common for distance in self.shift)
        speed = "c" if self.period == common else f"c/{self.period // common}"
        if 0 < slow < fast:
            return f"({fast},{slow}){speed} oblique"
        return f"{fast if fast > 1 else ''}{speed} {'diagonal' if slow else 'orthogonal'}"

    def record(self) -> dict[str, Any]:
        """Ready for JSON."""
        record = {**vars(self), "name": self.name, "velocity": self.velocity, "census": None}
        if self.census:
            record |= {"census": self.census.counts, "census_details": self.census.details()}
        return record

    def table(self) -> Table:
        """One row. Any census has its own table."""
        row = {name: value for name, value in self.record().items() if not name.startswith("census")}
        return Table(list(row), [list(row.values())])

    def __repr__(self) -> str:
        return f"<Identity: {self}>"

    def __str__(self) -> str:
        after = f"after {counted(self.generations, 'generation')}"
        if self.kind == "dies":
            return f"dies {after}"
        if self.kind == "unsettled":
            return f"still changing {after}"
        text = self.kind
        if self.kind == "settles":
            text = f"settles {after}" if self.generations else "settled already"
        if self.period and self.kind != "still life":
            text += f", period {self.period:,}"
        if self.escaping:
            text += f", {counted(self.escaping, 'spaceship')} escaping"
        return f"{text}, moving at {self.velocity}" if self.velocity else text


def _box_cells(universe: Universe) -> int:
    return math.prod(universe.shape)


def _follow(universe: Universe, limit: int | None) -> Settled | Identity:
    """Step until it settles, shows steady growth or reaches the limit."""
    start, watch = universe.generation, SettlingWatch(universe)
    end = start + (GENERATION_LIMIT if limit is None else whole_number("the limit", limit))
    largest = max(_LARGEST_BOX, 4 * _box_cells(universe)) if limit is None else math.inf
    # Growth counts only once a slow ship has had time to cross the pattern and stop it.
    count_at = end if universe.bounded else start + 384 + 8 * max(universe.shape)
    populations: list[int] = []
    stride = samples = 0
    while True:
        universe.step(min(watch.due, end, count_at) - universe.generation)
        elapsed = universe.generation - start
        # Measuring the box takes a pass over the grid, which the watch makes anyway when it looks.
        last = universe.generation == end or (
            universe.generation == watch.due and _box_cells(universe) > largest
        )
        if settled := watch.observe(last):
            return settled
        if last:
            return Identity("unsettled", elapsed, live_cells(universe).population)
        if universe.generation < count_at:
            continue
        if not populations:
            span, affordable = elapsed // 2, max(12, _WINDOW_CELLS // max(1, _box_cells(universe)))
            stride = 1 if span <= affordable else _FUSED * -(-span // (_FUSED * affordable))
            samples = span // stride
        populations.append(live_cells(universe).population)
        count_at += stride
        # The samples must span three periods, but soon after the first third most have ruled out all.
        longest, left = samples // 3, samples - len(populations)
        if left > 0 and len(populations) != longest + _SAMPLES_TO_REFUTE:
            continue
        if period := population_period(populations, longest):
            if left > 0:
                continue
            kind, period, shift = growth_of(universe, period * stride)
            return Identity(kind, elapsed, populations[-1], period, shift)
        count_at, elapsed = count_at + max(left, 0) * stride, elapsed + max(left, 0) * stride
        populations, count_at = [], (count_at + elapsed // 8) // _FUSED * _FUSED


def _periodic(universe: Universe, settled: Settled) -> Identity | None:
    """For a universe that has settled from the start; None if its parts drift apart."""
    rule, start, period, shift = universe.space.rule, universe.generation, settled.period, (0, 0)
    later = universe.copy()
    if settled.escaping:
        if period > _LONGEST_CYCLE:
            return None
        later.step(period)
        shift = later.origin[0] - universe.origin[0], later.origin[1] - universe.origin[1]
        if later.space.state() != universe.space.state():
            return None
    kind = "spaceship" if any(shift) else "oscillator" if period > 1 else "still life"
    found = Identity(kind, 0, live_cells(universe).population, period, shift)
    # A rule that is still a History has walls, which neither an apgcode nor a Life-like rule can hold.
    if not has_objects(rule) or plain_rule(rule) is not rule or period > _LONGEST_CYCLE:
        return found
    tables, seen, phases = RuleTables(rule, start), np.zeros(512, bool), []
    spelt = universe.topology.shape == (0, 0) and period * _box_cells(universe) <= _APGCODE_CELLS
    rules = None
    for _ in range(period):
        if (neighbourhoods := neighbourhoods_in(later) | seen).sum() > seen.sum() and rule.states == 2:
            seen, rules = neighbourhoods, rule_range(rule, neighbourhoods)
        # A giant ship shows every case in its first generations, and the rest could add nothing.
        if not spelt and (rules is None or rules[0] == rules[1]):
            break
        if spelt and not (tables.strobes and later.generation % 2):
            cells = later.to_numpy() ^ rule.background(later.generation)
            y, x = np.nonzero(cells)
            phases.append(np.column_stack([x, y, cells[y, x]]))
        later.step(1)
    smallest, largest = rules or (None, None)
    code = apgcode(phases, period, any(shift), tables.orientations, rule.states) if phases else None
    return replace(found, apgcode=code, smallest_rule=smallest, largest_rule=largest)


def identify(universe: Universe, limit: int | None = None) -> Identity:
    """Follow a copy of a universe for up to `limit` generations, and say what it holds.

    With no limit that is 100,000 generations, or until the pattern has spread over 2^28 cells.
    """
    require_universe("identify", universe)
    universe = without_trails(universe.copy())
    start, settled = universe.generation, _follow(universe, limit)
    if isinstance(settled, Identity):
        return settled
    live = live_cells(universe)
    generations, population = settled.generation - start, live.population
    if not live.space.box.trimmed().rows or not live.space.box.columns:
        return Identity("dies" if generations else "empty", generations, population)
    is_one_giant = not generations and settled.escaping == 1 and max(universe.shape) > _WIDEST_OBJECT
    if is_one_giant and (found := _periodic(universe, settled)):
        return found
    objects = census(universe) if has_objects(universe.space.rule) else None
    # A ship that circles a torus makes the grid periodic, but nobody would call that an oscillator.
    # With no seam to cross, a ship that never leaves is part of one, as in a glider loop.
    has_ships = objects and any(code.startswith("xq") for code in objects.counts)
    circles = has_ships and not settled.escaping and any(universe.topology.shape)
    if not (generations or circles or is_one_giant) and (found := _periodic(universe, settled)):
        whole = objects and not objects.active_cells and not objects.uncounted_cells
        return replace(found, census=objects if whole else None)
    if objects and settled.escaping and objects.active_cells:
        objects = None  # It would list the blocks and gliders inside a ship that is too large for it.
    return Identity(
        "settles", generations, population, settled.period, None, settled.escaping, census=objects
    )
