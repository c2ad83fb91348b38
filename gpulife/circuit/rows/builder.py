"""Assembling a row program."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpulife.circuit.builder import Builder
from gpulife.circuit.gates import COLUMNS, SELECT, GateSet, evaluate, formula
from gpulife.circuit.rows.program import Funnel, Part, Program, Shift, Step, Word, inputs_of
from gpulife.circuit.stencil import Gate, Signal
from gpulife.rules.base import Cells


class RowBuilder(Builder):
    """Signals here have no offsets: a place in the grid is a part of the step that reads it."""

    def __init__(self, gate_set: GateSet, planes: int) -> None:
        super().__init__(gate_set)
        self.planes = planes
        self.carries: list[Signal] = []
        self.settings: dict[str, Any] = {}  # further fields of the program

    def step(self, step: Step) -> Signal:
        return self.node(step)  # type: ignore[arg-type]

    def parts(self, step: Step, count: int) -> list[Signal]:
        whole = self.step(step)
        return [self.step(Part((whole,), number)) for number in range(count)]

    def funnel(self, low: Signal, high: Signal, bits: int) -> Signal:
        is_idle = not bits or low == high == self.constants[0]
        return low if is_idle else self.step(Funnel((low, high), bits))

    def shifted(self, value: Signal, bits: int) -> Signal:
        return value if not bits or value in self.constants else self.step(Shift((value,), bits))

    def read(self, wanted: NDArray[Any], x: int, y: int) -> Signal:
        """`wanted[state]` for the 32 cells x, x + 2, ... from the start of the run, y rows down."""
        run, bits = divmod(x // 2, 32)
        low, high = (
            self.lookup([self.step(Word(plane, each, x % 2, y)) for plane in range(self.planes)], wanted)
            for each in (run, run + 1)
        )
        return self.funnel(low, high, bits)

    def lookup(self, bits: Sequence[Signal], table: NDArray[Any]) -> Signal:
        """Whether `table[n]` is true, where the bits, lowest first, spell n."""
        truth = (table != 0).tolist()
        return self.toggled(bits, truth[0], [n for n in range(1, len(truth)) if truth[n] != truth[n - 1]])

    def toggled(self, bits: Sequence[Signal], first: bool, edges: Sequence[int]) -> Signal:
        """A function of a binary number that is `first` at 0, and changes at each of the sorted edges."""

        @cache
        def below(width: int, first: bool, edges: tuple[int, ...]) -> Signal:
            if not edges:
                return self.constants[first]
            half = 1 << width - 1
            lower, passed = bisect_left(edges, half), bisect_right(edges, half)
            low = below(width - 1, first, edges[:lower])
            high = below(width - 1, first ^ bool(passed % 2), tuple(edge - half for edge in edges[passed:]))
            return self.gate(SELECT, bits[width - 1], high, low)

        return below(len(bits), first, tuple(edges))

    def program(self, outputs: Sequence[Signal]) -> Program:
        results = [tuple(signal.node for signal in signals) for signals in (self.carries, outputs)]
        needed = {*results[0], *results[1]}
        kept = set(needed)
        for number in reversed(range(len(self.nodes))):
            if number in needed:
                needed.update(inputs_of(self.nodes[number]))  # type: ignore[arg-type]
        steps: dict[int, Any] = {number: self.nodes[number] for number in sorted(needed)}
        _merge_gates(steps, kept, self.gate_set.allows)
        return Program(steps, results[0], results[1], **self.settings)


def states_seen(planes: int, states: int) -> Cells:
    """The state that a rule takes each code of so many planes for: 0 where it has no such state."""
    codes = np.arange(1 << planes)
    return np.where(codes < states, codes, 0).astype(np.uint8)


def _merge_gates(steps: dict[int, Step], kept: set[int], allows: Callable[[Gate], bool]) -> None:
    """Remove each gate that all its readers can take into their own instruction."""
    readers = defaultdict(set)
    for number, step in steps.items():
        for value in inputs_of(step):
            readers[value].add(number)
    for number in list(steps):
        gate = steps[number]
        if number in kept or not isinstance(gate, Gate):
            continue
        merged = {reader: _absorbing(steps[reader], Signal(number), gate) for reader in readers[number]}
        possible = {reader: each for reader, each in merged.items() if each and allows(each)}
        if len(possible) == len(merged):
            del steps[number]
            steps.update(possible)


def _absorbing(reader: Step, signal: Signal, gate: Gate) -> Gate | None:
    if not isinstance(reader, Gate):
        return None
    inputs = tuple(sorted({*reader.inputs, *gate.inputs} - {signal}))
    if len(inputs) > 3:
        return None
    values, ones = dict(zip(inputs, COLUMNS[len(inputs)], strict=True)), (1 << (1 << len(inputs))) - 1
    for each in (gate, reader):
        values[signal] = evaluate(formula(each), tuple(values[source] for source in each.inputs), ones)
    return Gate(values[signal], inputs)
