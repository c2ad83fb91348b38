"""What all generated LLVM code is written with: values that take Python's operators, loops and gates."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from llvmlite import ir

from gpulife.circuit.ir.gates import LUT3, NEON, NEON_SHA3, GateSet, formula
from gpulife.circuit.ir.interpreter import interpret
from gpulife.circuit.ir.program import Step, Turn, inputs_of
from gpulife.circuit.ir.stencil import Gate

I8, I16, I32, I64 = map(ir.IntType, (8, 16, 32, 64))

_UNROLLED_BELOW = 200  # operations a turn


def _operator(instruction: str, *settings: str) -> Callable[["Value", Any], "Value"]:
    return lambda value, other: value.apply(instruction, *settings, value, value.like(other))


class Value:
    """An integer, a vector of them, or a pointer. A Python int beside it stands for a constant of its type.

    Comparisons are signed, `>>` is not, and adding to a pointer moves it by elements, as in C.
    """

    def __init__(self, build: ir.IRBuilder, raw: ir.Value) -> None:
        self.build, self.raw, self.type = build, raw, raw.type

    __sub__, __mul__, __and__, __or__, __xor__ = map(_operator, ("sub", "mul", "and_", "or_", "xor"))
    __lshift__, __rshift__, signed_shift = map(_operator, ("shl", "lshr", "ashr"))
    __lt__, __ge__, differs = (_operator("icmp_signed", relation) for relation in ("<", ">=", "!="))

    def __add__(self, other: Any) -> "Value":
        if self.type.is_pointer:
            return self.apply("gep", self, [other.raw if isinstance(other, Value) else I64(other)])
        return self.apply("add", self, self.like(other))

    def like(self, number: Any) -> "Value":
        return number if isinstance(number, Value) else Value(self.build, self.type(number))

    def apply(self, instruction: str, *arguments: Any, **options: Any) -> "Value":
        """Call a method of llvmlite's builder."""
        raw = (each.raw if isinstance(each, Value) else each for each in arguments)
        return Value(self.build, getattr(self.build, instruction)(*raw, **options))

    def cast(self, kind: ir.Type, instruction: str = "bitcast") -> "Value":
        return self.apply(instruction, self, kind)

    def select(self, if_true: "Value", if_false: Any) -> "Value":
        return self.apply("select", self, if_true, if_true.like(if_false))

    def shuffle(self, lanes: Iterable[int], following: "Value | None" = None) -> "Value":
        """These lanes of this vector and the following one."""
        picked = list(lanes)
        return self.apply("shuffle_vector", self, following or self, ir.VectorType(I32, len(picked))(picked))

    def broadcast(self, lanes: int) -> "Value":
        return self.apply("insert_element", ir.VectorType(self.type, lanes)(0), self, I32(0)).shuffle(
            [0] * lanes
        )

    def pointer(self, kind: ir.Type = I8) -> "Value":
        return self.cast(kind.as_pointer(), "bitcast" if self.type.is_pointer else "inttoptr")

    def load(self, kind: ir.Type) -> "Value":
        return self.apply("load", self.pointer(kind), align=1)

    def store(self, value: "Value") -> None:
        self.apply("store", value, self.pointer(value.type), align=1)

    def call(self, name: str, *others: "Value", result: ir.Type | None = None) -> "Value":
        """An LLVM intrinsic with this value as its first argument, and by default of the same type."""
        arguments = [each.raw for each in (self, *others)]
        signature = ir.FunctionType(result or self.type, [each.type for each in arguments])
        return self.apply("call", self.build.module.declare_intrinsic(name, fnty=signature), arguments)

    def prefetch(self) -> None:
        """Ask for the line at this address in the second-level cache. A bad address is harmless."""
        settings = (
            Value(self.build, I32(setting)) for setting in (0, 2, 1)
        )  # to read, into level 2, as data
        self.pointer().call("llvm.prefetch.p0", *settings, result=ir.VoidType())

    def assembly(self, text: str, constraints: str, *others: "Value") -> "Value":
        """An instruction that LLVM must leave as it is, with this value as its first operand."""
        instruction = ir.InlineAsm(
            ir.FunctionType(self.type, [self.type] * (1 + len(others))), text, constraints
        )
        return self.apply("call", instruction, [each.raw for each in (self, *others)], attrs=("readnone",))


def _one_instruction(gates: GateSet, gate: Gate, inputs: list[Value], dying: list[bool]) -> Value | None:
    """The gates for which LLVM would choose worse. `dying` says which inputs are not needed afterwards."""
    if gates == LUT3 and len(inputs) == 3:
        table = Value(inputs[0].build, I32(gate.table))
        return inputs[0].call(f"llvm.x86.avx512.pternlog.d.{32 * inputs[0].type.count}", *inputs[1:], table)
    match formula(gate):
        case ("or", ("and", int(by), int(one)), ("and", ("not", int(again)), int(zero))) if (
            by == again and gates in (NEON, NEON_SHA3)
        ):
            # NEON's select overwrites an input, and has a form for each. LLVM would copy a register first.
            forms = {"bsl": (by, one, zero), "bit": (zero, one, by), "bif": (one, zero, by)}
            name = max(forms, key=lambda name: dying[forms[name][0]])
            first, *others = (inputs[number] for number in forms[name])
            return first.assembly(f"{name} $0.16b, $2.16b, $3.16b", "=w,0,w,w", *others)
        # LLVM would regroup chains of exclusive ors, and so add a seventh to Life's gates.
        case ("xor", ("xor", int(a), int(b)), int(c)) if gates == NEON_SHA3:
            return inputs[a].call("llvm.aarch64.crypto.eor3u.v4i32", inputs[b], inputs[c])
        case ("not", ("xor", int(a), int(b))) if gates == NEON_SHA3:
            return inputs[a].call("llvm.aarch64.crypto.eor3u.v4i32", inputs[b], inputs[a].like(-1))
        case ("xor", int(a), ("and", int(b), ("not", int(c)))) if gates == NEON_SHA3:
            return inputs[a].call("llvm.aarch64.crypto.bcaxu.v4i32", inputs[b], inputs[c])
    return None


def unrolling(turn: Turn) -> int:
    """How many turns a sweep's loop takes at a time."""
    return 2 if turn.operations < _UNROLLED_BELOW else 1


def emit_turn(
    turn: Turn, ones: Value, gates: GateSet, supply: Callable[[Step, list[Value]], Any]
) -> dict[int, Value]:
    """Emit the steps of a stencil's schedule or a row program, on vectors like `ones`, and give their values.

    `supply(step, inputs)` gives the values that come from outside, such as words and carried slots, and None
    for the rest.
    """
    last_use = {value: number for number, step in turn.steps.items() for value in inputs_of(step)}
    last_use |= dict.fromkeys(turn.results, -1)

    def special(number: int, step: Step, inputs: list[Value]) -> Any:
        if (supplied := supply(step, inputs)) is not None or not isinstance(step, Gate):
            return supplied
        return _one_instruction(gates, step, inputs, [last_use[value] == number for value in inputs_of(step)])

    return interpret(turn.steps, ones, special)


def counted_loop(start: Value, stop: Any, step: int, state: list[Value], copies: int = 1) -> Iterator[Value]:
    """Gives the index for each copy of the body of a counted loop, which runs at least once.

    The body finds this turn's values in `state` and leaves the next turn's there, where the last remain.
    """
    build = start.build
    before, initial = build.block, [start, *state]
    *bodies, done = (build.append_basic_block() for _ in range(copies + 1))
    build.branch(bodies[0])
    build.position_at_end(done)
    finals = [Value(build, build.phi(value.type)) for value in state]
    build.position_at_end(bodies[0])
    index, *state[:] = phis = [Value(build, build.phi(value.type)) for value in initial]
    for following in (*bodies[1:], bodies[0]):
        yield index
        index, latch = index + step, build.block
        for final, value in zip(finals, state, strict=True):
            final.raw.add_incoming(value.raw, latch)
        build.cbranch((index < stop).raw, following, done)
        build.position_at_end(following)
    for phi, first, later in zip(phis, initial, [index, *state], strict=True):
        phi.raw.add_incoming(first.raw, before)
        phi.raw.add_incoming(later.raw, latch)
    build.position_at_end(done)
    state[:] = finals


class Function:
    """A function that takes int64 arguments, addresses among them, and works on vectors of 32-bit words."""

    def __init__(self, module: ir.Module, name: str, arguments: int, lanes: int) -> None:
        self.function = ir.Function(module, ir.FunctionType(ir.VoidType(), [I64] * arguments), name)
        self.build = ir.IRBuilder(self.function.append_basic_block())
        self.arguments = [Value(self.build, each) for each in self.function.args]
        self.lanes, self.vector = lanes, ir.VectorType(I32, lanes)
        self.ones = Value(self.build, self.vector(-1))

    def loop(self, start: Any, stop: Any, step: int, state: list[Value], copies: int = 1) -> Iterator[Value]:
        return counted_loop(self.arguments[0].like(start), stop, step, state, copies)

    def finish(self) -> str:
        """End the function, and give the text of its module."""
        self.build.ret_void()
        return str(self.function.module)
