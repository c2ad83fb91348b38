"""A grid of bit planes in two buffers (layout.py): what the `cpu` and `cuda` backends share."""

import math
from abc import abstractmethod
from typing import Any, Self

import numpy as np

from gpulife.backends.base import Grid
from gpulife.backends.choice import choose_stepper
from gpulife.backends.hashing import ALL
from gpulife.backends.maps import Maps, Waking, bytes_to_track
from gpulife.backends.margins import Gather, Wrap, plan_margins
from gpulife.backends.memory import require_room
from gpulife.backends.skipping import Tracker
from gpulife.backends.stepper import Changes, Stepper
from gpulife.backends.words import PIECE_WORDS, Array, pack, pieces
from gpulife.rules import Rule, Topology
from gpulife.rules.mixed import Mixed

_FEWEST_ROWS_TO_TRACK = 64  # of a slice; with fewer, the maps' links would be much of the memory


class PackedGrid(Grid):
    """With `band`, it holds only those rows of the grid (whole slices in 3D), under their own numbers."""

    machine: Any
    fewest_cells_to_track: int

    def __init__(self, rule: Rule, topology: Topology, band: range | None = None) -> None:
        super().__init__(rule, topology)
        whole = len(self.rows)
        self.rows = self.rows if band is None else band
        stepper = choose_stepper(self.machine, rule, topology, self.rows)

        def bytes_for(topology: Topology) -> int:
            rows = -(-math.prod(topology.shape[:-1]) * len(self.rows) // whole)
            layout = stepper.layout_for(topology, range(rows))
            return 2 * 4 * layout.size + self._is_worth_tracking(topology) * bytes_to_track(layout)

        require_room(topology, bytes_for, *self._free_memory())
        self._adopt(stepper)
        self.cells, self.spare = (self._allocate(self.layout.size) for _ in range(2))
        if isinstance(rule, Mixed):
            for rows, words in pieces(self.rows, self.words, PIECE_WORDS // 4):
                strips, heights = rule.region_strips(rows, self.columns[64 * words.start : 64 * words.stop])
                block = pack(np, strips, rule.region_planes).repeat(heights, axis=1)
                self._store(rule.planes, rows.start, words.start, self.xp.asarray(block))

    def _adopt(self, stepper: Stepper) -> None:
        self.stepper, self.rule, self.layout = stepper, stepper.rule, stepper.layout
        self.tracker = Tracker(stepper, self.xp)
        self._margin_plans: dict[int, Wrap | Gather] = {}
        self._wakings: dict[int, Waking] = {}

    def with_rule(self, rule: Rule) -> Self:
        stepper = choose_stepper(self.machine, rule, self.topology, self.rows)
        if stepper.layout != self.layout or rule.region_planes:
            return super().with_rule(rule)
        self._adopt(stepper)
        return self

    def copy_from(self, source: Grid) -> None:
        if type(source) is not type(self) or source.layout != self.layout:
            super().copy_from(source)
            return
        self.tracker.forget()
        states = slice(self.layout.planes * self.layout.plane_size)
        self.cells[states], self.generation = source.cells[states], source.generation

    @property
    def fused(self) -> int:  # type: ignore[override]
        return math.lcm(self.stepper.depth_for(2**62), self.stepper.tracked_depth)

    def prepare(self, generations: int, tune: bool = False) -> None:
        self.tracker.forget()
        self.stepper.prepare(self.cells, self.spare, generations, tune)
        self.fill_margins(self.stepper.depth_for(max(generations, 1)))
        if self._may_track and self.tracker.will_want(generations):
            maps, depth = self.tracker.maps, self.stepper.tracked_depth
            self.wake_afresh(depth)
            self.wake(depth)
            self.stepper.advance(self.cells, self.spare, range(1), depth, self.generation, maps.changes)

    def _is_worth_tracking(self, topology: Topology) -> bool:
        is_large = math.prod(topology.shape) >= self.fewest_cells_to_track
        return is_large and topology.height >= _FEWEST_ROWS_TO_TRACK

    @property
    def _may_track(self) -> bool:
        return self.skipping and self._is_worth_tracking(self.topology)

    def step(self, generations: int) -> None:
        if self.stepper.wants_tuning(generations):
            self.prepare(generations)
        tracker, tracks = self.tracker, self._may_track
        if not tracks:
            tracker.forget()
        while generations:
            depth, changes = self._depth_for(generations), None
            if tracks:
                depth = self.stepper.tracked_depth if tracker.wants(generations) else depth
                changes = tracker.begin(self, depth)
            self._pass(depth, changes)
            self.cells, self.spare, self.generation = self.spare, self.cells, self.generation + depth
            if tracks:
                tracker.finish(self)
            generations -= depth

    def _pass(self, depth: int, changes: Changes | None) -> None:
        self.fill_margins(depth)
        self.stepper.advance(self.cells, self.spare, self.layout.span, depth, self.generation, changes)

    def fill_margins(self, generations: int) -> None:
        """Fill as much of the margins as so many generations read."""
        plan, background = self._margins(generations), self.rule.background(self.generation)
        if isinstance(plan, Wrap):
            self._wrap(plan, background)
        else:
            self._gather(plan, background)

    def _margins(self, generations: int) -> Wrap | Gather:
        if generations not in self._margin_plans:
            plan = self._plan_margins(generations * self.rule.reach)
            self._margin_plans[generations] = type(plan)(*map(self.xp.asarray, plan))
        return self._margin_plans[generations]

    def wake(self, generations: int) -> None:
        """Wake just the tiles that the marks can reach in so many generations."""
        maps = self.tracker.maps
        if generations not in self._wakings:
            margins, distance = self._margins(generations), generations * self.rule.reach
            on_host = type(margins)(*map(self.to_host, margins))
            links, offsets, spread = maps.plan(on_host, distance, self._foreign_rows(distance))
            self._wakings[generations] = Waking(self.xp.asarray(links), self.xp.asarray(offsets), spread)
        self._spread_marks(maps, self._wakings[generations])

    def wake_afresh(self, generations: int) -> None:
        """Wake every tile that might change, when the marks say nothing."""
        self.tracker.maps.awake_cells.fill(ALL)

    def _depth_for(self, generations: int) -> int:
        return self.stepper.depth_for(generations)

    def _plan_margins(self, depth: int) -> Wrap | Gather:
        return plan_margins(self.layout, self.topology, depth)

    def _foreign_rows(self, depth: int) -> np.ndarray:
        """The offsets of the margin rows that `_plan_margins` leaves to others."""
        return np.zeros(0, np.int64)

    def step_counting(self) -> tuple[int, int]:
        self.step(1)
        return self._count(self.spare)

    def population(self) -> int:
        return self._count(None)[0]

    def write_words(self, row: int, word: int, block: Array) -> None:
        self.tracker.forget()
        self._store(0, row, word, self.xp.ascontiguousarray(block, np.uint64))

    def fill_soup(self, density: float, seed: int) -> None:
        self.tracker.rest()
        self._fill_soup(density, seed)

    @abstractmethod
    def _free_memory(self) -> tuple[int, str]:
        """Free bytes, and a name for where they are."""

    @abstractmethod
    def _allocate(self, size: int) -> Array:
        """A buffer of so many uint32, all 0."""

    @abstractmethod
    def _store(self, plane: int, row: int, word: int, block: Array) -> None:
        """Store contiguous plain words, from this plane on."""

    @abstractmethod
    def _fill_soup(self, density: float, seed: int) -> None: ...

    @abstractmethod
    def _count(self, earlier: Array | None) -> tuple[int, int]:
        """The population, and how many cells differ from those of another buffer."""

    @abstractmethod
    def _wrap(self, plan: Wrap, background: int) -> None: ...

    @abstractmethod
    def _gather(self, plan: Gather, background: int) -> None: ...

    @abstractmethod
    def _spread_marks(self, maps: Maps, plan: Waking) -> None: ...
