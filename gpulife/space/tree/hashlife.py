"""Stepping a quadtree by HashLife."""

import math
import time
from typing import NamedTuple

import numpy as np

from gpulife.backends.cpu.machine import Processor
from gpulife.errors import GridTooLarge
from gpulife.parallel.threads import parallel_for, thread_count
from gpulife.rules import Rule
from gpulife.space.tree import building, recursion, table
from gpulife.space.tree.leaves import BATCH, CIRCUIT_SIDE, LeafStepper, leaf_stepper
from gpulife.space.tree.memory import Memory, Table
from gpulife.space.tree.quadtree import HIGHEST_LEVEL, LEAF_LEVEL, Quadtree
from gpulife.space.tree.recursion import BATCHES, BEGIN, FULL, LEVEL, LIST, PART, STILL, THREAD, TOTAL

_EFFORT = 20_000  # results between two looks at the clock, which is a few milliseconds
_MOST_THREADS = 16
_WIDE_BATCH = 2  # nodes; where batches are smaller on average, a second thread would only repeat the first


class _Worker(NamedTuple):
    """One thread's part, as `recursion.advance` takes it."""

    lists: np.ndarray
    frames: np.ndarray
    status: np.ndarray
    node_stretch: np.ndarray
    leaf_stretch: np.ndarray
    keys: np.ndarray
    sources: np.ndarray
    stepper: LeafStepper


class HashLife:
    """A pattern, and all that is known of the future of its squares."""

    def __init__(self, processor: Processor, rule: Rule, memory: int | None = None) -> None:
        self.rule, self._stepper = rule, leaf_stepper(processor, rule)
        self.method = "circuit" if self._stepper.sweep else "decision tree"
        self._base = self._stepper.side.bit_length()  # the level of nodes whose children are leaves
        self._most_threads, self._threads = min(thread_count(), _MOST_THREADS), 1
        self.memory = Memory(rule.planes * self._stepper.side // 2, self._most_threads, memory)
        self._tags: dict[tuple[int, int], int] = {}
        self._planned: object = None
        self.strides_done = 0
        self._new_stacks(0)
        self.generation, self._level = 0, self._base + 3
        self.under_way = 0  # the generations of a step that has paused
        # Ctrl-C, or a lack of memory, in the middle of growing or collecting leaves the tables useless.
        self.rescued: Quadtree | None = None

    def _new_stacks(self, levels: int, root: int = 0) -> None:
        """The root is in one array with the stacks' lists, since a collection renumbers them together."""
        held, memory = np.zeros(1 + self._most_threads * levels * 3 * LIST, np.uint32), self.memory
        held[0], workers = root, []
        for thread, lists in enumerate(held[1:].reshape(self._most_threads, levels, 3 * LIST)):
            status = np.zeros(32, np.int64)  # long enough to have its cache line to itself
            status[THREAD] = thread
            stretches = memory.nodes.stretches[thread], memory.leaves.stretches[thread]
            keys = np.empty(max(4 * LIST, memory.leaves.rows.shape[1] * BATCH), np.uint32)
            stepper = self._stepper._replace(strips=self._stepper.strips.copy())
            frames, sources = np.zeros((levels, 8), np.int64), np.empty(BATCH, np.uint32)
            workers.append(_Worker(lists, frames, status, *stretches, keys, sources, stepper))
        self._held, self._workers = held, workers

    def _make_room(self, threads: int, nodes: int, leaves: int) -> None:
        if self.memory.hand_out(threads, nodes, leaves):
            return
        if not self.under_way:
            self._held[1:] = 0
        self.rescued = self.cells()
        self.memory.make_room((2 * threads * nodes, 2 * threads * leaves), self._held)
        self.rescued = None
        self._make_room(threads, nodes, leaves)

    def warm_up(self) -> None:
        """Load the kernels now, so that no step's time includes that."""
        self.load(Quadtree.empty(self.rule.planes), 0)
        self.begin(1)
        self.resume(math.inf)
        self.strides_done = 0

    # Cells in and out

    def load(self, tree: Quadtree, generation: int) -> None:
        """Replace the pattern. What is known of its squares still holds."""
        self.under_way, self._held[:] = 0, 0
        if self._stepper.side == CIRCUIT_SIDE:  # A leaf here is four of the tree's.
            quarters, *branches = tree.branches
            self._make_room(1, tree.node_count, len(quarters))
            rows = np.ascontiguousarray(tree.leaves[quarters].transpose(0, 3, 1, 4, 2))
            numbers = self._found(self.memory.leaves, rows)
        else:  # It is a quarter of one.
            branches = list(tree.branches)
            self._make_room(1, tree.node_count, 4 * len(tree.leaves))
            halves = np.stack([tree.leaves & 15, tree.leaves >> 4], axis=1).reshape(-1, 2, tree.planes, 2, 4)
            rows = halves.transpose(0, 3, 1, 2, 4).astype(np.uint16, order="C")
            numbers = self._joined(self._found(self.memory.leaves, rows))
        for children in branches:
            numbers = self._joined(numbers[children])
        self._held[0], self._level, self.generation = numbers[tree.root], tree.level, generation

    def cells(self) -> Quadtree:
        nodes, leaves = self.memory.nodes.rows, self.memory.leaves.rows
        found, levels = np.unique([0, self._held[0]]), list[np.ndarray]()
        small, planes, root = self._stepper.side < CIRCUIT_SIDE, self.rule.planes, len(found) - 1
        for _ in range(self._level, LEAF_LEVEL + (not small), -1):
            found, children = building.reached(nodes[found, :4])
            levels.insert(0, children)
        if small:
            four = leaves[nodes[found, :4] & table.LEAF - 1].view(np.uint16).reshape(-1, 2, 2, planes, 4)
            rows = (four[:, :, 0] | four[:, :, 1] << 4).swapaxes(1, 2).astype(np.uint8).reshape(-1, planes, 8)
        else:
            rows = leaves[found & table.LEAF - 1].view(np.uint8).reshape(-1, planes, 2, 8, 2)
            rows = rows.transpose(0, 2, 4, 1, 3).reshape(-1, planes, 8)
            is_live = rows.view(np.uint64).any(axis=(1, 2))
            levels.insert(0, (is_live * is_live.cumsum()).astype(np.int32).reshape(-1, 2, 2))
            rows = np.concatenate([rows[:1], rows[is_live]])
        return building.shrunk(Quadtree(rows, tuple(levels), root))

    def _found(self, where: Table, keys: np.ndarray) -> np.ndarray:
        keys = keys.reshape(-1).view(np.uint32)
        found = np.empty(len(keys) // (where.rows.shape[1] // 2 * 2), np.uint32)
        find = table.find_nodes if where is self.memory.nodes else table.find_leaves
        find(where.arrays, where.stretches[0], keys, len(found), found)
        return found

    def _joined(self, children: np.ndarray) -> np.ndarray:
        return self._found(self.memory.nodes, children)

    # Stepping

    def begin(self, generations: int) -> None:
        """Start a step, in place of any that is under way."""
        self.under_way = 0
        # Cells must start in the middle quarter, and not have time to leave the middle half.
        while self._level < max(generations.bit_length() + 3, self._base + 3) or not self._is_central():
            self._double()
        now, then = (self.rule.background(self.generation + later) for later in (0, 1))
        wanted, top = (generations, self._level, now if now != then else 0), self._level - self._base
        if wanted != self._planned:
            self._orders, self._planned = self._plan(*wanted), wanted
        if len(self._workers[0].lists) <= top:
            self._new_stacks(top + 5, self._held[0])
        for lists, frames, status, *_ in self._workers:
            lists[top, 0], frames[top, :3], status[LEVEL] = self._held[0], (BEGIN, PART, 1), top
        self._stepper.backgrounds[:] = now, then
        self.under_way, self._threads = generations, 1

    def resume(self, deadline: float) -> bool:
        """Work on the step until it is done, which it says, or `time.perf_counter()` passes the deadline."""
        top = len(self._orders)
        while not (done := [each for each in self._workers if each.status[LEVEL] == top]):
            self._work()
            if time.perf_counter() > deadline:
                return False
        root, generation = done[0].lists[top - 1, 0], self.generation + self.under_way
        # One assignment, so that Ctrl-C cannot come in the middle.
        self._held[0], self._level, self.generation, self.under_way = root, self._level - 1, generation, 0
        self.strides_done += 1
        return True

    def _work(self) -> None:
        threads, status = self._threads, self._workers[0].status
        self._make_room(threads, LIST, BATCH)
        tables, pause = (self.memory.nodes.arrays, self.memory.leaves.arrays), np.zeros(1, np.uint32)
        status[[BATCHES, TOTAL]] = 0

        def advance(thread: int, _: int) -> None:
            effort = _EFFORT if threads > 1 else _EFFORT // 8
            recursion.advance(*tables, tuple(self._workers[thread]), self._orders, effort, pause)

        parallel_for(advance, threads, 10**6 * threads)
        self._threads = self._most_threads if status[TOTAL] >= _WIDE_BATCH * status[BATCHES] else 1

    def _plan(self, generations: int, top: int, parity: int) -> np.ndarray:
        """For each level from the lowest, and each of FULL, PART and STILL: the orders in recursion.py."""

        def tag(generations: int) -> int:
            return self._tags.setdefault((generations, parity), len(self._tags) + 1)

        # Under a flashing background, a node's own result is that from an even generation.
        plan: list[int] = []
        full_tag, still_tag = tag(-1) if parity else 0, tag(0)
        for level in range(top, self._base - 1, -1):
            half = 1 << level - 3
            first = FULL if generations >= half else PART
            second = PART if generations > half else STILL
            full, part = (2 * half, generations) if level == self._base else (0, 0)
            plan += full_tag, FULL, FULL, full, tag(generations), first, second, part, still_tag, 0, 0, 0
            generations %= half
        return np.array(plan, np.int64).reshape(-1, 3, 4)[::-1].copy()

    def _is_central(self) -> bool:
        rows = self.memory.nodes.rows
        for corner, node in enumerate(rows[self._held[0], :4].tolist()):
            for _ in range(2):
                children = rows[node, :4].tolist()
                node = children.pop(3 - corner)
                if any(children):
                    return False
        return True

    def _double(self) -> None:
        if self._level > HIGHEST_LEVEL:
            raise GridTooLarge(f"the pattern would be more than 2^{HIGHEST_LEVEL} cells across")
        self._make_room(1, 5, 0)
        quarters = np.zeros(16, np.uint32)
        quarters[3:13:3] = self.memory.nodes.rows[self._held[0], :4]
        self._held[0], self._level = self._joined(self._joined(quarters))[0], self._level + 1
