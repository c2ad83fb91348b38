"""Rules as immutable values, one file a family."""

from collections.abc import Sequence
from pathlib import Path

from gpulife.rules.base import Rule
from gpulife.rules.lifelike import LifeLike
from gpulife.rules.topology import Topology

__all__ = ["Rule", "Topology", "parse_rule"]


def parse_rule(rule: str | Path | Rule, folders: Sequence[Path] = ()) -> Rule:
    """The rule that a text names."""
    if isinstance(rule, Rule):
        return rule
    text, _, suffix = str(rule).partition(":")
    birth, survival = (frozenset(int(c) for c in side if c.isdigit()) for side in text.split("/"))
    if "B" not in text:
        birth, survival = survival, birth
    parsed = LifeLike(
        birth, survival, "hexagonal" if "H" in text else "von_neumann" if "V" in text else "moore"
    )
    if not suffix:
        return parsed
    width, height = map(int, suffix[1:].split(","))
    return parsed.on(Topology("torus" if suffix[0] == "T" else "plane", width, height))
