"""How each family of rules becomes a circuit."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from gpulife.circuit import tabulated
from gpulife.circuit.adders import total
from gpulife.circuit.builder import Builder, Recipe
from gpulife.circuit.diagram import from_tree, selected
from gpulife.circuit.gates import AND, AND_NOT, OR, XOR, A, B, C, GateSet, SELECT
from gpulife.circuit.interpreter import gates_per_cell
from gpulife.circuit.network import Network
from gpulife.circuit.stencil import Parameter, Signal, Stencil
from gpulife.circuit.tables import Table, tabulate
from gpulife.rules.base import Rule
from gpulife.rules.generations import Generations, aged
from gpulife.rules.history import IF_ALIVE, IF_DEAD, WALL, History
from gpulife.rules.life3d import Life3D
from gpulife.rules.mixed import Mixed
from gpulife.rules.tree import Tree
from gpulife.rules.twostate import NEIGHBOURS, Neighbourhood
from gpulife.rules.wide import Wide

MAX_GATES = 1400

Synthesizer = Callable[[Rule, GateSet], Stencil | None]


def design(rule: Rule, gate_set: GateSet, synthesize: Synthesizer) -> Stencil | None:
    """A stencil for the rule, if there is one of sensible size. `synthesize` gives those of its parts."""
    if rule.reach > 1 or any(
        isinstance(m, Wide) and m.lattice == "triangular" for m in (rule, *getattr(rule, "members", ()))
    ):
        return None
    builder = Builder(gate_set)
    recipes = _recipes(builder, rule, lambda part: synthesize(part, gate_set))
    stencils = [builder.stencil(recipe) for recipe in recipes if recipe]
    return min((s for s in stencils if gates_per_cell(s) <= MAX_GATES), key=gates_per_cell, default=None)


def _effort(table: Table) -> float:
    return 0.25 if table.is_totalistic and table.planes == 1 and len(table.codes) == 2 else 0.6


def _recipes(builder: Builder, rule: Rule, part: Callable[[Rule], Stencil | None]) -> list[Recipe | None]:
    match rule:
        case Life3D(neighbourhood=""):
            return [tabulated.from_cube(builder, rule, 0.5)]
        case History():
            return [_history(builder, rule, part(rule.inner))]
        case Generations() if rule.states > 4:
            return [_fading(builder, rule, part(rule.inner))]
        case Mixed():
            return [_mixed(builder, rule, part)]
    table = tabulate(rule)
    if isinstance(rule, Tree):
        diagram = from_tree(builder, rule, 3 * MAX_GATES)
        return [diagram, diagram and table and tabulated.from_table(builder, table, _effort(table))]
    return [table and tabulated.from_table(builder, table, _effort(table))]


def _joined(*recipes: Recipe) -> Recipe:
    return lambda x, y: [signal for recipe in recipes for signal in recipe(x, y)]


def _fading(builder: Builder, rule: Generations, inner: Stencil | None) -> Recipe:
    assert inner
    states, planes = np.arange(rule.states), rule.planes
    alive = tabulated.of_state(builder, rule.states, states == 1, 1)
    states, lives = np.tile(states, 2), np.repeat([0, 1], rule.states)

    def counter(network: Network) -> Sequence[int]:
        """Older cells count up, and stop at the last state."""
        *bits, is_alive, will_live = network.inputs
        last = reduce_and = None
        carry = bits[0]
        for bit in bits[1:]:
            network.gate(XOR, bit, carry)
            carry = network.gate(AND, bit, carry)
        return ()

    inputs = _joined(builder.cells(planes), alive, builder.inline(inner, alive))
    codes = states | (states == 1) << planes | lives << planes + 1
    return tabulated.function(builder, inputs, codes, aged(states, lives, rule.states), planes, [counter])


def _history(builder: Builder, rule: History, inner: Stencil | None) -> Recipe:
    assert inner
    wall = tabulated.of_state(builder, rule.states, np.arange(rule.states) == WALL, 1)
    offsets = NEIGHBOURS[rule.inner.neighbourhood]

    def any_of(signals: Sequence[Signal]) -> Signal:
        return builder.gate(A | B | C, *(*signals, *signals, *signals)[:3])

    def wall_near(x: int, y: int) -> list[Signal]:
        # A wall stays a wall, so it does no harm to count the cell itself.
        rows = [
            [wall(x + dx, y + dy)[0] for dx in (-1, 0, 1) if not dx or (dx, dy) in offsets]
            for dy in (-1, 0, 1)
        ]
        return [any_of([any_of(row) for row in rows])]

    state, lives, near = np.indices((rule.states, 2, 2)).reshape(3, -1)
    results = np.array([IF_DEAD, IF_ALIVE])[lives & ~(near & state), state]
    inputs = _joined(builder.cells(rule.planes), builder.inline(inner, builder.cells(1)), wall_near)
    return tabulated.function(builder, inputs, state | lives << 3 | near << 4, results, rule.planes)


def _mixed(builder: Builder, rule: Mixed, part: Callable[[Rule], Stencil | None]) -> Recipe | None:
    def regions(x: int, y: int) -> Sequence[Signal]:
        return builder.cells(rule.planes + rule.region_planes)(x, y)[rule.planes :]

    table = tabulate(rule)
    if table and table.is_totalistic and table.kind_count == 2 and rule.states <= 8:
        together = tabulated.from_table(builder, table, _effort(table))
        return together and _joined(together, regions)

    members = []
    for member in rule.members:
        if not (stencil := part(member)):
            return None
        states = np.arange(rule.states)
        seen = tabulated.of_state(
            builder, rule.states, np.where(states < member.states, states, 0), member.planes
        )
        members.append(builder.inline(stencil, seen))

    def chosen(x: int, y: int) -> list[Signal]:
        choices = zip(
            *([*member(x, y), *[builder.constants[0]] * rule.planes][: rule.planes] for member in members)
        )
        return [selected(builder, regions(x, y), plane) for plane in choices]

    return _joined(chosen, regions)


def masked(gate_set: GateSet, neighbourhood: Neighbourhood) -> Stencil:
    builder = Builder(gate_set)
    offsets = NEIGHBOURS[neighbourhood]
    bits = [builder.node(Parameter(number)) for number in range(18)]

    def recipe(x: int, y: int) -> list[Signal]:
        rows = [
            [[builder.cell(0, x + dx, y + dy)] for dx in (-1, 0, 1) if not dx or (dx, dy) in offsets]
            for dy in (-1, 0, 1)
        ]
        count = total(builder.gate, [total(builder.gate, row, len(row)) for row in rows], len(offsets) + 1)
        own = builder.cell(0, x, y)
        outcomes = [
            selected(builder, [own], bits[n : len(offsets) + 1][:1] + bits[8 + n : 9 + n] * (n > 0))
            for n in range(len(offsets) + 2)
        ]
        return [selected(builder, count, outcomes)]

    return builder.stencil(recipe)
