"""Stepping rules that vary on the CPU."""

from functools import cached_property
from typing import Any

import numpy as np

from gpulife.backends.cpu.circuit import CircuitStepper
from gpulife.backends.cpu.many_passes import ManyPasses
from gpulife.backends.draws import BLOCK_ROWS
from gpulife.backends.packed import varying as shared
from gpulife.backends.packed.stepper import Changes
from gpulife.backends.words import Array
from gpulife.parallel.threads import parallel_for


class VaryingStepper(shared.VaryingStepper, ManyPasses):
    @cached_property
    def _plans(self) -> dict[range, list[list[tuple[Any, ...]]]]:
        return {}

    def _plan(self, draw: shared.Draw, rows: range) -> tuple[Any, ...]:
        from gpulife.backends.cpu.kernels.draws import apply_draw

        layout = self.layout
        work = len(rows) * layout.row_size * draw.operations / (4 * self.machine.lanes)
        records = layout.record, self.moment, draw.record(layout, rows), draw.recipe.limits
        return (apply_draw, -(-len(rows) // BLOCK_ROWS), work), records

    def advance(
        self, source: Array, target: Array, rows: range, depth: int, generation: int, changes: Changes | None
    ) -> None:
        if rows not in self._plans:
            self._plans[rows] = [
                [self._plan(draw, rows) for draw in some] for some in (self.before, self.after)
            ]
        before, after = self._plans[rows]
        for job, records in before:
            parallel_for(*job, source, source, *records)
        self.turn(generation).advance(source, target, rows, depth, generation, changes)
        for job, records in after:
            parallel_for(*job, source, target, *records)

    # Many passes in one call

    def passes_at_once(self, generation: int, generations: int) -> int:
        """They never carry into a draw's tag."""
        if not all(isinstance(each, CircuitStepper) for each in self.turns):
            return 1
        return min(super().passes_at_once(generation, generations), 2**32 - generation % 2**32)

    @cached_property
    def _call_tables(self) -> tuple[Array, ...]:
        """The jobs of three generations from an even one, the draws, and their limits."""
        layout, draws = self.layout, self.before + self.after
        turns = np.concatenate([self.turn(number).job_of_one_generation() for number in range(3)])
        records = np.array([draw.record(layout, layout.span)[0] for draw in draws], shared.DRAW)
        return turns, records, shared.stacked_limits(draws)

    def _take_passes(self, places: tuple[Any, ...], count: int, generation: int) -> None:
        from gpulife.backends.cpu.kernels.varying import take_passes

        turns, *draws = self._call_tables
        take_passes(*places, turns[generation % 2 :], self.moment, *draws, count)
