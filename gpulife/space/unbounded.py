"""The unbounded plane, which moves its cells between a growing grid and a tree as they run faster."""

import copy
import math
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

from gpulife.backends import Backend, find_backend
from gpulife.backends.base import KernelMismatch, warn_once
from gpulife.backends.ranges import hull, length
from gpulife.backends.words import PIECE_WORDS, Array
from gpulife.errors import GridTooLarge, InputError
from gpulife.rules import Rule
from gpulife.space.base import AUTOMATIC, UNBOUNDED, Snapshot, Space, Storing
from gpulife.space.box import SMALL_BOX, Mode
from gpulife.space.growing import GrowingSpace
from gpulife.space.storage_choice import Accounts
from gpulife.space.tree.quadtree import HIGHEST_LEVEL, Quadtree
from gpulife.space.tree.space import TreeSpace, suits_tree

if TYPE_CHECKING:
    from gpulife.backends.samples import Query

_CALLS_AHEAD = 4  # a caller that limits the seconds is taken to make so many more calls


def _inner(name: str) -> Any:
    return property(lambda self: getattr(self.inner, name))


def _area(rows: range, columns: range) -> int:
    return length(rows) * length(columns)


class UnboundedSpace(Space):
    topology = UNBOUNDED
    paces_itself, longest_step = True, 2 ** (HIGHEST_LEVEL - 10)
    backend, rule, storage, generations_per_pass = map(
        _inner, ("backend", "rule", "storage", "generations_per_pass")
    )
    rows, columns, held, box, copy_bytes = map(_inner, ("rows", "columns", "held", "box", "copy_bytes"))

    def __init__(self, inner: Space, storing: Storing = AUTOMATIC) -> None:
        self.inner, self.storing = inner, storing
        backend, rule = inner.backend, inner.rule
        speed = 1e13 if backend.is_gpu else 1e8 if backend.is_for_checking else 1e11
        self._accounts = Accounts(max(1, rule.planes - 1) ** 2 / speed, reluctant=backend.is_for_checking)
        self.can_be_tree = suits_tree(rule)  # False, too, once a tree has failed

    @classmethod
    def empty(
        cls, backend: str | Backend, rule: Rule, generation: int, rows: range, columns: range, sparse: bool
    ) -> Self:
        if sparse and suits_tree(rule) and _area(rows, columns) > SMALL_BOX and not rule.needs_bounded_grid:
            found = find_backend(backend, small=True) if isinstance(backend, str) else backend
            space = cls(TreeSpace(found, rule, Quadtree.empty(rule.planes), generation))
            space.make_room(rows, columns)
            return space
        return cls(GrowingSpace.empty(backend, rule, UNBOUNDED, generation, rows, columns))

    def __copy__(self) -> Self:
        return type(self)(copy.copy(self.inner), self.storing)

    def copy(self, backend: str | Backend | None = None, rule: Rule | None = None) -> Self:
        return type(self)(self._suited_to(rule or self.rule).copy(backend, rule), self.storing)

    def with_rule(self, rule: Rule) -> Self:
        return type(self)(self._suited_to(rule).with_rule(rule), self.storing)

    def _suited_to(self, rule: Rule) -> Space:
        if suits_tree(rule):
            return self.inner
        if self.storing.storage == "tree":
            raise InputError(f"a tree cannot hold the rule {rule.text}: choose the storage auto")
        return self._as_dense()

    # Changing over

    def store(self, storing: Storing) -> None:
        self.can_be_tree = suits_tree(self.rule)
        if storing.storage == "tree" and not self.can_be_tree:
            raise InputError(
                f"a tree needs a rule of range 1 that is the same at all times, not {self.rule.text}"
            )
        if storing.storage != "auto":
            self.inner = self._as_tree() if storing.storage == "tree" else self._as_dense()
        self.storing = storing

    def _as_tree(self) -> Space:
        if self.storage == "tree":
            return self.inner
        return TreeSpace(self.backend, self.rule, self.inner.box.quadtree(), self.generation)

    def _as_dense(self) -> Space:
        if self.storage == "dense":
            return self.inner
        box = self.box
        backend = "auto" if self.backend.request == "auto" else self.backend
        dense = GrowingSpace.empty(backend, self.rule, UNBOUNDED, self.generation, box.rows, box.columns)
        dense.write_pieces(self.inner.snapshot().pieces)
        return dense

    @property
    def _may_change(self) -> bool:
        return self.can_be_tree and self.storing.storage == "auto"

    def make_room(self, rows: range, columns: range, sparse: bool = False) -> None:
        if self._may_change and self.storage == "dense":
            own, needed = self.held.area, _area(hull(self.rows, rows), hull(self.columns, columns))
            if needed > max(SMALL_BOX, 16 * (own + (0 if sparse else _area(rows, columns)))):
                self.inner = self._as_tree()
        self.inner.make_room(rows, columns)

    def restore(self, snapshot: Snapshot) -> None:
        if snapshot.tree and self.storage == "dense":
            tree = TreeSpace(self.backend, self.rule, snapshot.tree, snapshot.generation)
            if self._may_change:
                self.inner = tree
                return
            snapshot = tree.snapshot()
        self.inner.restore(snapshot)

    # Stepping

    def step(self, generations: int) -> None:
        self.step_for(generations, math.inf)

    def step_for(self, generations: int, seconds: float) -> None:
        goal, deadline = self.generation + generations, time.perf_counter() + seconds
        while left := goal - self.generation:
            turn = self._tree_turn if self.storage == "tree" else self._dense_turn
            turn(left, deadline - time.perf_counter(), _CALLS_AHEAD * seconds)
            if time.perf_counter() > deadline:
                return

    def _allowance(self, area: int, left: int, horizon: float) -> float:
        return self._accounts.allowance(min(self._accounts.dense_seconds(area, left), horizon))

    def _dense_turn(self, left: int, seconds: float, horizon: float) -> None:
        dense, accounts, area = self.inner, self._accounts, _area(self.rows, self.columns)
        allowance, start = self._allowance(area, left, horizon), time.perf_counter()
        if self._may_change and accounts.affords_trial(allowance, area, dense.population):
            self.inner = self._as_tree()
            accounts.stepped_as_tree(time.perf_counter() - start, 0)
            return
        generations = min(left, accounts.dense_turn(area, seconds, dense.generations_per_pass))
        try:
            dense.step(generations)
        except GridTooLarge:
            if not self._may_change:
                raise
            self.inner = self._as_tree()
        else:
            accounts.stepped_densely(area, generations, time.perf_counter() - start)

    def _tree_turn(self, left: int, seconds: float, horizon: float) -> None:
        tree, accounts = self.inner, self._accounts
        assert isinstance(tree, TreeSpace)
        # Finding the box costs about as much as a short step, so it is done only when a turn is used up.
        if self._may_change and tree.busy_seconds >= accounts.tree_turn:
            area = tree.box.area
            accounts.stepped_as_tree(tree.busy_seconds, accounts.dense_seconds(area, tree.busy_generations))
            tree.busy_seconds = tree.busy_generations = 0
            allowance = self._allowance(area, left, horizon)
            if not accounts.renew_tree_turn(allowance, area, tree.under_way) and self._leave_tree():
                return
        if self._may_change:
            horizon = min(horizon, accounts.tree_patience(tree.strides.length))
            seconds = min(seconds, accounts.tree_turn - tree.busy_seconds)
        tree.memory, tree.strides.patience = self.storing.memory, horizon
        try:
            tree.step_for(left, seconds)
        except KernelMismatch as mismatch:
            if not self._may_change or not self.backend.automatic:
                raise
            warn_once(f"gpulife: {mismatch}. Going on with no tree.")
            self.inner, self.can_be_tree = self._as_dense(), False
        except GridTooLarge:
            if not self._may_change or not self._leave_tree():
                raise
            self.can_be_tree = False

    def _leave_tree(self) -> bool:
        """False if no grid would fit."""
        start = time.perf_counter()
        try:
            self.inner = self._as_dense()
        except GridTooLarge:
            return False
        self._accounts.tree_lost(time.perf_counter() - start)
        return True

    def step_counting(self) -> tuple[int, int]:
        try:
            return self.inner.step_counting()
        except GridTooLarge:
            if not self._may_change or self.storage == "tree":
                raise
        self.inner = self._as_tree()
        return self.inner.step_counting()

    # The rest is the same in either storage.

    @property
    def generation(self) -> int:
        return self.inner.generation

    @generation.setter
    def generation(self, generation: int) -> None:
        self.inner.generation = generation

    def prepare(self, generations: int, tune: bool = False) -> None:
        self.inner.prepare(generations, tune)

    def synchronize(self) -> None:
        self.inner.synchronize()

    def population(self) -> int:
        return self.inner.population()

    def digest(self) -> int:
        return self.inner.digest()

    def state(self) -> tuple[int, int]:
        return self.inner.state()

    def highest_state(self) -> int:
        return self.inner.highest_state()

    def fill_soup(self, density: float, seed: int) -> None:
        self.inner.fill_soup(density, seed)

    def sample(self, query: "Query") -> Array:
        return self.inner.sample(query)

    def snapshot(self) -> Snapshot:
        return self.inner.snapshot()

    def occupied(self, rows: range, words: range, limit: int = PIECE_WORDS) -> Iterator[tuple[range, range]]:
        return self.inner.occupied(rows, words, limit)

    def read_words(self, rows: range, words: range) -> Array:
        return self.inner.read_words(rows, words)

    def write_words(self, row: int, word: int, block: Array) -> None:
        self.inner.write_words(row, word, block)

    def read_slices(self, zs: range, ys: range, columns: range, host: bool = False) -> Array:
        return self.inner.read_slices(zs, ys, columns, host)

    def write_slices(self, zs: range, y: int, column: int, cells: Array) -> None:
        self.inner.write_slices(zs, y, column, cells)

    def place_tree(self, tree: Quadtree, rows: range, columns: range, mode: Mode) -> None:
        self.inner.place_tree(tree, rows, columns, mode)
