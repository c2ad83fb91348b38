"""Which rules are timed, and on which grids."""

import base64
import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from gpulife.arguments import Size, sides, topology_for
from gpulife.errors import InputError
from gpulife.parallel.ranks import ALONE, Ranks
from gpulife.rules import Rule, Topology, parse_rule, rule_from_function, weighted_rule
from gpulife.rules.families.margolus import Margolus
from gpulife.rules.topology import parse_topology
from gpulife.universe import LIFE, Universe

DENSITY = 0.375
SEED = 1

# Every engine on every machine steps the first two, so that they can be compared.
SMALL, LARGE, LARGE_ON_A_GPU = 1024, 4096, 32768
LIFE_SIDES, LIFE_SIDE_ON_A_GPU = (256, SMALL, LARGE, LARGE_ON_A_GPU), 65536

_KNIGHT = [(x, y) for x in (-2, -1, 1, 2) for y in (-2, -1, 1, 2) if abs(x) != abs(y)]
_RINGS = [[(0, 2, 1, -1)[max(abs(x), abs(y))] for x in range(-3, 4)] for y in range(-3, 4)]


class Case(NamedTuple):
    name: str
    rule: Rule  # with its grid

    @property
    def topology(self) -> Topology:
        assert self.rule.topology is not None
        return self.rule.topology

    @property
    def cells(self) -> int:
        return math.prod(self.topology.shape)

    def soup(self, backend: str, ranks: Ranks = ALONE) -> Universe:
        return Universe.soup(rule=self.rule, density=DENSITY, seed=SEED, backend=backend, comm=ranks)


def _random_map() -> str:
    table = bytearray(hashlib.shake_128(b"gpulife").digest(64))
    table[0] &= 0x7F  # no birth on nothing
    return "MAP" + base64.b64encode(table).decode().rstrip("=")


def _cyclic(cell: int, neighbours: tuple[int, ...]) -> int:
    successor = (cell + 1) % 3
    return successor if neighbours.count(successor) >= 3 else cell


FAMILIES: dict[str, Callable[[], Rule]] = {
    "Life": partial(parse_rule, LIFE),
    "Life-like": partial(parse_rule, "B3678/S34678"),
    "Hensel": partial(parse_rule, "B3/S2-i34q"),
    "Hexagonal": partial(parse_rule, "B2o/S2m34H"),
    "MAP": lambda: parse_rule(_random_map()),
    "Wolfram": partial(parse_rule, "W30"),
    "Generations": partial(parse_rule, "/2/3"),
    "History": partial(parse_rule, "LifeHistory"),
    "Super": partial(parse_rule, "LifeSuper"),
    "Investigator": partial(parse_rule, "LifeInvestigator"),
    "LtL": partial(parse_rule, "Bosco"),
    "LtL-History": partial(parse_rule, "BoscoHistory"),
    "Weighted": partial(weighted_rule, _RINGS, range(4, 9), range(3, 12)),
    "Table": partial(parse_rule, "WireWorld"),
    "JvN": partial(parse_rule, "JvN29"),
    "Function": partial(rule_from_function, _cyclic, states=3, totalistic=True, name="Cyclic"),
    "Offsets": partial(rule_from_function, _cyclic, 3, _KNIGHT, totalistic=True, name="CyclicKnight"),
    "3D": partial(parse_rule, "3D5..7/6"),
    "3D-fading": partial(parse_rule, "4/4/5/M"),
    "Mixed": partial(parse_rule, "B3/S23;B3/S35@0,0,512,65536"),
    "Asynchronous": partial(parse_rule, "B3/S23~update=0.9"),
    "Noise": partial(parse_rule, "B3/S23~noise=0.0001"),
    "Stochastic": partial(parse_rule, "B3/S23~b3=0.9~s2=0.95"),
    "Forest-fire": partial(parse_rule, "ForestFire"),
    "Alternating": partial(parse_rule, "B3/S23|B36/S23"),
    "Margolus": partial(parse_rule, "Critters"),
    "Klein": partial(parse_rule, "B3/S23:K1024*,1024"),
}


def cases(rules: Sequence[str], families: Sequence[str], sizes: Sequence[Size], gpu: bool) -> list[Case]:
    """Those asked for. With no rule or family, every family; with no size, a small grid and a large one."""
    known = {name.lower(): name for name in FAMILIES}
    if unknown := [family for family in families if family.lower() not in known]:
        raise InputError(f"unknown family {unknown[0]!r}: choose from {', '.join(FAMILIES)}, Sparse")
    usual = (SMALL, LARGE, LARGE_ON_A_GPU) if gpu else (SMALL, LARGE)
    for_life = (*LIFE_SIDES, LIFE_SIDE_ON_A_GPU) if gpu else LIFE_SIDES
    found = []
    for name in [known[family.lower()] for family in families] or ([] if rules else FAMILIES):
        rule = FAMILIES[name]()
        found += [_case(name, rule, size) for size in sizes or (for_life if name == "Life" else usual)]
    for rule in map(parse_rule, rules):
        own_size = [rule.topology.shape[::-1]] if rule.topology and rule.topology.is_bounded else None
        found += [_case(rule.text, rule, size) for size in sizes or own_size or usual]
    return found


def _case(name: str, rule: Rule, size: Size) -> Case:
    """A 3D rule takes a flat size as a cube of about as many cells. A suffix gives the kind of grid."""
    given = sides(size)
    given *= 2 if len(given) == 1 else 1
    if rule.dimensions == 3 and len(given) == 2:
        given = (2 ** round(math.log2(math.prod(given)) / 3),) * 3
    if isinstance(rule, Margolus):  # its blocks must fill the grid
        given = tuple(side + side % 2 for side in given)
    torus = topology_for(rule.on(None), given)
    assert torus is not None
    topology = replace(rule.topology or torus, width=torus.width, height=torus.height, depth=torus.depth)
    return Case(name, rule.on(parse_topology(str(topology)[1:])))  # through text, which checks the sides
