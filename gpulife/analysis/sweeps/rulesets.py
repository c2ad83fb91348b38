"""The rules of a sweep. Life-like ones are 18-bit masks, because there may be a quarter of a million."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, product
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from gpulife.arguments import SUFFIX, Size, rule_and_grid, topology_for
from gpulife.errors import InputError, RuleError
from gpulife.rules import Rule, RuleLike, Topology, parse_rule, with_probabilities
from gpulife.rules.families.lifelike import LifeLike
from gpulife.rules.families.twostate import LETTERS, Neighbourhood
from gpulife.rules.messages import quoted
from gpulife.rules.notation.chance import SETTING

_CHANCES_TOGETHER = 64
DEFAULT_SIDE = 64
_MOST_WITH_CHANCE = 100_000  # rules, each of which is an object of its own

Axes = Mapping[str, Sequence[float]]  # the values to give each probability, by its name in a rule's text

# All the Life-like rules of one neighbourhood, or a single rule of any other kind.
Family = Neighbourhood | Rule

_ALL = "B/S..B012345678/S012345678"
_COUNTS = [[count for count in range(9) if bits >> count & 1] for bits in range(512)]
_DIGITS = ["".join(map(str, counts)) for counts in _COUNTS]


class _Entry(NamedTuple):
    rule: Rule  # the smallest, if it stands for a range
    masks: np.ndarray
    text: str  # what `gpulife run` reads as that rule

    @property
    def family(self) -> Family:
        return self.rule.neighbourhood if isinstance(self.rule, LifeLike) else self.rule.on(None)

    def member(self, mask: int) -> Rule:
        """With no grid suffix."""
        if isinstance(family := self.family, Rule):
            return family
        return LifeLike(frozenset(_COUNTS[mask & 511]), frozenset(_COUNTS[mask >> 9]), family)


def _mask_of(rule: LifeLike) -> int:
    return sum(1 << count for count in rule.birth) + sum(512 << count for count in rule.survival)


def _masks_between(text: str, smallest: Rule, largest: Rule) -> np.ndarray:
    if not (isinstance(smallest, LifeLike) and isinstance(largest, LifeLike)):
        raise RuleError(f"both ends of the range {quoted(text)} must be Life-like rules")
    if smallest.neighbourhood != largest.neighbourhood:
        raise RuleError(f"the ends of the range {quoted(text)} have different neighbourhoods")
    low, high = _mask_of(smallest), _mask_of(largest)
    if low & ~high:
        raise RuleError(
            f"the range {quoted(text)} is empty: its second rule must have every count of its first"
        )
    masks = np.array([low], np.uint32)
    for bit in (*range(9, 18), *range(9)):
        if (high ^ low) >> bit & 1:
            masks = np.concatenate([masks, masks | np.uint32(1 << bit)])
    return masks


def _ends(text: str) -> tuple[Rule, Rule] | None:
    """The two rules of a range such as B3/S23..B38/S238. Paths and other notations have dots too."""
    text = re.sub(r"(?i)^\s*all\s*(?=:|$)", _ALL, text)
    found = re.fullmatch(r"(?i)\s*(?!3D)([^.,:;]*[^.,:;/\\])\.\.([^.,:;/\\][^.,:;]*)(:.*)?", text)
    return found and (rule_and_grid(found[1] + (found[3] or "")), parse_rule(found[2]))


def _entry(given: RuleLike) -> _Entry:
    if isinstance(given, str) and (ends := _ends(given)):
        return _Entry(ends[0], _masks_between(given, *ends), "")
    rule = rule_and_grid(given)
    mask = _mask_of(rule) if isinstance(rule, LifeLike) else 0
    # The canonical text of a rule from a file does not say where the file is.
    from_file = isinstance(given, str | os.PathLike) and rule.rule_file is not None
    return _Entry(rule, np.array([mask], np.uint32), str(given if from_file else rule))


def _with_chance(entries: list[_Entry], axes: Axes) -> Iterator[tuple[str, _Entry]]:
    """Each rule's text, and the rule with each combination of probabilities. The last changes fastest."""
    count = sum(len(entry.masks) for entry in entries) * math.prod(map(len, axes.values()))
    if not 0 < count <= _MOST_WITH_CHANCE:
        raise InputError(f"rules times probabilities must be from 1 to {_MOST_WITH_CHANCE:,}, not {count:,}")
    for entry in entries:
        for mask, values in product(entry.masks.tolist(), product(*axes.values())):
            plain, settings = entry.member(mask).on(entry.rule.topology), dict(zip(axes, values, strict=True))
            made = _entry(with_probabilities(plain, settings))
            if entry.text not in ("", str(entry.rule)):  # It names a file, which the new text must do too.
                made = made._replace(text=made.text.replace(_head(str(plain)), _head(entry.text), 1))
            yield _head(plain.text) if plain.probabilities.keys() & axes else plain.text, made


def _head(text: str) -> str:
    """Without the probabilities and the grid."""
    return SETTING.split(SUFFIX.sub("", text))[0]


def _shared_grid(rules: list[Rule], size: Size | None) -> Topology:
    suffixed = next((rule.topology for rule in rules if rule.topology), None)
    if suffixed and not suffixed.is_bounded:
        raise InputError(f"a sweep needs a bounded grid, and {suffixed} is not")
    if size is None:
        size = suffixed.shape[::-1] if suffixed else DEFAULT_SIDE
    first, *others = {topology_for(rule, size): None for rule in rules}
    if others:
        raise InputError(f"the rules of a sweep share one grid, but these have {first} and {others[0]}")
    assert first
    return first


class RuleSet(Sequence[str]):
    """The rules' texts, in the order given, and the grid that they share."""

    def __init__(self, given: Any, size: Size | None, axes: Axes | None = None) -> None:
        listed = list(given) if is_several(given) else [given]
        entries = [_entry(each) for each in listed]
        if not entries:
            raise InputError("a sweep needs at least one rule")
        # For each rule, the text of the one that it was made from, and the value of each swept probability.
        self.bases: list[str] = []
        self.probabilities: dict[str, np.ndarray] = {}
        if axes:
            self.bases, entries = map(list, zip(*_with_chance(entries, axes), strict=True))
            values = np.array(list(product(*axes.values())), float)
            self.probabilities = {name: np.resize(values[:, n], len(entries)) for n, name in enumerate(axes)}
        self.topology = _shared_grid([entry.rule for entry in entries], size)
        self.masks = np.concatenate([entry.masks for entry in entries])
        self.given, self.keys = list(map(str, listed)), [entry.rule.key for entry in entries]
        self._entries = entries
        self._entry_of = np.repeat(np.arange(len(entries)), [len(entry.masks) for entry in entries])
        self._suffix = "" if self.topology.is_plain_torus else str(self.topology)

    def __len__(self) -> int:
        return len(self.masks)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        entry, mask = self._entries[self._entry_of[index]], int(self.masks[index])
        if isinstance(entry.family, Rule):
            return entry.text
        return f"B{_DIGITS[mask & 511]}/S{_DIGITS[mask >> 9]}{LETTERS[entry.family]}{self._suffix}"

    def __repr__(self) -> str:
        return repr(self[:]) if len(self) <= 8 else f"<{len(self):,} rules, from {self[0]} to {self[-1]}>"

    def rule(self, index: int) -> Rule:
        """With no grid suffix."""
        return self._entries[self._entry_of[index]].member(int(self.masks[index]))

    def families(self) -> Iterator[tuple[Family, range]]:
        """Each stretch of rules that are of one family. A few with chance go together, to share the cores."""

        def kind(number: int) -> object:
            entry = self._entries[number]
            return number // _CHANCES_TOGETHER if entry.rule.is_random else entry.family

        stop = 0
        for _, numbers in groupby(range(len(self._entries)), kind):
            entries = [self._entries[number] for number in numbers]
            start, stop = stop, stop + sum(len(entry.masks) for entry in entries)
            yield entries[0].family, range(start, stop)


def is_several(given: object) -> TypeGuard[Iterable[Any]]:
    return isinstance(given, Iterable) and not isinstance(given, str | bytes)
