"""Small patterns of a two-state range-1 rule, stepped alone as lists of live cells.

A cell is the key `y * SIDE + x`. `tables[t % 2]` is the truth table for the step from generation t of the
list, so a B0 rule is two rules in turn on an empty background. A pattern that starts at `HOME`, is at most
`LARGEST` cells across and runs for at most `LONGEST` generations cannot leave the board.
"""

import numpy as np

from gpulife.jit import helper, kernel

SIDE = 1024
HOME = 384 * SIDE + 384
LARGEST = 240
LONGEST = 256

# Where the cell of each bit of a truth table's index lies, from the lowest bit up.
OFFSETS = tuple(dy * SIDE + dx for dy in (1, 0, -1) for dx in (1, 0, -1))
_CENTRE = 1 << 4

# The columns of the table that `dissect` fills.
SHAPE, START, STOP, PERIOD, HASH, LEFT, TOP = range(7)


@helper
def _first(cells: np.ndarray, count: int) -> int:
    first = SIDE * SIDE
    for i in range(count):
        first = min(first, cells[i])
    return first


@kernel
def shape_hash(cells: np.ndarray, count: int) -> int:
    """The same wherever the cells lie, and in whatever order."""
    first = _first(cells, count)
    total = 0
    for i in range(count):
        mixed = (cells[i] - first + 1) * 0x2545F4914F6CDD1D
        mixed = (mixed ^ (mixed >> 29)) * 0x3C79AC492BA7B653
        total += mixed ^ (mixed >> 32)
    return total


@helper
def _spread(cells: np.ndarray, count: int, board: np.ndarray, touched: np.ndarray) -> int:
    """Put its table index on a blank board for each cell that sees a live one, and list those cells."""
    seen = 0
    for i in range(count):
        for bit in range(9):
            key = np.uint32(cells[i] - OFFSETS[bit])
            index = board[key]
            touched[seen] = key
            seen += index == 0
            board[key] = index | 1 << bit
    return seen


@kernel
def _step(cells: np.ndarray, count: int, table: np.ndarray, board: np.ndarray, touched: np.ndarray) -> int:
    """Advance the first `count` cells in place. Both lists need room for 9 * count + 1."""
    alive = 0
    for i in range(_spread(cells, count, board, touched)):
        key = np.uint32(touched[i])
        cells[alive] = key
        alive += table[board[key]]
        board[key] = 0
    return alive


@kernel
def _period(
    shape: np.ndarray, tables: np.ndarray, longest: int, strobes: bool, board: np.ndarray, lists: np.ndarray
) -> int:
    """The generations until the shape comes back, moved or not.

    If it does not within `longest`, 0; or -1 if it does not even look like several periodic things together.
    """
    cells, size = lists[0], len(shape)
    for i in range(size):
        cells[i] = shape[i] + HOME
    start = mark = shape_hash(cells, size)
    count = mark_count = size
    total = drift = 0
    for generation in range(1, longest + 1):
        count = _step(cells, count, tables[(generation - 1) % 2], board, lists[1])
        if count == 0 or count > 512 + 8 * size:
            return -1
        total, drift = total + count, drift + (count if 2 * generation > longest else -count)
        if (strobes and generation % 2) or (count != size and count != mark_count and generation % 12):
            continue
        now = shape_hash(cells, count)
        if now == start:
            return generation
        if now == mark:  # it has become something else that is periodic
            return -1
        if generation % 12 == 0:
            mark, mark_count = now, count
    return 0 if 64 * abs(drift) < total else -1


@helper
def _root(parent: np.ndarray, cell: int) -> int:
    while parent[cell] != cell:
        parent[cell] = parent[parent[cell]]
        cell = parent[cell]
    return cell


@helper
def _join(parent: np.ndarray, first: int, second: int) -> bool:
    """False if they were in one group already."""
    first, second = _root(parent, first), _root(parent, second)
    parent[second] = first
    return first != second


@kernel
def _join_pass(
    shape: np.ndarray,
    tables: np.ndarray,
    generations: int,
    periodic: bool,
    neighbours: int,
    generous: bool,
    board: np.ndarray,
    owners: np.ndarray,
    lists: np.ndarray,
) -> tuple[int, bool]:
    """Follow each first cell's descendants, and join the groups that cannot do without each other.

    Groups that touch, or share a birth, are one. So is a group that would give a birth on its own with the
    one group that prevents it; where several prevent it, they are joined only if `generous`. After a whole
    period, a group is one with the cells whose places it has taken, which gives a spaceship its sparks.
    Returns the number of joins, and whether any such choice was left open.
    """
    cells, touched, heirs, parent = lists[0], lists[1], lists[2], lists[3]
    roots = np.empty(9, np.int64)
    count, joins, undecided, groups = len(shape), 0, False, 0
    for i in range(count):
        cells[i], heirs[i] = shape[i] + HOME, i
        groups += parent[i] == i
    for generation in range(generations):
        if joins == groups - 1 or count > 512 + 8 * len(shape):
            return joins, False
        table = tables[generation % 2]
        for i in range(count):
            owners[cells[i]] = _root(parent, np.int64(heirs[i]))
        seen, count = _spread(cells, count, board, touched), 0
        for i in range(seen):
            key = touched[i]
            index = board[key] & neighbours
            board[key] = 0
            first, mixed = -1, False
            for bit in range(9):
                roots[bit] = owners[key + OFFSETS[bit]] if index >> bit & 1 else -1
                mixed |= (first >= 0) & (roots[bit] >= 0) & (roots[bit] != first)
                first = max(first, roots[bit])
            if table[index]:
                cells[count], heirs[count] = key, first
                count += 1
            if mixed and not table[index] and not index & _CENTRE:
                present, births, rest = 0, False, index
                for bit in range(9):
                    if rest >> bit & 1:
                        own = 0
                        for other in range(9):
                            own |= (roots[other] == roots[bit]) << other
                        present, births, rest = present + 1, births or table[own] != 0, rest & ~own
                mixed = births and (present == 2 or generous)
                undecided |= births and not mixed
            if mixed:
                for bit in range(9):
                    if roots[bit] >= 0:
                        joins += _join(parent, first, roots[bit])
    if periodic:
        shift = _first(cells, count) - _first(shape, count)
        for i in range(count):
            owners[cells[i]] = heirs[i]
        for i in range(count):
            joins += _join(parent, i, np.int64(owners[shape[i] + shift]))
    return joins, undecided


@kernel
def dissect(
    keys: np.ndarray,
    starts: np.ndarray,
    tables: np.ndarray,
    neighbours: int,
    strobes: bool,
    longest: int,
    patience: int,
    all_or_none: bool,
    board: np.ndarray,
    owners: np.ndarray,
    lists: np.ndarray,
    parts: np.ndarray,
) -> int:
    """Cut each shape `keys[starts[i]:starts[i + 1]]` into as many parts as evolve alone as they do together.

    A shape that is periodic within `longest` generations is watched for its period, and any other for
    `patience` generations. Its parts that have no period make one last part, whose period may be 0. `keys` is
    put in the order of the parts, and each gets a row of `parts`, unless `all_or_none` and one has no period.
    Returns the number of rows.
    """
    ordered, parent, rows = lists[2], lists[3], 0
    for number in range(len(starts) - 1):
        shape = keys[starts[number] : starts[number + 1]]
        size = len(shape)
        whole = _period(shape, tables, longest, strobes, board, lists)
        if whole < 0 and all_or_none:
            continue
        for i in range(size):
            parent[i] = i
        generous = size < 0  # False, but not a constant: Numba would compile a second _join_pass for that
        while True:
            joins, undecided = _join_pass(
                shape,
                tables,
                whole if whole > 0 else patience,
                whole > 0,
                neighbours,
                generous,
                board,
                owners,
                lists,
            )
            if not joins and (generous or not undecided):
                break
            generous = not joins

        first_row, done = rows, 0
        parent[size] = size  # the group of those that fail
        for group in range(size + 1):
            if parent[group] != group:
                continue
            stop, left, top = done, SIDE, SIDE
            for i in range(size):
                if _root(parent, i) == group:
                    ordered[stop] = shape[i]
                    stop, left, top = stop + 1, min(left, shape[i] % SIDE), min(top, shape[i] // SIDE)
            cells = ordered[done:stop]
            period = whole if len(cells) == size else _period(cells, tables, longest, strobes, board, lists)
            if period <= 0 and group < size:
                parent[group] = size
            elif len(cells):
                part = parts[rows]
                part[SHAPE], part[START], part[STOP] = number, starts[number] + done, starts[number] + stop
                part[PERIOD], part[HASH] = max(period, 0), shape_hash(cells, len(cells))
                part[LEFT], part[TOP] = left, top
                rows, done = rows + 1, stop
        for i in range(size):
            shape[i] = ordered[i]
        if all_or_none and not parts[rows - 1, PERIOD]:
            rows = first_row
    return rows


def stepped(keys: np.ndarray, table: np.ndarray, board: np.ndarray) -> np.ndarray:
    """The next generation of cells that are at least a row from the top and the bottom of the board."""
    cells, touched = np.empty((2, 9 * len(keys) + 1), np.int32)
    cells[: len(keys)] = keys
    return cells[: _step(cells, len(keys), table, board, touched)]


def new_board() -> np.ndarray:
    return np.zeros(SIDE * SIDE, np.uint16)


def new_lists(population: int) -> np.ndarray:
    """Working space for shapes of up to this many cells."""
    return np.empty((4, 9 * (512 + 8 * population) + 1), np.int32)
