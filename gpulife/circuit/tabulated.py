"""Circuits for anything small enough to list case by case."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpulife.circuit.adders import total
from gpulife.circuit.builder import Builder, Recipe
from gpulife.circuit.gates import AND, MAJORITY, OR, SELECT, XOR, XOR3, A, B, C
from gpulife.circuit.network import Network, function_of, packed, packed_planes
from gpulife.circuit.search import Start, search
from gpulife.circuit.stencil import Signal
from gpulife.circuit.tables import Table
from gpulife.rules.life3d import Life3D

Numbers = NDArray[Any]

MAX_CASES = 2**15
_SMALL_EFFORT = 0.02
_UNEQUAL = (A ^ B) | (B ^ C)


def _planes_of(numbers: Numbers) -> list[int]:
    return packed_planes(numbers, int(numbers.max()).bit_length())


def function(
    builder: Builder,
    inputs: Recipe,
    codes: Numbers,
    results: Numbers,
    planes: int,
    starts: Sequence[Start] = (),
) -> Recipe:
    """The low `planes` bits of `results[i]` where the inputs spell `codes[i]`, as they always spell one."""
    network = Network(builder.gate_set, len(codes))
    network.add_inputs(packed_planes(codes, len(inputs(0, 0))))
    network = search(network, packed_planes(results, planes), [*starts, lambda _: ()], _SMALL_EFFORT * planes)
    return lambda x, y: builder.network(network, inputs(x, y))


def of_state(builder: Builder, states: int, results: Numbers, planes: int) -> Recipe:
    """The low `planes` bits of `results[state]`."""
    return function(builder, builder.cells((states - 1).bit_length()), np.arange(states), results, planes)


def from_table(builder: Builder, table: Table, effort: float) -> Recipe | None:
    if len(table.neighbours) == 8 and len(table.neighbours[0]) == 2 and table.is_totalistic:
        return _from_counts(builder, table, effort)
    return _from_cells(builder, table, effort) if table.outcomes.size <= MAX_CASES else None


def _row_sum(builder: Builder, cells: Recipe, kind: int, x: int, y: int) -> list[Signal]:
    """How many of three cells in a row are 1, in binary. Columns 0 and 1 come first, and so share a gate."""
    own, partner, outer = (cells(column, y)[kind] for column in (x, x ^ 1, 2 * x - (x ^ 1)))
    pair = sorted((own, partner))
    if MAJORITY in builder.gate_set.tables:
        return [builder.gate(table, *pair, outer) for table in (XOR3, MAJORITY)]
    differ = builder.gate(XOR, *pair)
    low = builder.gate(XOR, differ, outer)
    if SELECT in builder.gate_set.tables:
        return [low, builder.gate(SELECT, differ, outer, pair[0])]
    return [low, builder.gate(OR, differ, builder.gate(XOR, own, outer))]


def _sum_of_rows(
    builder: Builder,
    rows: Sequence[Numbers],
    widths: Sequence[int],
    own: Sequence[int],
    goals: Sequence[int],
    effort: float,
    unequal: bool = False,
) -> Network:
    """A network on the sums of three rows, each [cases, counts], and on the cell's `own` values.

    The first two rows are those of a block, so gates that read only them serve two cells.
    """
    network = Network(builder.gate_set, len(rows[0]))
    sums = []
    for number, row in enumerate(rows):
        row = row ^ (row & 1) << 1 if unequal else row
        sums.append(
            [
                network.add_inputs(packed_planes(count, width), private=number == 2)
                for count, width in zip(row.T, widths)
            ]
        )
    own_nodes = network.add_inputs(own)
    largest = int(rows[0].max())

    def start(pair_first: bool) -> Start:
        def add(network: Network) -> list[int]:
            bits = []
            for numbers in zip(*sums, strict=True):
                if unequal:
                    numbers = tuple([low, network.gate(XOR, low, high)] for low, high in numbers)
                if pair_first:
                    numbers = total(network.gate, numbers[:2], 2 * largest), numbers[2]
                bits += total(network.gate, numbers, 3 * largest)
            return [*bits, *own_nodes]

        return add

    return search(network, goals, [start(False), start(True)], effort)


def _three_rows(y: int) -> tuple[int, int, int]:
    return y & ~1, y | 1, 2 * y - (y ^ 1)


def _from_counts(builder: Builder, table: Table, effort: float) -> Recipe | None:
    """A rule that counts the cells of each kind around it. Each row's count serves three rows."""
    counted = table.kind_count - 1
    row_sums = np.array([counts for counts in product(range(4), repeat=counted) if sum(counts) <= 3])
    shape = (len(table.codes), *[len(row_sums)] * 3)
    if np.prod(shape) > MAX_CASES:
        return None
    own, *rows = np.indices(shape).reshape(4, -1)
    # With kind 0 in front, each row holds three cells.
    rows = [np.column_stack([3 - row_sums.sum(axis=1), row_sums])[row] for row in rows]
    own_kind = np.eye(table.kind_count, dtype=int)[table.own_kinds[own]]
    possible = (rows[0] + rows[1] >= own_kind).all(axis=1)
    own, own_kind, rows = own[possible], own_kind[possible], [row[possible] for row in rows]
    ends = (sum(rows) - own_kind).cumsum(axis=1)
    outcomes = table.outcomes[own, *((ends <= place).sum(axis=1) for place in range(8))]

    own_values = _planes_of(table.codes[own])
    network = _sum_of_rows(
        builder,
        [row[:, 1:] for row in rows],
        [2] * counted,
        own_values + [packed(column) for column in own_kind.T[1:]],
        packed_planes(outcomes, table.planes),
        effort,
        unequal=SELECT not in builder.gate_set.tables,
    )
    kinds = of_state(builder, len(table.kinds), 1 << table.kinds >> 1, counted)

    def recipe(x: int, y: int) -> list[Signal]:
        sums = [
            bit
            for row in _three_rows(y)
            for kind in range(counted)
            for bit in _row_sum(builder, kinds, kind, x, row)
        ]
        return builder.network(network, [*sums, *builder.cells(len(own_values))(x, y), *kinds(x, y)])

    return recipe


def from_cube(builder: Builder, rule: Life3D, effort: float) -> Recipe:
    """A rule on all 26 neighbours: sums along z, then x, then y."""
    pillars = np.indices((4, 4, 4)).reshape(3, -1)
    slab = Network(builder.gate_set, 64)
    numbers = [slab.add_inputs(packed_planes(pillar, 2), private=n == 2) for n, pillar in enumerate(pillars)]
    starts: list[Start] = [
        lambda network: total(network.gate, numbers, 9),
        lambda network: total(network.gate, [total(network.gate, numbers[:2], 6), numbers[2]], 9),
    ]
    slab = search(slab, packed_planes(pillars.sum(axis=0), 4), starts, effort / 4)

    own, *rows = np.indices((2, 10, 10, 10)).reshape(4, -1)
    possible = (rows[0] + rows[1] >= own) & (rows[0] + rows[1] <= 17 + own)
    own, rows = own[possible], [row[possible] for row in rows]
    count = sum(rows) - own
    lives = np.where(own, np.isin(count, list(rule.survival)), np.isin(count, list(rule.birth)))
    network = _sum_of_rows(
        builder, [row[:, None] for row in rows], [4], [packed(own)], [packed(lives)], effort
    )

    def pillar(x: int, y: int) -> list[Signal]:
        return total(builder.gate, [[builder.cell(0, x, y, z)] for z in (-1, 0, 1)], 3)

    def slab_sum(x: int, y: int) -> list[Signal]:
        return builder.network(slab, [bit for column in _three_rows(x) for bit in pillar(column, y)])

    return lambda x, y: builder.network(
        network, [*(bit for row in _three_rows(y) for bit in slab_sum(x, row)), builder.cell(0, x, y)]
    )


FEATURES = [XOR3, MAJORITY, A ^ C, A & C, A | C]


def _from_cells(builder: Builder, table: Table, effort: float) -> Recipe:
    """Any table, from the kind of each neighbour in binary."""
    kind_planes = (table.kind_count - 1).bit_length()
    own, *around = np.indices(table.outcomes.shape).reshape(table.outcomes.ndim, -1)
    network = Network(builder.gate_set, len(own))
    own_nodes = network.add_inputs(_planes_of(table.codes[own]))
    own_kind = network.add_inputs(packed_planes(table.own_kinds[own], kind_planes))
    cells = [network.add_inputs(packed_planes(kind, kind_planes)) for kind in around]
    features = []
    is_moore = len(cells) == 8 and len(table.neighbours[0]) == 2 and kind_planes == 1
    sums = []
    if is_moore:
        block = [network.values[bits[0]] for bits in (*cells[:4], own_kind, *cells[4:])]
        features = [
            f
            for f in FEATURES
            if f in builder.gate_set.tables or f in (XOR3, MAJORITY) and SELECT in builder.gate_set.tables
        ]
        for feature in features:
            sums.append(
                network.add_inputs(
                    [function_of(feature)(*block[n : n + 3], network.ones) for n in (0, 3, 6)], paid=True
                )
            )

    def counting(network: Network) -> list[int]:
        if features[:2] == [XOR3, MAJORITY]:
            return total(network.gate, list(zip(*sums[:2])), 9) + own_nodes
        counts = (total(network.gate, [[bit] for bit in plane], len(cells)) for plane in zip(*cells))
        return [*(bit for count in counts for bit in count), *own_nodes]

    starts: list[Start] = [lambda _: (), lambda _: [*own_nodes, *(bit for cell in cells for bit in cell)]]
    if table.kind_count <= 3:
        starts = [counting] if table.is_totalistic else [counting, *starts]
    network = search(network, packed_planes(table.outcomes.ravel(), table.planes), starts, effort)
    kinds = of_state(builder, len(table.kinds), table.kinds, kind_planes)

    def read(x: int, y: int, dx: int, dy: int, dz: int = 0) -> Sequence[Signal]:
        return [builder.cell(0, x + dx, y + dy, dz)] if dz else kinds(x + dx, y + dy)

    def feature_at(feature, x, y):
        if feature in (XOR3, MAJORITY):
            return _row_sum(builder, kinds, 0, x, y)[feature == MAJORITY]
        return builder.gate(feature, *(kinds(x + dx, y)[0] for dx in (-1, 0, 1)))

    return lambda x, y: builder.network(
        network,
        [
            *builder.cells(len(own_nodes))(x, y),
            *kinds(x, y),
            *(bit for offset in table.neighbours for bit in read(x, y, *offset)),
            *(feature_at(feature, x, y + dy) for feature in features for dy in (-1, 0, 1)),
        ],
    )
