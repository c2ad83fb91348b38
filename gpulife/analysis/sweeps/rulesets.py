"""The rules of a sweep. Life-like ones are 18-bit masks, because there may be a quarter of a million."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gpulife.arguments import Size, topology_for
from gpulife.errors import InputError, RuleError
from gpulife.rules import Rule, RuleLike, Topology, parse_rule
from gpulife.rules.lifelike import LifeLike
from gpulife.rules.messages import quoted
from gpulife.rules.twostate import LETTERS, Neighbourhood

DEFAULT_SIDE = 64

# All the Life-like rules of one neighbourhood, or a single rule of any other kind.
Family = Neighbourhood | Rule

_ALL = "B/S..B012345678/S012345678"
_COUNTS = [[count for count in range(9) if bits >> count & 1] for bits in range(512)]
_DIGITS = ["".join(map(str, counts)) for counts in _COUNTS]


class _Entry(NamedTuple):
    rule: Rule  # the smallest, if it stands for a range
    masks: np.ndarray
    text: str  # what `gpulife run` reads as that rule


def mask_of(rule: LifeLike) -> int:
    return sum(1 << count for count in rule.birth) + sum(512 << count for count in rule.survival)


def _masks_between(text: str, smallest: Rule, largest: Rule) -> np.ndarray:
    if not (isinstance(smallest, LifeLike) and isinstance(largest, LifeLike)):
        raise RuleError(f"both ends of the range {quoted(text)} must be Life-like rules")
    if smallest.neighbourhood != largest.neighbourhood:
        raise RuleError(f"the ends of the range {quoted(text)} have different neighbourhoods")
    low, high = mask_of(smallest), mask_of(largest)
    if low & ~high:
        raise RuleError(f"the range {quoted(text)} is empty: its second rule must have every count of its first")
    masks = np.array([low], np.uint32)
    for bit in (*range(9, 18), *range(9)):
        if (high ^ low) >> bit & 1:
            masks = np.concatenate([masks, masks | np.uint32(1 << bit)])
    return masks


def _ends(text: str) -> tuple[Rule, Rule] | None:
    """The two rules of a range such as B3/S23..B38/S238. Other notations, and paths, have dots of their own."""
    text = re.sub(r"(?i)^\s*all\s*(?=:|$)", _ALL, text)
    found = re.fullmatch(r"(?i)\s*(?!3D)([^.,:;]*[^.,:;/\\])\.\.([^.,:;/\\][^.,:;]*)(:.*)?", text)
    return found and (parse_rule(found[1] + (found[3] or "")), parse_rule(found[2]))


def _entry(given: RuleLike) -> _Entry:
    if isinstance(given, str) and (ends := _ends(given)):
        return _Entry(ends[0], _masks_between(given, *ends), "")
    rule = parse_rule(given)
    mask = mask_of(rule) if isinstance(rule, LifeLike) else 0
    # The canonical text of a rule from a file does not say where the file is.
    from_file = isinstance(given, str | os.PathLike) and rule.rule_file is not None
    return _Entry(rule, np.array([mask], np.uint32), str(given if from_file else rule))


def _shared_grid(rules: list[Rule], size: Size | None) -> Topology:
    suffixed = next((rule.topology for rule in rules if rule.topology), None)
    if suffixed and not all(suffixed.shape):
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

    def __init__(self, given: RuleLike | Iterable[RuleLike], size: Size | None) -> None:
        entries = [_entry(each) for each in (given if _is_several(given) else [given])]  # type: ignore
        if not entries:
            raise InputError("a sweep needs at least one rule")
        self.topology = _shared_grid([entry.rule for entry in entries], size)
        self.masks = np.concatenate([entry.masks for entry in entries])
        kinds: list[Family] = [
            rule.neighbourhood if isinstance(rule, LifeLike) else rule.on(None) for rule, _, _ in entries
        ]
        numbers = {family: number for number, family in enumerate(dict.fromkeys(kinds))}
        self._families = list(numbers)
        self._family_of = np.repeat([numbers[kind] for kind in kinds], [len(each.masks) for each in entries])
        self._texts = {kind: entry.text for kind, entry in zip(kinds, entries, strict=True)}
        self._suffix = "" if self.topology.is_plain_torus else str(self.topology)

    def __len__(self) -> int:
        return len(self.masks)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        family, mask = self._families[self._family_of[index]], int(self.masks[index])
        if isinstance(family, Rule):
            return self._texts[family]
        return f"B{_DIGITS[mask & 511]}/S{_DIGITS[mask >> 9]}{LETTERS[family]}{self._suffix}"

    def __repr__(self) -> str:
        return repr(self[:]) if len(self) <= 8 else f"<{len(self):,} rules, from {self[0]} to {self[-1]}>"

    def rule(self, index: int) -> Rule:
        """With no grid suffix."""
        family, mask = self._families[self._family_of[index]], int(self.masks[index])
        if isinstance(family, Rule):
            return family
        return LifeLike(frozenset(_COUNTS[mask & 511]), frozenset(_COUNTS[mask >> 9]), family)

    def families(self) -> Iterator[tuple[Family, np.ndarray]]:
        """Each family, with the numbers of its rules."""
        for number, family in enumerate(self._families):
            yield family, np.flatnonzero(self._family_of == number)


def _is_several(given: object) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str | bytes)
