"""Stepping by row programs (circuit/rows/), a generation a pass: what the `cpu` and `cuda` backends share."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from gpulife.backends.choice import circuit_for
from gpulife.backends.layout import Layout
from gpulife.backends.stepper import Changes, Stepper
from gpulife.backends.words import Array
from gpulife.circuit.rows.passes import Pass, plan_passes
from gpulife.circuit.rows.program import Program
from gpulife.rules import Rule, Topology
from gpulife.rules.mixed import Mixed
from gpulife.rules.tree import Tree

_FURTHEST_TRACKED = 1  # beyond it, a change wakes so much that little would sleep


def tap_table(layout: Layout, taps: np.ndarray) -> np.ndarray:
    """For each (x, y), the offset of the word that holds that cell, and its bit minus 32 y."""
    (word, bit), y = layout.locate(taps[:, 0]), taps[:, 1]
    return np.stack([word + y * layout.row_size, bit - 32 * y], axis=1).astype(np.int64)


class RowStepper(Stepper):
    def __init__(self, machine: Any, rule: Rule, topology: Topology, rows: range) -> None:
        super().__init__(machine, rule, topology, rows)
        self.name = "mixed" if isinstance(rule, Mixed) else "tree" if isinstance(rule, Tree) else "sums"
        # A mixed world's passes overwrite each other's cells, so they would have to wake the same ones.
        self.tracked_depth = int(rule.reach <= _FURTHEST_TRACKED and not isinstance(rule, Mixed))

    def layout_for(self, topology: Topology, rows: range) -> Layout:
        # The runs that lead into the first row lie partly in the row above it. Their results are dropped.
        return replace(super().layout_for(topology, rows), margin=self.rule.reach + 1)

    @cached_property
    def passes(self) -> list[Pass]:
        return plan_passes(
            self.rule, self.topology.height, self.machine.gates, lambda rule: circuit_for(self.machine, rule)
        )

    @cached_property
    def programs(self) -> list[Program]:
        return list(dict.fromkeys(each.program for each in self.passes))

    def table_for(self, program: Program) -> np.ndarray:
        return tap_table(self.layout, program.table) if program.loops else program.table

    def advance(
        self, source: Array, target: Array, rows: range, depth: int, generation: int, changes: Changes | None
    ) -> None:
        for program, share in self.shares(rows):
            self._run(program, source, target, share, changes)

    def shares(self, rows: range) -> list[tuple[Program, range]]:
        """The programs that step these rows of `layout.span`, in order, each with its own rows."""
        first = self.layout.first_row
        shares = (
            (each.program, each.share_of(range(first + rows.start, first + rows.stop)))
            for each in self.passes
        )
        return [
            (program, range(own.start - first, own.stop - first, own.step)) for program, own in shares if own
        ]

    @abstractmethod
    def _run(
        self, program: Program, source: Array, target: Array, rows: range, changes: Changes | None
    ) -> None: ...

    def operations_per_word(self) -> float:
        return self._operations

    @cached_property
    def _operations(self) -> float:
        return sum(each.program.operations * len(each.rows) for each in self.passes) / self.topology.height

    def describe(self) -> str:
        method = {
            "sums": "bit-sliced running sums",
            "tree": f"decision tree in {len(self.programs[0].stages)} look-ups a cell",
            "mixed": "a pass for each rule of the world",
        }[self.name]
        return f"{method}, {self._operations:.0f} operations for 32 cells, 1 generation a pass"
