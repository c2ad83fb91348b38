"""A stencil's schedules as an LLVM function, which steps a rectangle of bundles one generation."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from llvmlite import ir

from gpulife.circuit.emit.llvm import Function, Value, emit_turn, unrolling
from gpulife.circuit.ir.gates import GateSet
from gpulife.circuit.ir.program import Carried, Step, Turn, Word


class Strides(NamedTuple):
    """Bytes from a word to the same word of the next phase, row, plane, slice and bundle."""

    phase: int
    row: int
    plane: int
    slice: int = 0
    bundle: int = 4


class _Sweep(Function):
    def __init__(self, lanes: int, gates: GateSet, fixed: Strides | None) -> None:
        super().__init__(ir.Module(), "sweep", 4 if fixed else 9, lanes)
        self.gates, self.row_pairs = gates, self.arguments[2]
        self.strides = [*map(self.row_pairs.like, fixed or self.arguments[4:])]

    def moved(
        self, start: Value, phase: int = 0, y: int = 0, plane: int = 0, z: int = 0, bundle: int = 0
    ) -> Value:
        counts = zip(self.strides, (phase, y, plane, z, bundle), strict=True)
        return start + sum((stride * count for stride, count in counts if count), self.row_pairs.like(0))

    def run(self, turn: Turn, source: Value, carried: Sequence[Value]) -> dict[int, Value]:
        def supply(step: Step, _: list[Value]) -> Any:
            if isinstance(step, Word):
                return self.moved(source, step.phase, step.y, step.plane, step.z, step.bundle).load(
                    self.vector
                )
            return carried[step.slot] if isinstance(step, Carried) else None

        return emit_turn(turn, self.ones, self.gates, supply)

    def walk_down(self, turn: Turn, source: Value, target: Value) -> None:
        values = self.run(turn.only(turn.carries), self.moved(source, y=-1), ())
        state = [self.moved(source, y=1), target, *(values[value] for value in turn.carries)]
        # Over two turns the carried values alternate between registers; in one they would be copied.
        for _ in self.loop(self.row_pairs * -1, 0, 1, state, unrolling(turn)):
            source, target, *carried = state
            values = self.run(turn, source, carried)
            for (plane, y, phase), value in turn.outputs.items():
                self.moved(target, phase, y, plane).store(values[value])
            state[:] = self.moved(source, y=2), self.moved(target, y=2), *(values[v] for v in turn.carries)


def emit_sweep(schedules: Sequence[Turn], lanes: int, gates: GateSet, fixed: Strides | None) -> str:
    """`sweep(source, target, row_pairs, bundles, *strides)`, for schedules that together cover the phases.

    The addresses are those of the first word to write, and of the same place in the source. It needs at
    least one pair of rows and `lanes` bundles. `fixed` strides are built in and not passed, which saves an
    addition for most loads and stores.
    """
    code = _Sweep(lanes, gates, fixed)
    source, target, _, bundles = code.arguments[:4]
    last = bundles - lanes
    for bundle in code.loop(0, bundles, lanes, []):
        # The last vector steps back to end with the row, and so repeats a few words.
        offset = (bundle < last).select(bundle, last) * 4
        for turn in schedules:
            code.walk_down(turn, source.pointer() + offset, target.pointer() + offset)
    return code.finish()
