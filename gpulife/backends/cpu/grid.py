"""A packed grid in host memory."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gpulife.backends import self_check
from gpulife.backends.cpu.circuit import CircuitStepper
from gpulife.backends.cpu.folding import FEWEST_GENERATIONS, Fold
from gpulife.backends.cpu.kernels import arrays, margins, storage, waking
from gpulife.backends.cpu.many_passes import ManyPasses
from gpulife.backends.packed.grid import PackedGrid
from gpulife.backends.packed.margins import Wrap
from gpulife.backends.packed.stepper import Changes
from gpulife.backends.packed.tile_bitmaps import TileBitmaps, Waking
from gpulife.backends.samples import Query, block_masks
from gpulife.backends.words import Array
from gpulife.parallel.threads import parallel_for

# NumPy packs smaller arrays in about a millisecond, which is quicker than loading a kernel for them.
_LARGE_ARRAY = 1 << 21
_WORTH_A_LOOK = 12  # generations in a pass, from which searching for empty tiles repays its cost
_WORTH_A_LOOP = 500  # generations of a pass each, whose calls from Python take as long as loading one


class CpuGrid(PackedGrid):
    fewest_cells_to_track = 2**19
    worth_folding = 300_000.0  # nanoseconds saved

    def read_words(self, rows: range, words: range) -> Array:
        return self._read_stack(range(1), rows, words)

    def _store(self, plane: int, row: int, word: int, block: Array) -> None:
        self._write_stack(range(1), range(row, row + block.shape[1]), word, block, plane)

    def read_slices(self, zs: range, ys: range, columns: range, host: bool = False) -> Array:
        if len(zs) * len(ys) * len(columns) < _LARGE_ARRAY:
            return super().read_slices(zs, ys, columns)
        cells = np.empty((len(zs), len(ys), len(columns)), np.uint8)
        self._move_cells(
            arrays.load_cells, self.cells, zs, ys, columns.start, cells.reshape(-1, len(columns))
        )
        return cells

    def write_slices(self, zs: range, y: int, column: int, cells: Array) -> None:
        if cells.size < _LARGE_ARRAY:
            super().write_slices(zs, y, column, cells)
            return
        rows = np.ascontiguousarray(cells).reshape(-1, cells.shape[2])
        rows.flags.writeable = False  # or Numba would compile once for each kind
        self._move_cells(
            arrays.store_cells, self.cells_to_write(), zs, range(y, y + cells.shape[1]), column, rows
        )

    def _move_cells(
        self, kernel: Callable[..., Any], cells: Array, zs: range, ys: range, left: int, rows: Array
    ) -> None:
        work = rows.size * self.layout.planes / 16
        parallel_for(kernel, len(rows), work, cells, *self._stacked(zs, ys), left, rows)

    def _read_stack(self, zs: range, ys: range, words: range) -> Array:
        block = np.empty((self.layout.planes, len(zs) * len(ys), len(words)), np.uint64)
        if block.size:
            place = *self._stacked(zs, ys), words.start
            parallel_for(storage.load_words, block.shape[1], 3 * block.size, self.cells, *place, block)
        return block

    def _write_stack(self, zs: range, ys: range, word: int, block: Array, plane: int = 0) -> None:
        place = self.cells_to_write(), *self._stacked(zs, ys), word
        parallel_for(storage.store_words, block.shape[1], 3 * block.size, *place, block, plane)

    def _stacked(self, zs: range, ys: range) -> tuple[np.ndarray, int]:
        """A record in which these rows of these slices are consecutive rows, and the number of the first."""
        layout, top = self.layout, zs.start * self.topology.height + ys.start - self.rows.start
        if len(zs) == 1:
            return layout.record, top
        record = layout.record.copy()
        record["origin"] = layout.row_offset(ys.start, top // layout.height)
        record["height"], record["slice_size"] = len(ys), zs.step * layout.slice_size
        return record, 0

    def _over_grid(self, kernel: Callable[..., Any], work_per_word: float, *arguments: Any) -> list[Any]:
        return parallel_for(kernel, len(self.rows), work_per_word * self.layout.size, self.cells, *arguments)

    def _fill_soup(self, soup: np.ndarray) -> None:
        self._over_grid(storage.fill_soup, 6, self.layout.record, (*soup, self.rule.soup_states))

    def digest(self) -> int:
        return sum(self._over_grid(storage.digest, 3, self.layout.record)) % 2**64

    def _count(self, earlier: Array | None) -> tuple[int, int]:
        def count(other: Array, compares: bool) -> int:
            layout = self.layout
            return sum(self._over_grid(storage.count, 0.25, other, compares, layout.record, layout.row_mask))

        return count(self.cells, False), 0 if earlier is None else count(earlier, True)

    def _sample(self, query: Query) -> Array:
        from gpulife.backends.cpu.kernels.viewport import sample

        layout, samples = self.layout, np.empty((len(query.rows), len(query.columns)), np.uint16)
        words = (samples.size << 2 * query.level) // query.row_step * len(query.slices) * layout.planes / 32
        tables = layout.record, query.record(layout), block_masks(query.level, layout.phases)
        parallel_for(sample, len(samples), words / 2 + 2 * samples.size, self.cells, *tables, samples)
        return samples

    def prepare(self, generations: int, tune: bool = False) -> None:
        super().prepare(generations, tune)
        if fold := self._fold_for(generations, self._generations_asked + generations):
            fold.advance(self.cells, self.spare, 0, self.generation)

    def _fold_for(self, generations: int, in_all: int) -> Fold | None:
        """What would take a pass of this depth sooner, by enough to repay loading it."""
        if (
            generations < FEWEST_GENERATIONS
            or self.neighbours
            or not isinstance(self.stepper, CircuitStepper)
        ):
            return None
        fold = self.stepper.fold
        if not fold.is_possible or fold.saving * in_all < self.worth_folding:
            return None

        def plan(trial: CpuGrid) -> list[int]:
            trial.worth_folding = -math.inf
            return [9, 6]

        return fold if self._trusts("folding", partial(self_check.try_many_passes, self, plan)) else None

    def _depth_for(self, generations: int) -> int:
        stepper = self.stepper
        untracked = min(generations, self.known.resting) if self._may_track else generations
        if fold := self._fold_for(untracked, self._generations_asked):
            return min(untracked, fold.deepest)
        if (
            generations > 1
            and isinstance(stepper, ManyPasses)
            and self._generations_asked >= _WORTH_A_LOOP
            and not self._may_track
            and isinstance(self._margins(1), Wrap)
        ):
            return stepper.passes_at_once(self.generation, generations)
        return stepper.depth_for(generations)

    def _pass(self, depth: int, changes: Changes | None) -> None:
        stepper: Any = self.stepper
        if not changes and (fold := self._fold_for(depth, self._generations_asked)):
            fold.advance(self.cells, self.spare, depth, self.generation)
        elif depth > stepper.deepest:
            stepper.advance_many(self.cells, self.spare, self._margins(1), depth, self.generation)
        elif changes and stepper.deepest > 1 and isinstance(plan := self._margins(depth), Wrap):
            # In old ash, filling every margin would be most of a pass.
            background, awake = self.rule.background(self.generation), self.bitmaps.awake_cells
            arguments = self.cells, self.layout.record, *plan, background, awake
            parallel_for(margins.wrap_near_awake, len(awake), len(self.rows), *arguments)
            stepper.advance(self.cells, self.spare, self.layout.span, depth, self.generation, changes)
        else:
            super()._pass(depth, changes)

    def fill_margins(self, generations: int) -> None:
        plan, layout = self._margins(generations), self.layout
        arguments = self.cells, layout.record, *plan, self.rule.background(self.generation)
        if isinstance(plan, Wrap):
            work = 2 * len(plan.pieces) * len(self.rows) + len(plan.rows) * layout.row_size // 4
            parallel_for(margins.wrap, len(self.rows), work, *arguments)
        else:
            parallel_for(margins.gather, len(plan.words), 8 * len(plan.copies), *arguments)

    def _spread_marks(self, bitmaps: TileBitmaps, plan: Waking) -> None:
        waking.cross_seams(bitmaps.changed, plan.links)
        work = len(bitmaps.awake) * self.layout.side_bundles
        parallel_for(
            waking.spread_marks,
            bitmaps.bands,
            work,
            bitmaps.changed,
            bitmaps.awake,
            plan.spread,
            plan.offsets,
        )

    def wake_afresh(self, generations: int) -> None:
        """Empty space that stays empty can sleep at once. Looking for it costs about a generation."""
        if generations < _WORTH_A_LOOK or self.rule.needs_bounded_grid or self.rule.background(1):
            super().wake_afresh(generations)
            return
        bitmaps = self.bitmaps
        bitmaps.changed.fill(0)
        buffers = self.cells, self.spare, self.layout.record, bitmaps.changes.changed
        parallel_for(waking.mark_occupied, bitmaps.bands, self.layout.size / 2, *buffers)
        self.wake(generations)
