"""What a stepping kernel provides to a packed grid."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from gpulife.backends.packed.layout import Layout
from gpulife.backends.words import Array
from gpulife.rules import Rule, Topology

NARROW_TILE = 16  # cells


class Changes(NamedTuple):
    """The bitmaps (tile_bitmaps.py) of the tiles to step and to mark, each from the first cell's entry on."""

    awake: Array
    changed: Array


Launch = Callable[[Array, Array, Changes | None], Any]  # a planned pass, given its source, target and bitmaps


class Stepper(ABC):
    """One kind of kernel, for one rule and one grid.

    `machine` is the backend's: a CPU target or a CUDA device. A constructor is quick; compiling waits
    for `prepare` or the first pass.
    """

    name: str
    phases = 2
    paired: bool
    min_bundles = 1
    deepest = 1  # the most generations that it could ever fuse
    tracked_depth = 1  # of the deepest passes that skip settled tiles
    tracked_width = 64  # how many cells side by side it must step if any of them is awake
    variant: Any = None  # the shape of the kernel, where a trial may choose among several

    def __init__(self, machine: Any, rule: Rule, topology: Topology, rows: range) -> None:
        self.machine, self.rule, self.topology = machine, rule, topology
        if not topology.unrolls(rule.mirror_symmetric) or topology.depth:
            self.deepest = 1
        # On a flat grid, deep margins would be most of the memory and of the work.
        self.deepest = max(1, min(self.deepest, topology.height // 4))
        self.layout = self.layout_for(topology, rows)

    def layout_for(self, topology: Topology, rows: range) -> Layout:
        slices = len(rows) // topology.height if topology.depth else None
        return Layout(
            planes=self.rule.planes,
            region_planes=self.rule.region_planes,
            width=topology.width,
            height=topology.height if slices else len(rows),
            slices=slices,
            first_row=rows.start,
            margin=self.deepest * self.rule.reach,
            phases=self.phases,
            paired=self.paired,
            min_bundles=self.min_bundles,
        )

    @property
    def tile_width(self) -> int:
        """In cells. At one generation a pass, narrow tiles would not repay their larger bitmaps."""
        return NARROW_TILE if self.deepest > 1 else 32 * self.phases

    def edges(self, generation: int) -> tuple[int, int, int]:
        """The height of a plane with dead edges, else 0; then the background now and a generation on."""
        height = self.topology.height if self.topology.has_dead_edges else 0
        return height, self.rule.background(generation), self.rule.background(generation + 1)

    def depth_for(self, generations: int) -> int:
        """How many of so many generations the next pass should take."""
        return min(generations, self.deepest)

    def depths_in(self, generations: int) -> Iterator[int]:
        """The depths of the passes that a run of so many generations takes."""
        while generations:
            yield (depth := self.depth_for(generations))
            generations %= depth

    def worth_tracking(self, depth: int) -> float:
        """The share of the grid awake, at which a tracked pass is no faster than a dense one."""
        # A light pass is bound by memory, which scattered tiles use badly.
        return 0.4 if depth == 1 and self.operations_per_word() < 50 else 0.7

    def begin(self, seed: int, generation: int) -> None:  # noqa: B027
        """Called before each pass, for the steppers that make random draws."""

    @abstractmethod
    def advance(
        self, source: Array, target: Array, rows: range, depth: int, generation: int, changes: Changes | None
    ) -> None:
        """Write into `target` these rows of `layout.span`, `depth` generations on from `source`.

        The source's margins are filled `depth * reach` cells deep, and it is left as it is. The target's
        margins, and the row after an odd number of rows, may be overwritten with anything.
        With `changes`, the depth is at most `tracked_depth`, and `rows` starts at a band of the bitmaps.
        """

    def prepare(self, source: Array, target: Array, generations: int) -> None:  # noqa: B027
        """Compile what so long a run needs. It may overwrite `target`."""

    def wants_tuning(self, generations: int) -> bool:
        """Whether a grid that steps so many generations in all gains by calling `tune`."""
        return False

    def tune(self, source: Array, target: Array, is_trusted: Callable[[Any], bool]) -> None:  # noqa: B027
        """Time the variants, unless that was done before, and take the fastest that is trusted."""

    @abstractmethod
    def describe(self) -> str:
        """The kernel and its cost, in a line."""

    @abstractmethod
    def source_code(self) -> str:
        """The code that is generated for the rule."""

    @abstractmethod
    def operations_per_word(self) -> float:
        """The fewest bitwise instructions that this kernel's method needs to step a word of cells."""
