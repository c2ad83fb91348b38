"""The bitwise instructions of each target, and gates written as formulas."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import permutations, product
from typing import Any, TypeAlias, TypeVar

from gpulife.circuit.ir.stencil import Gate

Formula: TypeAlias = int | tuple[Any, ...]
"""An input's number, ("zero",), ("not", f), or ("and" | "or" | "xor", f, g)."""

Bits = TypeVar("Bits", bound=Any)
Wire = TypeVar("Wire")

# Tables of three inputs a, b, c. Those of fewer ignore the last.
A, B, C = 0xF0, 0xCC, 0xAA
NOT, AND, OR, XOR, AND_NOT, OR_NOT = A ^ 0xFF, A & B, A | B, A ^ B, A & ~B, A | B ^ 0xFF
SELECT, XOR3, MAJORITY = A & B | ~A & C, A ^ B ^ C, A & B | A & C | B & C

COLUMNS = ((), (0b10,), (0b1100, 0b1010), (A, B, C))
"""By arity, the table of each input."""

_ZERO: Formula = ("zero",)
_BASIC = (("not", 0), ("and", 0, 1), ("or", 0, 1), ("xor", 0, 1), ("and", 0, ("not", 1)))
_ORN = ("or", 0, ("not", 1))
_BSL = ("or", ("and", 0, 1), ("and", ("not", 0), 2))
_EOR3 = ("xor", ("xor", 0, 1), 2)
_BCAX = ("xor", 0, ("and", 1, ("not", 2)))
_XNOR = ("not", ("xor", 0, 1))  # EOR3 with a register of ones
_WITH_SHA3 = (*_BASIC, _ORN, _BSL, _EOR3, _BCAX, _XNOR)


@dataclass(frozen=True)
class GateSet:
    """What one instruction can compute. With `instructions` None, that is any function of three inputs."""

    name: str
    instructions: tuple[Formula, ...] | None

    @cached_property
    def tables(self) -> frozenset[int]:
        """The three-input tables that are one instruction, which may ignore some of the inputs."""
        return frozenset(range(256)) if self.instructions is None else _tables_of(self.instructions)

    @cached_property
    def in_place(self) -> frozenset[int]:
        """NEON's selects. Each overwrites an input, which costs a copy if all three are still needed."""
        return _tables_of((_BSL,)) if _BSL in (self.instructions or ()) else frozenset()

    def allows(self, gate: Gate) -> bool:
        """Whether a gate is one instruction, or a constant."""
        return not gate.inputs or evaluate(formula(gate), (A, B, C), 0xFF) in self.tables


LUT3 = GateSet("lut3", None)
TWO_INPUT = GateSet("two-input", _BASIC)
NEON = GateSet("neon", (*_BASIC, _ORN, _BSL))
NEON_SHA3 = GateSet("neon-sha3", _WITH_SHA3)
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


def _tables_of(instructions: tuple[Formula, ...]) -> frozenset[int]:
    return frozenset(
        evaluate(each, order, 0xFF) for each in instructions for order in permutations((A, B, C))
    )


def _table_of(expression: Formula, arity: int) -> int:
    return evaluate(expression, COLUMNS[arity], (1 << (1 << arity)) - 1)


def _arity(expression: Formula) -> int:
    if isinstance(expression, int):
        return expression + 1
    return max(map(_arity, expression[1:]), default=0)


def _renumbered(expression: Formula, numbers: tuple[int, ...]) -> Formula:
    if isinstance(expression, int):
        return numbers[expression]
    return (expression[0], *(_renumbered(operand, numbers) for operand in expression[1:]))


@cache
def _instruction_formulas() -> dict[tuple[int, int], Formula]:
    """NEON's instructions in every order of their inputs, by arity and table."""
    found: dict[tuple[int, int], Formula] = {}
    for instruction in _WITH_SHA3:
        arity = _arity(instruction)
        for order in permutations(range(arity)):
            reordered = _renumbered(instruction, order)
            found.setdefault((arity, _table_of(reordered, arity)), reordered)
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
        keep(_table_of(leaf, arity), leaf)
    while len(found) <= mask:
        splits = list(zip(by_size, reversed(by_size), strict=True))
        by_size.append([])
        for smaller, larger in splits[: (len(splits) + 1) // 2]:
            for a, b in product(smaller, larger):
                for operation, table in (("xor", a ^ b), ("and", a & b), ("or", a | b)):
                    keep(table, (operation, found[a], found[b]))
    return found


def table_formula(table: int, arity: int = 3) -> Formula:
    return _instruction_formulas().get((arity, table)) or _short_formulas(arity)[table]


def formula(gate: Gate) -> Formula:
    """The gate as an expression, in the shape that LLVM turns into one instruction where there is one."""
    return table_formula(gate.table, len(gate.inputs))


def expanded(table: int, inputs: tuple[Wire, ...], gate: Callable[..., Wire]) -> Wire:
    """A table that is no instruction, made by calls of `gate(simpler table, *inputs)`."""
    if table == MAJORITY:  # in this form an adder's sum and carry share a gate
        return gate(SELECT, gate(XOR, *inputs[:2]), inputs[2], inputs[0])

    def build(expression: Formula) -> Wire:
        match expression:
            case int():
                return inputs[expression]
            case ("and", ("not", negated), other) | ("and", other, ("not", negated)):
                return gate(AND_NOT, build(other), build(negated))
        operation, *operands = expression
        return gate({"not": NOT, "and": AND, "or": OR, "xor": XOR}[operation], *map(build, operands))

    return build(table_formula(table))
