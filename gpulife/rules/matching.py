"""Turns a list of transitions into a decision diagram, without visiting every neighbourhood."""

from collections.abc import Iterable
from functools import cache

from gpulife.errors import RuleError
from gpulife.rules.tree import Nodes, NodeStore

Inputs = tuple[int, ...]  # for each cell still to be read, the states that match, as a set of bits
Transition = tuple[Inputs, int]

MAX_STEPS = 10_000_000  # a step tries one state against one transition; this many take a few seconds


def first_match_diagram(
    transitions: Iterable[Transition], states: int, neighbours: int, permute: bool
) -> Nodes:
    """The nodes of a walk over the centre, then the neighbours, which with `permute` match in any order."""
    anything = (1 << states) - 1
    candidates: dict[Inputs, int] = {}
    unchanged = [((1 << state, *[anything] * neighbours), state) for state in range(states)]
    for inputs, result in [*transitions, *unchanged]:
        candidates.setdefault((inputs[0], *sorted(inputs[1:])) if permute else inputs, result)

    store = NodeStore()
    known: dict[object, int] = {}
    steps = 0

    @cache
    def members(bits: int) -> list[int]:
        return [state for state in range(states) if bits >> state & 1]

    @cache
    def moves(inputs: Inputs) -> list[tuple[list[int], Inputs]]:
        """The states that the next cell may have, each time with what is then left to match."""
        places = map(inputs.index, dict.fromkeys(inputs)) if permute and len(inputs) <= neighbours else [0]
        return [(members(inputs[place]), inputs[:place] + inputs[place + 1 :]) for place in places]

    def node(candidates: dict[Inputs, int], seen: tuple[int, ...]) -> int:
        """What decides between the transitions that match the cells `seen`, which come in their order."""
        nonlocal steps
        level = neighbours + 1 - len(seen)
        if level == 0:
            return candidates[()]
        contenders = _contenders(candidates, (anything,) * level)
        # Under permute, the order of the neighbours so far changes how the contenders are listed, no more.
        place = (*seen[:1], *sorted(seen[1:])) if permute else seen
        number = known.get(contenders, known.get(place))
        if number is None:
            branches: list[dict[Inputs, int]] = [{} for _ in range(states)]
            for inputs, result in contenders:
                for matching, rest in moves(inputs):
                    steps += len(matching) + 2
                    for state in matching:
                        branches[state].setdefault(rest, result)
                if steps > MAX_STEPS:
                    raise RuleError(f"the table takes more than the limit of {MAX_STEPS:,} steps to expand")
            steps += 4 * states
            children = [node(branch, (*seen, state)) for state, branch in enumerate(branches)]
            number = known[contenders] = known[place] = store.add(level, tuple(children))
        return number

    node(candidates, ())
    return store.array()


def _contenders(candidates: dict[Inputs, int], certain: Inputs) -> tuple[Transition, ...]:
    """Those that still matter: none after one that is certain, nor those just before it with its result."""
    contenders = list(candidates.items())
    if certain not in candidates:
        return tuple(contenders)
    end = list(candidates).index(certain)
    while end and contenders[end - 1][1] == candidates[certain]:
        end -= 1
    return (*contenders[:end], (certain, candidates[certain]))
