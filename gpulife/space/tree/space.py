"""The unbounded plane, held as a quadtree."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from gpulife.backends import Backend, find_backend
from gpulife.backends.ranges import length
from gpulife.backends.words import PIECE_WORDS, Array, LiveWords
from gpulife.errors import GridTooLarge
from gpulife.rules import Rule
from gpulife.space.base import UNBOUNDED, SlowDigest, Snapshot, Space
from gpulife.space.box import Box, Mode
from gpulife.space.tree import building
from gpulife.space.tree.quadtree import TILE_LEVEL, Quadtree
from gpulife.space.tree.strides import Strides

if TYPE_CHECKING:
    from gpulife.backends.samples import Query
    from gpulife.space.tree.hashlife import HashLife

_WINDOW_LEVEL = 9  # of the squares that `occupied` gives
_MOST_WINDOWS = 2**22
_MOST_TILES_HASHED = 2**23  # more would take over a few seconds
_MOST_TILES_LISTED = 2**28


def suits_tree(rule: Rule) -> bool:
    return rule.reach == 1 and not rule.varies


@dataclass(frozen=True)
class TreeBox(Box):
    """Its methods cost what is live, not the area."""

    space: "TreeSpace"

    def quadtree(self, x: int = 0, y: int = 0) -> Quadtree:
        if self.background != self.space.background:
            return super().quadtree(x, y)
        return building.moved(building.cropped(self.space.tree, self.rows, self.columns), x, y)

    def live_words(self) -> Iterator[LiveWords]:
        if self.background != self.space.background:
            return super().live_words()
        tree = self.quadtree()
        if tree.count_squares(TILE_LEVEL) > _MOST_TILES_LISTED:
            raise GridTooLarge(f"the pattern has too many cells to list, {tree.population:,}: save it as .mc")
        return tree.live_words(self.rows, self.columns)

    def clear(self) -> None:
        self.space.place_tree(Quadtree.empty(1), self.rows, self.columns, "copy")

    def trimmed(self) -> Self:
        return type(self)(self.space, *self.quadtree().bounds, self.background)


class TreeSpace(Space):
    """The tree holds each cell XOR the background, on the host. Arrays are the backend's, as ever."""

    storage = "tree"
    topology = UNBOUNDED
    generations_per_pass = 1

    def __init__(self, backend: Backend, rule: Rule, tree: Quadtree, generation: int) -> None:
        self.backend, self.rule = backend, rule
        self.memory: int | None = None
        # A meter, which its reader resets. The seconds include the work that reading after a step needs.
        self.busy_seconds, self.busy_generations = 0.0, 0
        self._engine: HashLife | None = None
        self.strides = Strides()
        # If the engine is loaded, it has the cells, and the tree is what they were at that generation.
        self._tree, self._generation, self._is_loaded = tree, generation, False

    def __copy__(self) -> Self:
        return self.copy()

    @property
    def tree(self) -> Quadtree:
        if self._engine and self._is_loaded and self._engine.generation != self._generation:
            start = time.perf_counter()
            self._tree, self._generation = self._engine.cells(), self._engine.generation
            self.busy_seconds += time.perf_counter() - start
        return self._tree

    def _hold(self, tree: Quadtree, generation: int) -> None:
        self._tree, self._generation, self._is_loaded = tree, generation, False

    @property
    def generation(self) -> int:
        return self._engine.generation if self._engine and self._is_loaded else self._generation

    @generation.setter
    def generation(self, generation: int) -> None:
        self._hold(self.tree, generation)

    def copy(self, backend: str | Backend | None = None, rule: Rule | None = None) -> Self:
        if isinstance(backend, str):
            backend = find_backend(backend, small=True)
        rule = rule or self.rule
        return type(self)(
            backend or self.backend, rule, building.with_planes(self.tree, rule.planes), self.generation
        )

    def with_rule(self, rule: Rule) -> Self:
        return self.copy(rule=rule)

    # Measuring

    @property
    def rows(self) -> range:  # type: ignore[override]
        return range(self.tree.corner[1], self.tree.corner[1] + (1 << self.tree.level))

    @property
    def columns(self) -> range:  # type: ignore[override]
        return range(self.tree.corner[0], -self.tree.corner[0])

    @property
    def held(self) -> Box:
        return TreeBox(self, *self.tree.bounds, self.background)

    @property
    def copy_bytes(self) -> int:
        return sum(level.nbytes for level in (self.tree.leaves, *self.tree.branches))

    def population(self) -> int:
        return self.tree.population

    def highest_state(self) -> int:
        return max(self.background, int(building.pruned(self.tree).leaf_states().max()))

    def digest(self) -> int:
        box = self.box
        if self.tree.count_squares(TILE_LEVEL) > _MOST_TILES_HASHED or max(box.shape) > 2**62:
            raise SlowDigest
        return box.digest()

    def state(self) -> tuple[int, int]:
        try:
            return super().state()
        except SlowDigest:
            left, top = self.box.corner
            return building.fingerprint(building.moved(self.tree, -left, -top)), self.background

    def sample(self, query: "Query") -> Array:
        from gpulife.space.tree.samples import sample

        return self.backend.xp.asarray(sample(self.tree, query))

    # Reading and writing

    def occupied(self, rows: range, words: range, limit: int = PIECE_WORDS) -> Iterator[tuple[range, range]]:
        squares = math.prod(
            map(length, self.tree.window(_WINDOW_LEVEL, rows, range(64 * words.start, 64 * words.stop)))
        )
        if squares > _MOST_WINDOWS and self.tree.count_squares(_WINDOW_LEVEL) > _MOST_WINDOWS:
            raise GridTooLarge(f"the pattern has too many cells to go through, {self.population():,}")
        return self.tree.occupied(_WINDOW_LEVEL, rows, words)

    def read_words(self, rows: range, words: range) -> Array:
        block = self.backend.xp.asarray(self.tree.read_words(rows, words))
        return Box(self, rows, range(0), self.background).flip(block, words)

    def write_words(self, row: int, word: int, block: Array) -> None:
        rows, words = range(row, row + block.shape[1]), range(word, word + block.shape[2])
        block = self.backend.to_host(Box(self, rows, range(0), self.background).flip(block.copy(), words))
        self.place_tree(
            building.from_block(block, 64 * word, row), rows, range(64 * word, 64 * words.stop), "copy"
        )

    def make_room(self, rows: range, columns: range, sparse: bool = False) -> None:
        edges = rows.start - 1, rows.stop, columns.start, columns.stop
        self._hold(building.grown(self.tree, 1 + max(edge.bit_length() for edge in edges)), self.generation)

    def place_tree(self, tree: Quadtree, rows: range, columns: range, mode: Mode) -> None:
        own = self.tree
        if mode == "copy":
            own = building.combined(own, building.filled(rows, columns), "erase") if own.root else own
        if own.root:
            tree = building.combined(own, tree, "xor" if mode == "xor" else "or")
        self._hold(building.with_planes(tree, self.rule.planes), self.generation)

    def snapshot(self) -> Snapshot:
        return super().snapshot()._replace(tree=self.tree)

    def restore(self, snapshot: Snapshot) -> None:
        tree = snapshot.tree
        if tree is None:
            flip = Box(self, range(0), range(0), self.rule.background(snapshot.generation)).flip
            blocks = ((flip(block.copy(), range(0)), 64 * word, row) for row, word, block in snapshot.pieces)
            trees = (building.from_block(self.backend.to_host(block), *at) for block, *at in blocks)
            tree = building.union(trees, self.rule.planes)
        self._hold(tree, snapshot.generation)

    def fill_soup(self, density: float, seed: int) -> None:
        raise NotImplementedError

    # Stepping

    @property
    def under_way(self) -> int:
        """The generations of a stride that has paused."""
        return self._engine.under_way if self._engine and self._is_loaded else 0

    def prepare(self, generations: int, tune: bool = False) -> None:
        if generations and not self._engine:
            from gpulife.space.tree.self_check import checked_hashlife

            self._engine, self._is_loaded = checked_hashlife(self.rule), False

    def synchronize(self) -> None:
        pass

    def step(self, generations: int) -> None:
        self.step_for(generations, math.inf)

    def step_for(self, generations: int, seconds: float) -> None:
        self.prepare(generations)
        start, goal = time.perf_counter(), self.generation + generations
        try:
            while self.generation < goal and self._stride(goal - self.generation, start + seconds):
                pass
        finally:
            self.busy_seconds += time.perf_counter() - start
            self.busy_generations += generations - (goal - self.generation)

    def _stride(self, left: int, deadline: float) -> bool:
        """Work on one of HashLife's steps, and say whether there is time for another."""
        from gpulife.space.tree.memory import TreeFull

        self.prepare(left)
        engine, start = self._engine, time.perf_counter()
        assert engine
        engine.memory.limit = self.memory
        try:
            if not self._is_loaded:
                engine.load(self._tree, self._generation)
                self._is_loaded = True
            if not 0 < engine.under_way <= left:
                engine.begin(self.strides.begin(left, engine.memory.collections))
            is_done = engine.resume(deadline)
            self.strides.worked(time.perf_counter() - start, is_done, engine.memory.collections)
        except TreeFull as error:
            # A new engine, which knows nothing and so has more room, goes on with shorter strides.
            if not self._is_loaded or not (self.strides.shorten() or engine.strides_done):
                raise GridTooLarge(
                    f"the pattern outgrew memory at generation {self.generation:,}: {error}"
                ) from None
        finally:
            if engine.rescued is not None:
                if self._is_loaded:
                    self._hold(engine.rescued, engine.generation)
                self._engine = None
        return time.perf_counter() < deadline

    def step_counting(self) -> tuple[int, int]:
        before = self.tree
        self.step(1)
        after, start = self.tree, time.perf_counter()
        counts = after.population, building.combined(before, after, "xor").population
        self.busy_seconds += time.perf_counter() - start
        return counts
