"""Bit-sliced arithmetic: carry-save sums, and sums over a window of a row by doubling."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from gpulife.circuit.gates import AND, MAJORITY, NOT, XOR, XOR3
from gpulife.circuit.rows.builder import RowBuilder
from gpulife.circuit.stencil import Signal


class Number(NamedTuple):
    """`offset` more than what the bits spell, lowest first, which is at most `largest`."""

    bits: list[Signal]
    largest: int
    offset: int = 0


Term = tuple[int, Number]  # with its weight
Terms = Callable[[int], list[Term]]
"""What adds up to a quantity at column x of the run, and at every second column after it."""


def set_bits(number: int) -> list[int]:
    return [place for place in range(number.bit_length()) if number >> place & 1]


class Sum:
    """Adds modulo 2^width. Three bits of one place become two as soon as they meet, so few are ever live."""

    def __init__(self, builder: RowBuilder, width: int) -> None:
        self._builder, self._width = builder, width
        self._places: defaultdict[int, list[Signal]] = defaultdict(list)
        self._largest = self.offset = 0

    def add(self, terms: Iterable[Term]) -> "Sum":
        for weight, (bits, largest, offset) in terms:
            if weight < 0:
                largest = (1 << len(bits)) - 1
                bits, offset = [self._builder.gate(NOT, bit) for bit in bits], -offset - largest
            self._largest += abs(weight) * largest
            self.offset += abs(weight) * offset
            for lowest in set_bits(abs(weight)):
                for place, bit in enumerate(bits, lowest):
                    self._push(place, bit)
        return self

    def _push(self, place: int, bit: Signal) -> None:
        if place < self._width and bit != self._builder.constants[0]:
            self._places[place].append(bit)
            if len(self._places[place]) == 3:
                self._compress(place, XOR3, MAJORITY)

    def _compress(self, place: int, low: int, high: int) -> None:
        bits = self._places[place]
        self._places[place] = [self._builder.gate(low, *bits)]
        self._push(place + 1, self._builder.gate(high, *bits))

    def without_offset(self) -> "Sum":
        """Move the offset into the bits."""
        offset, self.offset = self.offset % (1 << self._width), 0
        return self.add([(offset, Number([self._builder.constants[1]], 1))])

    def number(self) -> Number:
        places = range(min(self._width, self._largest.bit_length()))
        for place in places:
            if len(self._places[place]) == 2:
                self._compress(place, XOR, AND)
        bits = [(self._places[place] or self._builder.constants)[0] for place in places]
        return Number(bits, min(self._largest, (1 << len(bits)) - 1), self.offset)


class Windows:
    """Sums along a row. Each ends at the column asked for, so that values only ever move to the right."""

    def __init__(self, builder: RowBuilder, width: int) -> None:
        self._builder, self._width = builder, width

    def shared(self, terms: Terms) -> Terms:
        """Add the terms up once for each phase, and shift that sum to the columns further left."""
        known: dict[int, tuple[int, Number]] = {}

        def at(x: int) -> list[Term]:
            if x % 2 not in known or known[x % 2][0] < x:
                known[x % 2] = x, Sum(self._builder, self._width).add(terms(x)).number()
            column, number = known[x % 2]
            bits = [self._builder.shifted(bit, (column - x) // 2) for bit in number.bits]
            return [(1, number._replace(bits=bits))]

        return at

    def _doubled(self, terms: Terms, distance: int) -> Terms:
        return lambda x: terms(x) + terms(x - distance)

    def alternate(self, terms: Terms, count: int) -> Terms:
        """Over the columns x, x - 2, ..., so many of them."""
        powers = [self.shared(terms)]
        for place in range(1, count.bit_length()):
            powers.append(self.shared(self._doubled(powers[-1], 1 << place)))

        def at(x: int) -> list[Term]:
            pieces = []
            for place in reversed(set_bits(count)):
                pieces += powers[place](x)
                x -= 2 << place
            return pieces

        return at

    def adjacent(self, terms: Terms, count: int, last: int) -> Terms:
        """Over the columns x, x - 1, ... Those that end at `last` and after it differ only at their ends."""
        inner = (count - 1) // 2
        pairs = self.alternate(self._doubled(terms, 1), inner)

        def at(x: int) -> list[Term]:
            right = x - (x - last) % 2
            ends = [*range(x, right, -1), *range(right - 2 * inner, x - count, -1)]
            return pairs(right) + [term for end in ends for term in terms(end)]

        return at
