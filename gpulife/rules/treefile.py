"""Reads and writes the @TREE section of a rule file: a decision diagram, a node a line."""

import re

from gpulife.errors import RuleError
from gpulife.rules.base import MAX_STATES, Offset
from gpulife.rules.messages import quoted, within
from gpulife.rules.tree import Diagram, NodeStore
from gpulife.rules.twostate import CENTRE

Row = tuple[int, tuple[int, ...]]  # a node's level, from 1 at the last cell of a walk, and its children

_SIDES = (0, -1), (-1, 0), (1, 0), (0, 1)
# The cells that a walk reads, by the number of neighbours.
WALKS: dict[int, tuple[Offset, ...]] = {
    4: (*_SIDES, CENTRE),
    8: ((-1, -1), (1, -1), (-1, 1), (1, 1), *_SIDES, CENTRE),
}


def write_tree(rows: list[Row]) -> str:
    root_level, children = rows[-1]
    head = f"@TREE\nnum_states={len(children)}\nnum_neighbors={root_level - 1}\nnum_nodes={len(rows)}\n"
    return head + "".join(f"{level} {' '.join(map(str, children))}\n" for level, children in rows)


def read_tree(lines: list[tuple[int, str]]) -> Diagram:
    """The diagram of a section's numbered lines."""
    settings: dict[str, int] = {}
    rows: list[Row] = []
    for number, line in lines:
        with within(f"line {number}"):
            setting = re.fullmatch(r"num_(states|neighbors|nodes)\s*=\s*([0-9]{1,9})", line)
            if setting and not rows:
                settings[setting[1]] = int(setting[2])
            else:
                rows.append(_read_row(line, settings, rows))
    if not rows or len(rows) != settings.get("nodes"):
        raise RuleError(
            f"the tree has {len(rows)} nodes, but num_nodes is {settings.get('nodes', 'missing')}"
        )
    walk = WALKS[settings["neighbors"]]
    if rows[-1][0] != len(walk):
        raise RuleError(f"the tree's last node must be its root, of level {len(walk)}")
    return _reduced(rows, walk)


def _read_row(line: str, settings: dict[str, int], rows: list[Row]) -> Row:
    states = settings.get("states", 0)
    if not 2 <= states <= MAX_STATES or settings.get("neighbors") not in WALKS:
        raise RuleError(f"a tree must start with num_states from 2 to {MAX_STATES} and num_neighbors 4 or 8")
    if not re.fullmatch(r"[1-9](\s+[0-9]{1,9})*", line):
        raise RuleError(f"{quoted(line)} is not a level followed by numbers")
    level, *children = map(int, line.split())
    if len(children) != states:
        raise RuleError(f"a node needs {states} entries after its level, not {len(children)}")
    if level == 1 and max(children) >= states:
        raise RuleError(f"there is no state {max(children)}, as num_states is {states}")
    if level > 1 and any(child >= len(rows) or rows[child][0] != level - 1 for child in set(children)):
        raise RuleError(f"a node of level {level} must point to earlier nodes of level {level - 1}")
    return level, tuple(children)


def _reduced(rows: list[Row], walk: tuple[Offset, ...]) -> Diagram:
    """Without nodes that repeat or that no walk reaches, and without neighbours that never matter."""
    reached = [[len(rows) - 1]]
    for _ in walk[1:]:
        reached.append(list(dict.fromkeys(child for node in reached[-1] for child in rows[node][1])))
    store = NodeStore()
    numbers = {node: store.add(1, rows[node][1]) for node in reached.pop()}
    offsets = [CENTRE]
    for offset in reversed(walk[:-1]):
        nodes = {node: tuple(numbers[child] for child in rows[node][1]) for node in reached.pop()}
        if all(len(set(children)) == 1 for children in nodes.values()):
            numbers = {node: children[0] for node, children in nodes.items()}
        else:
            offsets.insert(0, offset)
            numbers = {node: store.add(len(offsets), children) for node, children in nodes.items()}
    return Diagram(tuple(offsets), store.array())
