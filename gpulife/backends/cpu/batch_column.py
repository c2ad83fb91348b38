"""The LLVM function that steps one column of words by a generation, with a universe in each vector lane.

A column is its rows' vectors one after another, from row -1 to two rows past the last.
"""

from collections.abc import Sequence
from typing import NamedTuple

from llvmlite import ir

from gpulife.backends.batch import FOLD, KEYS
from gpulife.backends.cpu.machine import Processor
from gpulife.circuit.emit_llvm import I32, I64, apply
from gpulife.circuit.schedule import Apply, Carried, Load, Schedule
from gpulife.circuit.stencil import Parameter

# All int64. The first four are the addresses of row -1 of a column. Rows -1 and `rows` of the target are
# copied at the end from `above` and `below`. `parameters` has a vector each; `fingerprints` is updated.
ARGUMENTS = ("left", "own", "right", "target", "above", "below", "parameters", "fingerprints", "rows")


class Widths(NamedTuple):
    """The cells in a word of the column to the left, and in one of this column. Their other bits are 0."""

    left: int
    own: int


class _Column:
    def __init__(self, module: ir.Module, processor: Processor, schedule: Schedule, widths: Widths) -> None:
        self.gates, self.schedule, self.widths = processor.gates, schedule, widths
        self.vector, self.wide = ir.VectorType(I32, processor.lanes), ir.VectorType(I64, processor.lanes)
        self.function = ir.Function(module, ir.FunctionType(ir.VoidType(), [I64] * len(ARGUMENTS)), "column")
        self.argument = dict(zip(ARGUMENTS, self.function.args, strict=True))
        self.builder = ir.IRBuilder(self.function.append_basic_block())
        self.parameters = {
            step: self.load("parameters", I64(step.number))
            for step in schedule.steps
            if isinstance(step, Parameter)
        }

    def splat(self, value: int, kind: ir.VectorType | None = None) -> ir.Value:
        return ir.Constant(kind or self.vector, [value] * self.vector.count)

    def address(self, name: str, index: ir.Value) -> ir.Value:
        return self.builder.gep(self.builder.inttoptr(self.argument[name], self.vector.as_pointer()), [index])

    def load(self, name: str, index: ir.Value) -> ir.Value:
        return self.builder.load(self.address(name, index), align=4)

    def store(self, value: ir.Value, name: str, index: ir.Value) -> None:
        self.builder.store(value, self.address(name, index), align=4)

    def beside(self, own: ir.Value, index: ir.Value, x: int) -> ir.Value:
        build, one = self.builder, self.splat(1)
        if x < 0:
            edge = build.lshr(self.load("left", index), self.splat(self.widths.left - 1))
            return build.or_(build.shl(own, one), edge)
        edge = build.shl(self.load("right", index), self.splat(self.widths.own - 1))
        return build.or_(build.lshr(own, one), edge)

    def turn(self, index: ir.Value, carried: Sequence[ir.Value]) -> tuple[list[ir.Value], list[ir.Value]]:
        """Read the vectors at `index` and the next. Returns them, and the schedule's values."""
        steps = self.schedule.steps
        indices = [index, self.builder.add(index, I64(1))]
        own = [self.load("own", each) for each in indices]
        last_use = {value: step for step in steps if isinstance(step, Apply) for value in step.values}
        kept = {*self.schedule.carries, *self.schedule.outputs.values()}
        values: list[ir.Value] = []
        for step in steps:
            if isinstance(step, Load):
                values.append(self.beside(own[step.y], indices[step.y], step.x) if step.x else own[step.y])
            elif isinstance(step, Carried):
                values.append(carried[step.slot])
            elif isinstance(step, Apply):
                inputs = [values[value] for value in step.values]
                dying = [last_use[value] is step and value not in kept for value in step.values]
                values.append(apply(self.builder, self.vector, self.gates, step.gate, inputs, dying))
            else:
                assert isinstance(step, Parameter)
                kept.add(len(values))
                values.append(self.parameters[step])
        return own, values

    def absorb(self, fingerprint: ir.Value, words: Sequence[ir.Value], keys: Sequence[int]) -> ir.Value:
        build = self.builder
        for word, key in zip(words, keys, strict=True):
            product = build.mul(build.zext(word, self.wide), self.splat(key, self.wide))
            fingerprint = build.add(fingerprint, product)
        return fingerprint

    def fold(self, fingerprint: ir.Value) -> ir.Value:
        high = self.builder.lshr(fingerprint, self.splat(32, self.wide))
        return self.absorb(high, [self.builder.trunc(fingerprint, self.vector)], [FOLD])

    def walk_down(self) -> None:
        build, schedule, rows = self.builder, self.schedule, self.argument["rows"]
        fingerprints = build.inttoptr(self.argument["fingerprints"], self.wide.as_pointer())
        # Only what this first turn carries is used; the optimiser drops the rest.
        words, values = self.turn(I64(0), [ir.Constant(self.vector, ir.Undefined)] * len(schedule.carries))
        fingerprint = self.absorb(self.fold(build.load(fingerprints, align=8)), words, KEYS[:2])
        initial = [I64(2), fingerprint, *(values[value] for value in schedule.carries)]

        before = build.block
        loop, second, done = (self.function.append_basic_block() for _ in range(3))
        build.branch(loop)
        build.position_at_end(done)
        final = build.phi(self.wide)
        build.position_at_end(loop)
        phis = [build.phi(value.type) for value in initial]
        index, fingerprint, *carried = phis
        fingerprint = self.fold(fingerprint)
        for keys, following in ((KEYS[:2], second), (KEYS[2:], loop)):
            words, values = self.turn(index, carried)
            for (_, _, y), value in schedule.outputs.items():
                cells = values[value]
                if self.widths.own < 32:
                    cells = build.and_(cells, self.splat((1 << self.widths.own) - 1))
                self.store(cells, "target", build.add(index, I64(y - 1)))
            fingerprint = self.absorb(fingerprint, words, keys)
            carried = [values[value] for value in schedule.carries]
            is_unfinished, index = build.icmp_signed("<", index, rows), build.add(index, I64(2))
            final.add_incoming(fingerprint, build.block)
            build.cbranch(is_unfinished, following, done)
            build.position_at_end(following)
        for phi, first, later in zip(phis, initial, [index, fingerprint, *carried], strict=True):
            phi.add_incoming(first, before)
            phi.add_incoming(later, second)

        build.position_at_end(done)
        build.store(final, fingerprints, align=8)
        self.store(self.load("above", I64(0)), "target", I64(0))
        self.store(self.load("below", I64(0)), "target", build.add(rows, I64(1)))
        build.ret_void()


def emit_column(processor: Processor, schedule: Schedule, widths: Widths) -> str:
    """`column`, for the schedule of a single column."""
    module = ir.Module()
    _Column(module, processor, schedule, widths).walk_down()
    return str(module)
