"""From a rule to its stencil."""

from gpulife.circuit.gates import LUT3, GateSet, formula
from gpulife.circuit.interpreter import gates_per_cell
from gpulife.circuit.stencil import Cell, Gate, Node, Parameter, Signal, Stencil
from gpulife.rules.base import Rule
from gpulife.rules.lifelike import NEIGHBOURS, LifeLike, Neighbourhood

__all__ = ["gates_per_cell", "masked_lifelike", "synthesize"]


class _Builder:
    def __init__(self, gate_set):
        self.gate_set, self.nodes = gate_set, []

    def node(self, node):
        if node not in self.nodes:
            self.nodes.append(node)
        return Signal(self.nodes.index(node))

    def gate(self, table, *inputs):
        gate = Gate(table, inputs)
        return self.node(gate) if self.gate_set.allows(gate) else self.lower(formula(gate), inputs)

    def lower(self, f, inputs):
        if isinstance(f, int):
            return inputs[f]
        table = {"zero": 0, "not": 1, "and": 8, "or": 14, "xor": 6}[f[0]]
        return self.node(Gate(table, tuple(self.lower(g, inputs) for g in f[1:])))


def _life(b):
    c = b.node(Cell(0))
    lo, hi = (b.gate(t, c.moved(-1), c, c.moved(1)) for t in (0x96, 0xE8))
    s0 = b.gate(0xB2, hi, lo.moved(0, 1), hi.moved(0, 1))
    s1 = b.gate(0x42, lo, lo.moved(0, 1), s0)
    s2 = b.gate(0x94, hi, hi.moved(0, 1), s0)
    rows = []
    for y, other in ((0, -1), (1, 2)):
        t0 = b.gate(0x96, lo, lo.moved(0, 1), lo.moved(0, other))
        t2 = b.gate(0x16, hi.moved(0, other), s2, b.gate(0xB8, s0, s1, t0))
        rows.append(((b.gate(0xA8, c.moved(0, y), t0, t2),),))
    return Stencil(tuple(b.nodes), tuple(rows))


def _counted(b, neighbourhood, leaves):
    c = b.node(Cell(0))
    column, bits = [c.moved(x, y) for x, y in NEIGHBOURS[neighbourhood]], []
    while column:
        carries = []
        while len(column) > 1:
            group, column = column[:3], column[3:]
            low, high = (0x96, 0xE8) if len(group) == 3 else (6, 8)
            column.append(b.gate(low, *group))
            carries.append(b.gate(high, *group))
        bits, column = bits + column, carries
    level = [b.gate(0xCA, c, leaves[9 + n], leaves[n]) for n in range(9)]
    for bit in bits:
        level = [
            b.gate(0xCA, bit, *level[i : i + 2][::-1]) if level[i + 1 : i + 2] else level[i]
            for i in range(0, len(level), 2)
        ]
    return Stencil(tuple(b.nodes), (((level[0],),),))


def synthesize(rule: Rule, gate_set: GateSet) -> Stencil | None:
    if not isinstance(rule, LifeLike):
        return None
    b = _Builder(gate_set)
    if rule.text == "B3/S23":
        return _life(b)
    bits = [n in counts for counts in (rule.birth, rule.survival) for n in range(9)]
    return _counted(b, rule.neighbourhood, [b.node(Gate(int(bit), ())) for bit in bits])


def masked_lifelike(gate_set: GateSet, neighbourhood: Neighbourhood) -> Stencil:
    b = _Builder(gate_set)
    return _counted(b, neighbourhood, [b.node(Parameter(n)) for n in range(18)])
