"""Reads the @TABLE section of a rule file: lines of transitions, of which the first that matches wins."""

import itertools
import math
import re
from collections.abc import Iterator

from gpulife.errors import RuleError
from gpulife.rules.base import MAX_STATES, Offset
from gpulife.rules.matching import Transition, first_match_diagram
from gpulife.rules.messages import UnsupportedRule, listed, quoted, within
from gpulife.rules.tree import Diagram
from gpulife.rules.twostate import CENTRE

MAX_TRANSITIONS = 500_000  # once repeated variables, rotations and reflections are written out

_N, _NE, _E, _SE, _S, _SW, _W, _NW = (0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)
_SQUARE = ["rotate4", "rotate4reflect", "reflect_horizontal"]
# The neighbours in the order of a line, and the symmetries that they can have beside none and permute.
_NEIGHBOURHOODS: dict[str, tuple[tuple[Offset, ...], list[str]]] = {
    "vonneumann": ((_N, _E, _S, _W), _SQUARE),
    "moore": ((_N, _NE, _E, _SE, _S, _SW, _W, _NW), [*_SQUARE, "rotate8", "rotate8reflect"]),
    "hexagonal": ((_N, _E, _SE, _S, _W, _NW), ["rotate2", "rotate3", "rotate6", "rotate6reflect"]),
    "onedimensional": ((_W, _E), ["reflect"]),
}


def read_table(lines: list[tuple[int, str]]) -> Diagram:
    """The diagram of a section's numbered lines."""
    table = _Table()
    for number, line in lines:
        with within(f"line {number}"):
            table.read_line(line)
    table.require_settings()
    transitions = (transition for line in table.lines for transition in line)
    nodes = first_match_diagram(transitions, table.states, len(table.ring), table.symmetry == "permute")
    return Diagram((CENTRE, *table.ring), nodes)


class _Table:
    def __init__(self) -> None:
        self.states = 0
        self.ring: tuple[Offset, ...] = ()
        self.symmetries: list[str] = []
        self.symmetry = ""
        self.orders: list[list[int]] = []
        self.variables: dict[str, list[int]] = {}
        self.lines: list[Iterator[Transition]] = []  # written out only once the size of all is known
        self.size = 0

    def read_line(self, line: str) -> None:
        if setting := re.fullmatch(r"(n_states|neighbou?rhood|symmetries)\s*[:=]\s*(.*)", line, re.I):
            self._set(setting[1].lower(), setting[2])
            return
        self.require_settings()
        words = re.findall(r"[^\s={,}]+", line)
        if words[:1] not in (["var"], ["Var"], ["VAR"]):
            self._add_transition(re.findall(r"[^\s,]+", line))
        elif len(words) < 3:
            raise RuleError("a variable needs a name and states, as in var a={0,1}")
        else:
            values = (value for word in words[2:] for value in self._values(word))
            self.variables[words[1]] = list(dict.fromkeys(values))

    def require_settings(self) -> None:
        settings = {"n_states": self.states, "neighborhood": self.ring, "symmetries": self.symmetry}
        if missing := [name for name, value in settings.items() if not value]:
            raise RuleError(f"a table must start by giving {listed(missing, 'and')}")

    def _set(self, name: str, value: str) -> None:
        if self.lines or self.variables:
            raise RuleError(f"{name} must come before the variables and transitions")
        if name == "n_states":
            if not re.fullmatch("[0-9]{1,3}", value) or not 2 <= int(value) <= MAX_STATES:
                raise RuleError(f"n_states must be from 2 to {MAX_STATES}, not {quoted(value)}")
            self.states = int(value)
        elif name == "symmetries":
            if not self.ring:
                raise RuleError("neighborhood must come before symmetries")
            choices = ["none", *self.symmetries, "permute"]
            if value.lower() not in choices:
                raise RuleError(f"symmetries must be {listed(choices)}, not {quoted(value)}")
            self.symmetry = value.lower()
            self.orders = _orders(self.symmetry, len(self.ring))
        elif value.lower() in _NEIGHBOURHOODS:
            (self.ring, self.symmetries), self.symmetry = _NEIGHBOURHOODS[value.lower()], ""
        elif value.lower().startswith(("margolus", "square4_", "triangular")):
            raise UnsupportedRule(f"gpulife does not support tables on the {quoted(value)} neighborhood")
        else:
            choice = "vonNeumann, Moore, hexagonal or oneDimensional"
            raise RuleError(f"neighborhood must be {choice}, not {quoted(value)}")

    def _values(self, word: str) -> list[int]:
        if word in self.variables:
            return self.variables[word]
        number = re.match("[0-9]{1,9}", word)  # Golly ignores what follows the digits
        if not number:
            raise RuleError(f"{quoted(word)} is neither a state nor a variable")
        if int(number[0]) >= self.states:
            raise RuleError(f"there is no state {number[0]}, as n_states is {self.states}")
        return [int(number[0])]

    def _add_transition(self, words: list[str]) -> None:
        length = len(self.ring) + 2
        if self.states <= 10 and 0 < len(words) < length and words[0].isdigit() and len(words[0]) > 1:
            words = list(words[0])
        if len(words) < length:
            raise RuleError(f"a transition needs {length} entries, not {len(words)}")
        words = words[:length]
        values = {word: self._values(word) for word in words}
        bound = [word for word in values if len(values[word]) > 1 and words.count(word) > 1]
        if len(values[words[-1]]) > 1 and words[-1] not in bound:
            raise RuleError(f"the result {quoted(words[-1])} is a variable that no input sets")
        self.size += len(self.orders) * math.prod(len(values[word]) for word in bound)
        if self.size > MAX_TRANSITIONS:
            raise RuleError(f"the table expands past the limit of {MAX_TRANSITIONS:,} transitions")
        self.lines.append(_written_out(words, values, bound, self.orders))


def _orders(symmetry: str, neighbours: int) -> list[list[int]]:
    """The rearrangements of a line's inputs, whose first is the centre. Matching itself handles permute."""
    rotation = re.match("rotate([0-9])", symmetry)
    turns = int(rotation[1]) if rotation else 2 if symmetry == "reflect" else 1
    return [
        [0, *(1 + (turn + direction * place) % neighbours for place in range(neighbours))]
        for direction in ((1, -1) if "reflect" in symmetry and neighbours > 2 else (1,))
        for turn in range(0, neighbours, neighbours // turns)
    ]


def _written_out(
    words: list[str], values: dict[str, list[int]], bound: list[str], orders: list[list[int]]
) -> Iterator[Transition]:
    # Where these overlap, order decides. In Golly the first variable by name changes fastest.
    bound = sorted(bound, reverse=True)
    sets = {word: sum(1 << value for value in values[word]) for word in values}
    for choice in itertools.product(*(values[word] for word in bound)):
        sets.update((word, 1 << value) for word, value in zip(bound, choice, strict=True))
        *inputs, result = (sets[word] for word in words)
        for order in orders:
            yield tuple([inputs[place] for place in order]), result.bit_length() - 1
