"""Stepping rules that vary on the CPU."""

from functools import cached_property
from typing import Any

import numpy as np

from gpulife.backends.cpu.circuit import CircuitStepper
from gpulife.backends.draws import BLOCK_ROWS
from gpulife.backends.packed import varying as shared
from gpulife.backends.packed.margins import Wrap
from gpulife.backends.packed.stepper import Changes
from gpulife.backends.words import Array
from gpulife.parallel.threads import parallel_for

# In nanoseconds. Past the first, Python's share is small, and other cores can help.
_LONGEST_PASS_IN_A_CALL, _LONGEST_CALL = 150_000, 4_000_000


class VaryingStepper(shared.VaryingStepper):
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

    @cached_property
    def _passes_a_call(self) -> int:
        work = self.layout.plane_size * self.operations_per_word() / (4 * self.machine.lanes)
        if work > _LONGEST_PASS_IN_A_CALL or not all(isinstance(each, CircuitStepper) for each in self.turns):
            return 1
        return int(_LONGEST_CALL / (work + 1000))

    def passes_at_once(self, generation: int, generations: int) -> int:
        """How many of these generations `advance_many` should take. It never carries into a draw's tag."""
        return min(generations, self._passes_a_call, 2**32 - generation % 2**32)

    @cached_property
    def _call_tables(self) -> tuple[Array, ...]:
        """A third buffer, the jobs of three generations from an even one, the draws, and their limits."""
        layout, draws = self.layout, self.before + self.after
        turns = np.concatenate([self.turn(number).job_of_one_generation() for number in range(3)])
        records = np.array([draw.record(layout, layout.span)[0] for draw in draws], shared.DRAW)
        return self.machine.allocate(layout.size), turns, records, shared.stacked_limits(draws)

    def advance_many(self, source: Array, target: Array, margins: Wrap, count: int, generation: int) -> None:
        """As so many passes over the whole grid, each with its margins filled."""
        from gpulife.backends.cpu.kernels.varying import take_passes

        third, turns, *draws = self._call_tables
        backgrounds = self.rule.background(generation), self.rule.background(generation + 1)
        places = (source, target, third), self.layout.record, (*margins, tuple(map(int, backgrounds)))
        take_passes(*places, turns[generation % 2 :], self.moment, *draws, count)
