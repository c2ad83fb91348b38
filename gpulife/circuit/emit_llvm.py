"""Schedules as an LLVM function of explicit vectors, which steps a rectangle of runs one generation."""

from collections.abc import Sequence

from llvmlite import ir

from gpulife.circuit.gates import Formula, formula
from gpulife.circuit.schedule import Apply, Carried, Load, Schedule

I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)

# The arguments of `sweep`, all int64. Addresses are those of the first word to write and of the word at
# the same place in the source; strides are bytes from one phase to the next, and from one plane to the next.
ARGUMENTS = (
    *("source", "source_string", "source_plane", "source_slice"),
    *("target", "target_string", "target_plane", "row_pairs", "runs"),
)


def evaluate(
    builder: ir.IRBuilder, expression: Formula, inputs: Sequence[ir.Value], kind: ir.Type
) -> ir.Value:
    if isinstance(expression, int):
        return inputs[expression]
    operation, *operands = expression
    values = [evaluate(builder, operand, inputs, kind) for operand in operands]
    if operation == "zero":
        return ir.Constant(kind, None)
    return {"not": builder.not_, "and": builder.and_, "or": builder.or_, "xor": builder.xor}[operation](
        *values
    )


class _Sweep:
    def __init__(self, module: ir.Module, lanes: int, phases: int, ternary: bool) -> None:
        self.lanes, self.phases, self.vector = lanes, phases, ir.VectorType(I32, lanes)
        self.function = ir.Function(module, ir.FunctionType(ir.VoidType(), [I64] * len(ARGUMENTS)), "sweep")
        self.argument = dict(zip(ARGUMENTS, self.function.args, strict=True))
        self.builder = ir.IRBuilder(self.function.append_basic_block())
        self.ternary = ternary and ir.Function(
            module,
            ir.FunctionType(self.vector, [self.vector] * 3 + [I32]),
            f"llvm.x86.avx512.pternlog.d.{32 * lanes}",
        )

    def address(self, side: str, start: ir.Value, plane: int, x: int, y: int, z: int = 0) -> ir.Value:
        build, string = self.builder, self.argument[f"{side}_string"]
        offset = build.mul(string, I64(y * self.phases + x % self.phases))
        offset = build.add(offset, build.mul(self.argument[f"{side}_plane"], I64(plane)))
        offset = build.add(offset, build.mul(self.argument["source_slice"], I64(z)))
        offset = build.add(offset, I64(4 * (x // self.phases)))
        return build.bitcast(build.gep(start, [offset]), self.vector.as_pointer())

    def load(self, start: ir.Value, step: Load) -> ir.Value:
        build = self.builder

        def read(x: int) -> ir.Value:
            return build.load(self.address("source", start, step.cell.plane, x, step.y, step.cell.z), align=4)

        own = read(step.x % self.phases)
        if 0 <= step.x < self.phases:
            return own
        one, rest = (ir.Constant(self.vector, [bits] * self.lanes) for bits in (1, 31))
        if step.x < 0:
            return build.or_(build.shl(own, one), build.lshr(read(step.x), rest))
        return build.or_(build.lshr(own, one), build.shl(read(step.x), rest))

    def turn(self, schedule: Schedule, start: ir.Value, carried: Sequence[ir.Value]) -> list[ir.Value]:
        values: list[ir.Value] = []
        for step in schedule.steps:
            if isinstance(step, Load):
                values.append(self.load(start, step))
            elif isinstance(step, Carried):
                values.append(carried[step.slot])
            else:
                assert isinstance(step, Apply)
                inputs = [values[value] for value in step.values]
                if self.ternary and len(inputs) == 3:
                    values.append(self.builder.call(self.ternary, [*inputs, I32(step.gate.table)]))
                else:
                    values.append(evaluate(self.builder, formula(step.gate), inputs, self.vector))
        return values

    def walk_down(self, schedule: Schedule, source: ir.Value, target: ir.Value) -> None:
        build = self.builder
        source_row, target_row = (
            build.mul(self.argument[f"{side}_string"], I64(self.phases)) for side in ("source", "target")
        )
        # Only what this first turn carries is used; the optimiser drops the rest.
        unknown = [ir.Constant(self.vector, ir.Undefined)] * len(schedule.carries)
        values = self.turn(schedule, build.gep(source, [build.neg(source_row)]), unknown)
        initial = [self.argument["row_pairs"], build.gep(source, [source_row]), target]
        initial += [values[value] for value in schedule.carries]

        before, loop = build.block, self.function.append_basic_block()
        build.branch(loop)
        build.position_at_end(loop)
        phis = [build.phi(value.type) for value in initial]
        remaining, source, target, *carried = phis
        values = self.turn(schedule, source, carried)
        for (plane, x, y), value in schedule.outputs.items():
            build.store(values[value], self.address("target", target, plane, x, y), align=4)
        following = [
            build.sub(remaining, I64(1)),
            build.gep(source, [build.shl(source_row, I64(1))]),
            build.gep(target, [build.shl(target_row, I64(1))]),
            *(values[value] for value in schedule.carries),
        ]
        for phi, first, later in zip(phis, initial, following, strict=True):
            phi.add_incoming(first, before)
            phi.add_incoming(later, loop)
        done = self.function.append_basic_block()
        build.cbranch(build.icmp_signed(">", following[0], I64(0)), loop, done)
        build.position_at_end(done)

    def walk_across(self, schedules: Sequence[Schedule]) -> None:
        build = self.builder
        before, loop = build.block, self.function.append_basic_block()
        last = build.sub(self.argument["runs"], I64(self.lanes))
        build.branch(loop)
        build.position_at_end(loop)
        run = build.phi(I64)
        # The last vector steps back to end with the row, and repeats a few words.
        offset = build.mul(build.select(build.icmp_signed("<", run, last), run, last), I64(4))
        source, target = (
            build.gep(build.inttoptr(self.argument[side], I8.as_pointer()), [offset])
            for side in ("source", "target")
        )
        for schedule in schedules:
            self.walk_down(schedule, source, target)
        run.add_incoming(I64(0), before)
        run.add_incoming(build.add(run, I64(self.lanes)), build.block)
        done = self.function.append_basic_block()
        build.cbranch(build.icmp_signed("<", run, last), loop, done)
        build.position_at_end(done)
        build.ret_void()


def emit_llvm(schedules: Sequence[Schedule], lanes: int, ternary: bool) -> str:
    """`sweep`, for schedules that together cover the phases. It needs at least `lanes` runs and one row pair.

    With `ternary`, gates are AVX-512's VPTERNLOG.
    """
    module = ir.Module()
    phases = 1 + max(x for schedule in schedules for _, x, _ in schedule.outputs)
    _Sweep(module, lanes, phases, ternary).walk_across(schedules)
    return str(module)
