"""Rules from a user's Python function."""

import hashlib
import math
from collections.abc import Callable
from functools import cache

import numpy as np

from gpulife.errors import RuleError
from gpulife.rules.base import MAX_STATES, Rule
from gpulife.rules.messages import listed, quoted
from gpulife.rules.nontotalistic import from_truth_table
from gpulife.rules.rulefile import read_rule, safe_name
from gpulife.rules.tree import NodeStore
from gpulife.rules.treefile import WALKS, Row, write_tree
from gpulife.rules.twostate import BITS, CENTRE, NEIGHBOURS, Neighbourhood

Function = Callable[[int, tuple[int, ...]], int]

MAX_CALLS = 2**21


def rule_from_function(
    function: Function,
    states: int = 2,
    neighbourhood: Neighbourhood = "moore",
    *,
    totalistic: bool = False,
    name: str | None = None,
) -> Rule:
    """The rule in which a cell's next state is `function(cell, neighbours)`.

    `neighbours` is a tuple of states in reading order: NW N NE W E SW S SE for "moore", N W E S for
    "von_neumann" and NW N W E S SE for "hexagonal". The function is called once for each case, here and never
    again. If their order does not matter, say `totalistic=True`: it then sees only sorted tuples, which are
    far fewer. `name` is the text of a rule with more than two states; the others have a notation.
    """
    if neighbourhood not in NEIGHBOURS:
        raise RuleError(
            f"neighbourhood must be {listed([repr(n) for n in NEIGHBOURS])}, not {neighbourhood!r}"
        )
    if not isinstance(states, int | np.integer) or not 2 <= states <= MAX_STATES:
        raise RuleError(f"the number of states must be from 2 to {MAX_STATES}, not {states!r}")
    states = int(states)
    _check_size(states, len(NEIGHBOURS[neighbourhood]), totalistic)

    def next_state(cell: int, neighbours: tuple[int, ...]) -> int:
        result = function(cell, neighbours)
        if not isinstance(result, int | np.integer | np.bool_) or not 0 <= result < states:
            raise RuleError(
                f"the function gave {quoted(str(result))} for cell {cell} with neighbours {neighbours}, "
                f"which is not a state from 0 to {states - 1}"
            )
        return int(result)

    if states == 2:
        cases = np.transpose([BITS[offset] for offset in (CENTRE, *NEIGHBOURS[neighbourhood])]).tolist()
        once = cache(next_state)
        table = [once(cell, tuple(sorted(others) if totalistic else others)) for cell, *others in cases]
        return from_truth_table(np.array(table, bool), neighbourhood)
    tree = write_tree(_tabulate(next_state, states, neighbourhood, totalistic))
    if not name:
        # Distinct functions often share a name, and Golly keeps rules by theirs.
        called = getattr(function, "__name__", "rule").strip("<>")
        name = f"{called}-{hashlib.sha256(tree.encode()).hexdigest()[:8]}"
    return read_rule(safe_name(name), tree)


def _check_size(states: int, neighbours: int, totalistic: bool) -> None:
    unordered = states * math.comb(states + neighbours - 1, neighbours)
    calls = unordered if totalistic else states ** (neighbours + 1)
    if calls > MAX_CALLS:
        hint = (
            "; if the neighbours' order does not matter, pass totalistic=True"
            if unordered <= MAX_CALLS
            else ""
        )
        raise RuleError(
            f"a function of {states} states and {neighbours} neighbours has {calls:,} cases, "
            f"past the limit of {MAX_CALLS:,}{hint}"
        )


def _tabulate(next_state: Function, states: int, neighbourhood: Neighbourhood, totalistic: bool) -> list[Row]:
    """The nodes of a @TREE section."""
    walk = WALKS[4 if neighbourhood == "von_neumann" else 8]
    read = [offset for offset in walk if offset in NEIGHBOURS[neighbourhood]]
    reading_order = [read.index(offset) for offset in NEIGHBOURS[neighbourhood]]
    store = NodeStore()

    def node(level: int, seen: tuple[int, ...]) -> int:
        if level == 1:
            neighbours = seen if totalistic else tuple([seen[place] for place in reading_order])
            return store.add(level, tuple([next_state(cell, neighbours) for cell in range(states)]))
        if walk[-level] not in read:
            return store.add(level, (node(level - 1, seen),) * states)
        longer = [(*seen, state) for state in range(states)]
        if totalistic:
            return store.add(level, tuple([shared_node(level - 1, tuple(sorted(more))) for more in longer]))
        return store.add(level, tuple([node(level - 1, more) for more in longer]))

    shared_node = cache(node)
    node(len(walk), ())
    return store.rows()
