"""The bitwise instructions of each target, and gates written as formulas."""

from dataclasses import dataclass
from functools import cache
from itertools import permutations, product
from typing import Any, TypeAlias, TypeVar

from gpulife.circuit.stencil import Gate

Formula: TypeAlias = int | tuple[Any, ...]
"""An input's number, ("zero",), ("not", f), or ("and" | "or" | "xor", f, g)."""

Bits = TypeVar("Bits", bound=Any)

_ZERO: Formula = ("zero",)
_BASIC = (("not", 0), ("and", 0, 1), ("or", 0, 1), ("xor", 0, 1), ("and", 0, ("not", 1)))
_ORN = ("or", 0, ("not", 1))
_BSL = ("or", ("and", 0, 1), ("and", ("not", 0), 2))
_EOR3 = ("xor", ("xor", 0, 1), 2)
_BCAX = ("xor", 0, ("and", 1, ("not", 2)))


@dataclass(frozen=True)
class GateSet:
    """What one instruction can compute. With `instructions` None, that is any function of three inputs."""

    name: str
    instructions: tuple[Formula, ...] | None

    def allows(self, gate: Gate) -> bool:
        arity = len(gate.inputs)
        if self.instructions is None or arity == 0:
            return arity <= 3
        return (arity, gate.table) in instruction_formulas(self.instructions)


LUT3 = GateSet("lut3", None)
TWO_INPUT = GateSet("two-input", _BASIC)
NEON = GateSet("neon", (*_BASIC, _ORN, _BSL))
NEON_SHA3 = GateSet("neon-sha3", (*_BASIC, _ORN, _BSL, _EOR3, _BCAX))
GATE_SETS = (LUT3, TWO_INPUT, NEON, NEON_SHA3)


def evaluate(expression: Formula, inputs: tuple[Bits, ...], ones: Bits) -> Bits:
    """A formula's value on integers or arrays of bits. `ones` has every bit set."""
    if isinstance(expression, int):
        return inputs[expression]
    values = [evaluate(operand, inputs, ones) for operand in expression[1:]]
    match expression[0]:
        case "zero":
            return ones ^ ones
        case "not":
            return values[0] ^ ones
        case "and":
            return values[0] & values[1]
        case "or":
            return values[0] | values[1]
    return values[0] ^ values[1]


def table_of(expression: Formula, arity: int) -> int:
    columns = ((), (0b10,), (0b1100, 0b1010), (0xF0, 0xCC, 0xAA))[arity]
    return evaluate(expression, columns, (1 << (1 << arity)) - 1)


def _arity(expression: Formula) -> int:
    if isinstance(expression, int):
        return expression + 1
    return max(map(_arity, expression[1:]), default=0)


def _renumbered(expression: Formula, numbers: tuple[int, ...]) -> Formula:
    if isinstance(expression, int):
        return numbers[expression]
    return (expression[0], *(_renumbered(operand, numbers) for operand in expression[1:]))


@cache
def instruction_formulas(instructions: tuple[Formula, ...]) -> dict[tuple[int, int], Formula]:
    """The instructions in every order of their inputs, by arity and table."""
    found: dict[tuple[int, int], Formula] = {}
    for instruction in instructions:
        arity = _arity(instruction)
        for order in permutations(range(arity)):
            reordered = _renumbered(instruction, order)
            found.setdefault((arity, table_of(reordered, arity)), reordered)
    return found


@cache
def _short_formulas(arity: int) -> dict[int, Formula]:
    """A formula with the fewest two-input operations for every table."""
    mask = (1 << (1 << arity)) - 1
    found: dict[int, Formula] = {}
    by_size: list[list[int]] = [[]]

    def keep(table: int, expression: Formula) -> None:
        if table not in found:
            found[table], found[table ^ mask] = expression, ("not", expression)
            by_size[-1] += table, table ^ mask

    for leaf in (_ZERO, *range(arity)):
        keep(table_of(leaf, arity), leaf)
    while len(found) <= mask:
        splits = list(zip(by_size, reversed(by_size), strict=True))
        by_size.append([])
        for smaller, larger in splits[: (len(splits) + 1) // 2]:
            for a, b in product(smaller, larger):
                for operation, table in (("xor", a ^ b), ("and", a & b), ("or", a | b)):
                    keep(table, (operation, found[a], found[b]))
    return found


def formula(gate: Gate) -> Formula:
    """The gate as an expression, in the shape that LLVM turns into one instruction where there is one."""
    arity = len(gate.inputs)
    assert NEON_SHA3.instructions
    instruction = instruction_formulas(NEON_SHA3.instructions).get((arity, gate.table))
    return instruction or _short_formulas(arity)[gate.table]
