"""Turns a list of transitions into a decision diagram, without visiting every neighbourhood.

A node stands for the transitions that match the cells read so far, each with a pattern for those still to
be read. Walks that leave the same transitions share a node, and so do states that no pattern tells apart.
"""

from collections.abc import Iterable
from functools import cache

from gpulife.errors import RuleError
from gpulife.rules.tree import Nodes, NodeStore

Pattern = tuple[int, ...]  # for each cell, the states that match, as a set of bits
Transition = tuple[Pattern, int]
Candidates = dict[int, int]  # from a pattern's number to its result, first match first

MAX_STEPS = 20_000_000  # a step tries one transition on one branch; this many take a few seconds


def first_match_diagram(
    transitions: Iterable[Transition], states: int, neighbours: int, permute: bool
) -> Nodes:
    """The nodes of a walk over the centre, then the neighbours, which with `permute` match in any order."""
    matcher = _Matcher(states, neighbours, permute)
    unchanged = [((1 << state, *[matcher.anything] * neighbours), state) for state in range(states)]
    candidates: Candidates = {}
    for pattern, result in [*transitions, *unchanged]:
        number = matcher.number((pattern[0], *sorted(pattern[1:])) if permute else pattern)
        candidates.setdefault(number, result)
    matcher.node(candidates, ())
    return matcher.store.array()


class _Matcher:
    def __init__(self, states: int, neighbours: int, permute: bool) -> None:
        self.states, self.neighbours, self.permute = states, neighbours, permute
        self.anything = (1 << states) - 1
        self.store = NodeStore()
        self.steps = 0
        self.patterns: list[Pattern] = []
        self.known: dict[tuple[tuple[int, ...], ...], int] = {}
        self.number = cache(self._number)
        self.moves = cache(self._moves)
        self.branches = cache(self._branches)

    def node(self, candidates: Candidates, seen: tuple[int, ...]) -> int:
        """The node that follows the cells `seen`, or after the last of them the next state."""
        level = self.neighbours + 1 - len(seen)
        patterns, results = _contenders(candidates, self.number((self.anything,) * level))
        if level == 0:
            return results[0]
        self._spend(20)
        # Under permute, another order of the same neighbours lists the contenders differently, and no more.
        place = seen[:1], tuple(sorted(seen[1:])) if self.permute else seen, ()
        number = self.known.get((patterns, results), self.known.get(place))
        if number is None:
            number = self.store.add(level, self._children(patterns, results, seen))
            self.known[patterns, results] = self.known[place] = number
        return number

    def _children(
        self, patterns: tuple[int, ...], results: tuple[int, ...], seen: tuple[int, ...]
    ) -> tuple[int, ...]:
        moves = list(map(self.moves, patterns))
        branch_of, examples, matching = self.branches(frozenset(bits for move in moves for bits, _ in move))
        branches: list[Candidates] = [{} for _ in examples]
        for move, result in zip(moves, results, strict=True):
            for bits, rest in move:
                self._spend(3 + len(matching[bits]))
                for branch in matching[bits]:
                    branches[branch].setdefault(rest, result)
        self._spend(self.states // 4)
        nodes = [self.node(branch, (*seen, state)) for branch, state in zip(branches, examples, strict=True)]
        return tuple([nodes[branch] for branch in branch_of])

    def _number(self, pattern: Pattern) -> int:
        self._spend(20)
        self.patterns.append(pattern)
        return len(self.patterns) - 1

    def _moves(self, number: int) -> list[tuple[int, int]]:
        """The sets of states that the next cell may match, each with the pattern that is then left."""
        pattern = self.patterns[number]
        any_order = self.permute and len(pattern) <= self.neighbours
        places = map(pattern.index, dict.fromkeys(pattern)) if any_order else [0]
        return [(pattern[place], self.number(pattern[:place] + pattern[place + 1 :])) for place in places]

    def _branches(self, sets: frozenset[int]) -> tuple[list[int], list[int], dict[int, list[int]]]:
        """States that lie in the same sets share a branch.

        Gives the branch of each state, a state of each branch, and the branches of each set.
        """
        self._spend(len(sets) * self.states)
        numbers: dict[tuple[int, ...], int] = {}
        memberships = (tuple([bits >> state & 1 for bits in sets]) for state in range(self.states))
        branch_of = [numbers.setdefault(membership, len(numbers)) for membership in memberships]
        examples = [branch_of.index(branch) for branch in range(len(numbers))]
        matching = {bits: [b for b, state in enumerate(examples) if bits >> state & 1] for bits in sets}
        return branch_of, examples, matching

    def _spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise RuleError(f"the table takes more than the limit of {MAX_STEPS:,} steps to expand")


def _contenders(candidates: Candidates, certain: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The patterns and results that still matter.

    None does after the pattern that is certain to match, nor just before it with the same result.
    """
    patterns, results = tuple(candidates), tuple(candidates.values())
    if certain not in candidates:
        return patterns, results
    end = patterns.index(certain)
    while end and results[end - 1] == candidates[certain]:
        end -= 1
    return (*patterns[:end], certain), results[: end + 1]
