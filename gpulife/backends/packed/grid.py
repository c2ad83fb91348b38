"""A grid of bit planes in two buffers (layout.py)."""

import copy
import math
from abc import abstractmethod
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from gpulife.backends import self_check
from gpulife.backends.base import KernelMismatch, Trial
from gpulife.backends.grid import Grid
from gpulife.backends.hashing import ALL, ONE, density_threshold
from gpulife.backends.memory import ALWAYS_FITS, require_room
from gpulife.backends.packed.choice import choose_stepper
from gpulife.backends.packed.layout import Layout
from gpulife.backends.packed.margins import Gather, Wrap, plan_margins
from gpulife.backends.packed.skipping import Action, Knowledge, at_rest, decide
from gpulife.backends.packed.stepper import Changes, Stepper
from gpulife.backends.packed.tile_bitmaps import TILE_ROWS, TILES_A_BAND, TileBitmaps, Waking, bytes_to_track
from gpulife.backends.words import PIECE_WORDS, Array, pack, pieces
from gpulife.parallel.ranks import ALONE, Ranks
from gpulife.rules import Rule, Topology
from gpulife.rules.families.selection import ByPosition

if TYPE_CHECKING:
    from gpulife.backends.packed.backend import PackedBackend
    from gpulife.backends.samples import Query

_FEWEST_ROWS_TO_TRACK = 64  # of a slice; with fewer, the bitmaps' links would be much of the memory
_SAMPLED_BANDS = 16


class Neighbours(Protocol):
    """The other bands of a larger grid, with which this one must keep time. See space/split/."""

    def depth_for(self, generations: int) -> int: ...

    def take_pass(self, grid: "PackedGrid", depth: int, changes: Changes | None) -> None: ...

    def is_sent(self, margin_rows: np.ndarray) -> np.ndarray:
        """Which of the rows at these offsets they fill."""


class PackedGrid(Grid):
    """With `band`, it holds only those rows (whole slices in 3D), and the other `ranks` hold the rest."""

    backend: "PackedBackend"
    neighbours: Neighbours | None = None
    fewest_cells_to_track: int
    is_trial = False  # a grid of a self-check, which starts no others
    may_rest = True

    def __init__(
        self,
        backend: "PackedBackend",
        rule: Rule,
        topology: Topology,
        band: range | None = None,
        ranks: Ranks = ALONE,
    ) -> None:
        super().__init__(backend, rule, topology)
        self.machine, self.xp, self._ranks = backend.machine, backend.xp, ranks
        whole = len(self.rows)
        self.rows = self.rows if band is None else band
        stepper = choose_stepper(self.machine, rule, topology, self.rows)

        def bytes_for(topology: Topology) -> int:
            rows = -(-math.prod(topology.shape[:-1]) * len(self.rows) // whole)
            layout = stepper.layout_for(topology, range(rows))
            tracking = self._is_worth_tracking(topology) * bytes_to_track(layout, stepper.tile_width)
            return 2 * 4 * layout.size + tracking

        if bytes_for(topology) > ALWAYS_FITS or self.xp is not np:
            free, where = self.machine.free_memory(), self.machine.memory_name
            if ranks.size > 1:
                free //= ranks.neighbours if self.xp is np else 1
                where += f", for the share of one rank in {ranks.size},"
            require_room(topology, bytes_for, free, where)
        self._adopt(stepper)
        self._is_trackable = self._is_worth_tracking(topology)
        self.cells, self.spare = (self.machine.allocate(self.layout.size) for _ in range(2))
        if isinstance(turn := rule.turns[0], ByPosition):
            for rows, words in pieces(self.rows, self.words, PIECE_WORDS // 4):
                kinds, which = turn.region_rows(rows, self.columns[64 * words.start : 64 * words.stop])
                block = pack(np, kinds, turn.region_planes).take(which, axis=1)
                self._store(rule.planes, rows.start, words.start, self.xp.asarray(block))

    def _adopt(self, stepper: Stepper) -> None:
        self.stepper, self.rule, self.layout = stepper, stepper.rule, stepper.layout
        self.known = Knowledge()
        self._margin_plans: dict[int, Wrap | Gather] = {}
        self._wakings: dict[int, Waking] = {}
        self._trusted: dict[str, bool] = {}
        self._generations_asked = 0  # of `step`, in all

    def change_rule(self, rule: Rule) -> bool:
        earlier, stepper = self.stepper, choose_stepper(self.machine, rule, self.topology, self.rows)
        if stepper.layout != self.layout or isinstance(rule.turns[0], ByPosition):
            return False
        self._adopt(stepper)
        try:
            self.check_kernels()
        except BaseException as error:
            self._adopt(earlier)
            if isinstance(error, KernelMismatch):
                return False
            raise
        return True

    # Self-checks

    def check_kernels(self) -> None:
        """Raise KernelMismatch unless the kernels that it cannot do without pass their self-check."""
        self.backend.require("storage", partial(self_check.try_storage, self.backend))
        self.backend.require(self_check.kind_of(self), partial(self_check.try_stepping, self))

    def _trusts(self, feature: str, trial: Trial, ranks: Ranks = ALONE) -> bool:
        if feature not in self._trusted:
            trusts = partial(self.backend.trusts, f"{feature} with {self_check.kind_of(self)}", trial)
            self._trusted[feature] = self.is_trial or all(ranks.each(trusts))
        return self._trusted[feature]

    def _trusts_skipping(self, depth: int) -> bool:
        feature = "skipping" if depth > 1 else "skipping a generation at a time"
        feature += " on four phases" * (self.layout.phases == 4)
        return self._trusts(feature, partial(self_check.try_skipping, self, depth > 1), self._ranks)

    def _trusts_variant(self, variant: Any) -> bool:
        def plan(trial: PackedGrid) -> list[int]:
            trial.stepper.variant = variant
            return [variant.depth]

        return self._trusts(str(variant), partial(self_check.try_stepping, self, plan))

    # Reading and writing

    def cells_to_write(self) -> Array:
        """The one way to the buffer for anything but a pass, since a write makes the marks stale."""
        self.known = self.known.after_write()
        return self.cells

    def copy_from(self, source: Grid) -> None:
        if type(source) is not type(self) or source.layout != self.layout:
            super().copy_from(source)
            return
        states = slice(self.layout.planes * self.layout.plane_size)
        self.cells_to_write()[states], self.generation = source.cells[states], source.generation
        self.seed = source.seed

    def stored_planes(self) -> Array:
        return self.cells.view(np.uint64).reshape(-1, self.layout.plane_size // 2)[: self.layout.planes]

    def plain_words(self, plane: Array, rows: range, words: range) -> Array:
        twin = copy.copy(self)
        twin.cells, twin.layout = plane.view(np.uint32), self._one_plane
        return twin.read_words(rows, words)

    @cached_property
    def _one_plane(self) -> Layout:
        return replace(self.layout, planes=1, region_planes=0)

    def write_words(self, row: int, word: int, block: Array) -> None:
        self._store(0, row, word, self.xp.ascontiguousarray(block, np.uint64))

    def fill_soup(self, density: float, seed: int) -> None:
        self.known = at_rest(self.stepper.tracked_depth, math.prod(self.topology.shape))
        self._fill_soup(np.array([seed, density_threshold(density)], np.uint64))

    def population(self) -> int:
        return self._count(None)[0]

    def sample(self, query: "Query") -> Array:
        is_trusted = self._trusts("pictures", partial(self_check.try_sampling, self.backend))
        return self._sample(query) if is_trusted else super().sample(query)

    # Stepping

    @property
    def generations_per_pass(self) -> int:  # type: ignore[override]
        return math.lcm(self.stepper.depth_for(2**62), self.stepper.tracked_depth)

    def prepare(self, generations: int, tune: bool = False) -> None:
        cells = self.cells_to_write()  # trials overwrite the spare buffer
        if tune:
            self.stepper.tune(cells, self.spare, self._trusts_variant)
        self.tune_for(generations)
        self.stepper.prepare(cells, self.spare, generations)
        self.fill_margins(self.stepper.depth_for(max(generations, 1)))
        depth = self.stepper.tracked_depth
        if self._may_track and self.known.resting + depth <= generations and self._trusts_skipping(depth):
            self.wake_afresh(depth)
            self.wake(depth)
            self.stepper.advance(cells, self.spare, range(1), depth, self.generation, self.bitmaps.changes)

    def tune_for(self, generations: int) -> None:
        """Tune the kernel, if the grid will have stepped for long enough after so many more generations."""
        if self.stepper.wants_tuning(self._generations_asked + generations):
            self.stepper.tune(self.cells_to_write(), self.spare, self._trusts_variant)

    def step(self, generations: int) -> None:
        if generations >= self.stepper.deepest:
            self.tune_for(generations)
        self._generations_asked += generations
        if not self.skipping:
            self.known = Knowledge()
        while generations:
            depth = (
                self.neighbours.depth_for(generations) if self.neighbours else self._depth_for(generations)
            )
            if self._may_track:
                depth = self._pass_with_skipping(depth, generations)
            else:
                self._take_pass(depth, None)
            generations -= depth

    def step_counting(self) -> tuple[int, int]:
        self.step(1)
        return self._count(self.spare)

    def _depth_for(self, generations: int) -> int:
        return self.stepper.depth_for(generations)

    def _take_pass(self, depth: int, changes: Changes | None) -> None:
        self.stepper.begin(self.seed, self.generation)
        if self.neighbours:
            self.neighbours.take_pass(self, depth, changes)
        else:
            self._pass(depth, changes)
        self.cells, self.spare, self.generation = self.spare, self.cells, self.generation + depth

    def _pass(self, depth: int, changes: Changes | None) -> None:
        """Write into the spare buffer the cells so many generations on."""
        self.fill_margins(depth)
        self.stepper.advance(self.cells, self.spare, self.layout.span, depth, self.generation, changes)

    def _margins(self, generations: int) -> Wrap | Gather:
        if generations not in self._margin_plans:
            plan, _ = self._plan_margins(generations)
            self._margin_plans[generations] = type(plan)(*map(self.xp.asarray, plan))
        return self._margin_plans[generations]

    def _plan_margins(self, generations: int) -> tuple[Wrap | Gather, np.ndarray]:
        """What this grid fills itself, and the offsets of the margin rows that its neighbours fill."""
        plan = plan_margins(self.layout, self.topology, generations * self.rule.reach)
        if not self.neighbours or not isinstance(plan, Wrap):
            return plan, np.zeros(0, np.int64)
        is_sent = self.neighbours.is_sent(plan.rows[:, 0])
        return plan._replace(rows=plan.rows[~is_sent]), plan.rows[is_sent, 0]

    # Skipping settled tiles: see skipping.py

    def _is_worth_tracking(self, topology: Topology) -> bool:
        is_large = math.prod(topology.shape) >= self.fewest_cells_to_track
        return is_large and topology.height >= _FEWEST_ROWS_TO_TRACK

    def track_always(self, may_rest: bool = False) -> None:
        """Skip settled tiles even where it does not pay, so that a small grid can show that it is exact."""
        self._is_trackable, self.may_rest = True, may_rest

    @property
    def _may_track(self) -> bool:
        # Rules that take two turns may: a generation a pass, a tile is compared with itself two before.
        return self.skipping and self._is_trackable and not self.rule.is_random

    @cached_property
    def bitmaps(self) -> TileBitmaps:
        return TileBitmaps(self.layout, self.stepper.tile_width, self.xp)

    def _pass_with_skipping(self, depth: int, generations: int) -> int:
        """Take a pass of this depth or, if so many generations allow, the best for skipping. Gives which."""
        tracked_depth = self.stepper.tracked_depth
        if not self.known.resting and tracked_depth <= generations:
            depth = tracked_depth
        action = decide(self.known, self.generation, depth, tracked_depth)
        if action.tracked and not self._trusts_skipping(depth):
            self._is_trackable, action = False, Action(Knowledge())
        self.known = Knowledge()  # in case the pass is interrupted
        self._take_pass(depth, self._wake_for(action, depth) if action.tracked else None)
        self.known = action.after
        if action.review and self.may_rest and (excess := self._excess_awake(depth)) > 0:
            self.known = at_rest(tracked_depth, math.prod(self.topology.shape), excess)
        return depth

    def _wake_for(self, action: Action, depth: int) -> Changes:
        bitmaps = self.bitmaps
        if not action.spreads:
            self.wake_afresh(depth)
        for spread in range(action.spreads):
            if spread:
                bitmaps.changed[...] = bitmaps.awake
            self.wake(depth)
        if action.refresh_spare:
            self.spare[...] = self.cells
        bitmaps.changed.fill(0)
        return bitmaps.changes

    def wake(self, generations: int) -> None:
        """Wake just the tiles that the marks can reach in so many generations."""
        if generations not in self._wakings:
            margins, sent_rows = self._plan_margins(generations)
            links, offsets, spread = self.bitmaps.plan(margins, generations * self.rule.reach, sent_rows)
            self._wakings[generations] = Waking(self.xp.asarray(links), self.xp.asarray(offsets), spread)
        self._spread_marks(self.bitmaps, self._wakings[generations])

    def wake_afresh(self, generations: int) -> None:
        """Wake every tile that might change, when the marks say nothing."""
        self.bitmaps.awake_cells.fill(ALL)

    def _excess_awake(self, depth: int) -> float:
        """0 where tracking just pays, and 1 with everything awake.

        The busiest rank sets the pace, and deciding by it keeps all of them tracking the same passes.
        """
        worth = self.stepper.worth_tracking(depth)
        return (max(self._ranks.allgather(self._awake_share(depth))) - worth) / (1 - worth)

    def _awake_share(self, depth: int) -> float:
        """About how much of a dense pass's work the next tracked one would do."""
        self.wake(depth)
        layout, bitmaps = self.layout, self.bitmaps
        sampled = slice(None, None, -(-bitmaps.bands // _SAMPLED_BANDS))
        strips = np.arange(0, bitmaps.columns, self.stepper.tracked_width // bitmaps.tile_width)
        awake = np.bitwise_or.reduceat(self.backend.to_host(bitmaps.awake_cells[sampled]), strips, axis=1)
        # As many rows as a change can cross are stepped again, to lead into the awake ones.
        for _ in range(depth * self.rule.reach // TILE_ROWS):
            awake = awake | awake << ONE | awake >> ONE
        tiles_below = -(-len(layout.span) // TILE_ROWS) - TILES_A_BAND * np.arange(bitmaps.bands)[sampled]
        tiles = np.minimum(tiles_below, TILES_A_BAND)
        return float(np.minimum(np.bitwise_count(awake).mean(axis=1), tiles).sum() / tiles.sum())

    # What each backend provides

    @abstractmethod
    def _store(self, plane: int, row: int, word: int, block: Array) -> None:
        """Store contiguous plain words, from this plane on."""

    @abstractmethod
    def _fill_soup(self, soup: np.ndarray) -> None:
        """`soup` is the seed and the threshold."""

    @abstractmethod
    def _count(self, earlier: Array | None) -> tuple[int, int]:
        """The population, and how many cells differ from those of another buffer."""

    @abstractmethod
    def _sample(self, query: "Query") -> Array: ...

    @abstractmethod
    def fill_margins(self, generations: int) -> None:
        """Fill as much of the margins as so many generations read."""

    @abstractmethod
    def _spread_marks(self, bitmaps: TileBitmaps, plan: Waking) -> None: ...
