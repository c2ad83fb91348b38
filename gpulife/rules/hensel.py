"""Alan Hensel's letters, which name the arrangements of live neighbours up to rotation and reflection."""

import re
from functools import cache

import numpy as np

from gpulife.errors import RuleError
from gpulife.rules.messages import listed, quoted
from gpulife.rules.twostate import BLOCK, NEIGHBOURS, Neighbourhood, TruthTable, live_neighbours

_COMPASS = dict(zip(["NW", "N", "NE", "W", "C", "E", "SW", "S", "SE"], BLOCK, strict=True))
_CENTRE_BIT = 16
_EXAMPLES = {
    1: "c NW; e N",
    2: "c NW NE; e N W; a NW N; i W E; k NW E; n NE SW",
    3: "c NW NE SW; e N W E; a NW N W; i NW N NE; k N E SW; n NW NE W; j N NE W; q N NE SW; r NW W E;"
    "y NW E SW",
    4: "c NW NE SW SE; e N W E S; a NW N NE W; i NW NE W E; k NW N E SW; n NW N NE SW; j N W E SW;"
    "q N NE E SW; r NW N W E; y NW NE E SW; t NW W E SW; w N NE W SW; z NE W E SW",
}
# The indices of a truth table at which the centre is dead.
_DEAD = np.flatnonzero(np.arange(512) & _CENTRE_BIT == 0)


@cache
def _arrangements(count: int) -> dict[str, list[int]]:
    """Each letter of a count, in alphabetical order, with its truth-table indices for a dead centre."""
    if count > 4:
        fewer = _arrangements(8 - count)
        return {letter: [index ^ 511 ^ _CENTRE_BIT for index in fewer[letter]] for letter in fewer}
    found: dict[str, list[int]] = {}
    for letter, *names in sorted(item.split() for item in _EXAMPLES.get(count, "").split(";") if item):
        cells = [_COMPASS[name] for name in names]
        for _ in range(4):
            cells = [(-y, x) for x, y in cells]
            for image in cells, [(-x, y) for x, y in cells]:
                found.setdefault(letter, []).append(sum(256 >> BLOCK.index(cell) for cell in image))
    return found


def parse_sides(birth: str, survival: str, neighbourhood: Neighbourhood) -> TruthTable:
    """The truth table of two lower-case sides such as 2-a and 12."""
    table = np.zeros(512, bool)
    table[_DEAD] = _parse_side(birth, "birth", neighbourhood)[_DEAD]
    table[_DEAD + _CENTRE_BIT] = _parse_side(survival, "survival", neighbourhood)[_DEAD]
    return table


def _parse_side(text: str, side: str, neighbourhood: Neighbourhood) -> TruthTable:
    largest = len(NEIGHBOURS[neighbourhood])
    chosen = np.zeros(512, bool)
    for digit, minus, letters, stray in re.findall(r"([0-9])(-?)([a-z]*)|(.)", text):
        if stray:
            raise RuleError(f"{quoted(stray)} stands where a {side} count should be")
        count = int(digit)
        if count > largest:
            raise RuleError(f"the {side} count {count} is more than a cell's {largest} neighbours")
        named = np.zeros(512, bool)
        for letter in letters:
            named[_indices(count, letter, side, neighbourhood)] = True
        chosen |= named if letters and not minus else (live_neighbours(neighbourhood) == count) & ~named
    return chosen


def _indices(count: int, letter: str, side: str, neighbourhood: Neighbourhood) -> list[int]:
    known = _arrangements(count) if neighbourhood == "moore" else {}
    if letter not in known:
        choice = f"only {listed(list(known))} can" if known else "no letter can"
        raise RuleError(f"{letter!r} cannot follow the {side} count {count} ({choice})")
    return known[letter]


def spell_sides(table: TruthTable) -> tuple[str, str] | None:
    """The shortest birth and survival sides of a rule on eight neighbours, or None if it is not isotropic."""
    birth, survival = (
        "".join(_spell_count(table[centre:], count) for count in range(9)) for centre in (0, _CENTRE_BIT)
    )
    return (birth, survival) if np.array_equal(parse_sides(birth, survival, "moore"), table) else None


def _spell_count(table: TruthTable, count: int) -> str:
    arrangements = _arrangements(count) or {"?": [0 if count == 0 else 511 - _CENTRE_BIT]}
    present = "".join(letter for letter, indices in arrangements.items() if table[indices[0]])
    absent = "".join(letter for letter in arrangements if letter not in present)
    if not present:
        return ""
    return str(count) + (min(present, f"-{absent}", key=len) if absent else "")
