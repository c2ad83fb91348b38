"""Choosing a rule and a grid for a pattern, and putting it on one."""

from pathlib import Path

from gpulife.arguments import Size, topology_for, whole_number
from gpulife.backends.box import Box, Mode
from gpulife.backends.unbounded import PLANE
from gpulife.errors import InputError
from gpulife.formats.pattern import Pattern
from gpulife.rules import Rule, Topology, parse_rule


def home_of(
    pattern: Pattern, rule: str | Path | Rule | None, size: Size | None
) -> tuple[Rule, Topology, Pattern]:
    """The rule and grid to load a pattern into, and the pattern at its position there."""
    rule = parse_rule(rule or pattern.rule or "B3/S23")
    return rule, topology_for(rule, size) or PLANE, pattern


def require_fit(
    pattern: Pattern, rule: Rule, topology: Topology, corner: tuple[int | None, int | None, int | None]
) -> tuple[int, int, int]:
    """The corner as `Universe.place` counts it, with each None centred, if the pattern fits there."""
    if pattern.states > rule.states:
        raise InputError(
            f"the pattern has cells in state {pattern.states - 1}, which the rule {rule.text} lacks"
        )
    if pattern.depth is not None and topology.depth is None:
        raise InputError(f"the pattern has three dimensions, but the rule {rule.text} has two")
    lengths = (pattern.width, pattern.height, pattern.depth or 1)
    sides = (topology.width, topology.height, topology.depth or 1)
    if any(length > side > 0 for length, side in zip(lengths, sides, strict=True)):
        raise InputError(
            f"the pattern is {_size_text(pattern.shape)}, but the grid is {_size_text(topology.shape)}"
        )
    starts = []
    for name, given, length, side in zip("xyz", corner, lengths, sides, strict=True):
        start = side // 2 - length // 2 if given is None else whole_number(name, given, None, 2**62)
        if side and not 0 <= start <= side - length:
            raise InputError(f"the pattern fits this grid with {name} from 0 to {side - length}, not {start}")
        starts.append(start)
    return starts[0], starts[1], starts[2]


def paint(whole: Box, pattern: Pattern, x: int, y: int, z: int, mode: Mode) -> None:
    """Combine a pattern that fits with a whole grid, from this column, row and slice on."""

    def layer(number: int) -> Box:
        top = (z + number) * whole.grid.topology.height + y
        return whole.part(slice(top, top + pattern.height), slice(x, x + pattern.width))

    if mode == "copy":
        for number in range(pattern.depth or 1):
            layer(number).clear()
    for block in pattern.blocks():
        layer(block.z).paint(block.y, block.x, block.words, "xor" if mode == "xor" else "or")


def _size_text(shape: tuple[int, ...]) -> str:
    return "x".join(str(side or "unbounded") for side in reversed(shape))
