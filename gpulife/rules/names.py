"""Rules that are known by name."""

import re
from dataclasses import replace

from gpulife.rules.rulefile import read_rule
from gpulife.rules.tree import Tree

# Each is given in a notation, except the tables below.
NAMED_RULES = {
    "Life": "B3/S23",
    "Conway's Life": "B3/S23",
    "Game of Life": "B3/S23",
    "Conway's Game of Life": "B3/S23",
    "Conway": "B3/S23",
    "2x2": "B36/S125",
    "34 Life": "B34/S34",
    "Amoeba": "B357/S1358",
    "Anneal": "B4678/S35678",
    "AntiLife": "B0123478/S01234678",
    "Assimilation": "B345/S4567",
    "Coagulations": "B378/S235678",
    "Coral": "B3/S45678",
    "Day & Night": "B3678/S34678",
    "Diamoeba": "B35678/S5678",
    "DotLife": "B3/S023",
    "DryLife": "B37/S23",
    "EightLife": "B3/S238",
    "Flock": "B3/S12",
    "Fredkin": "B1357/S02468",
    "Gnarl": "B1/S1",
    "HighLife": "B36/S23",
    "HoneyLife": "B38/S238",
    "Life without Death": "B3/S012345678",
    "Live Free or Die": "B2/S0",
    "LongLife": "B345/S5",
    "Maze": "B3/S12345",
    "Mazectric": "B3/S1234",
    "Morley": "B368/S245",
    "Move": "B368/S245",
    "Pedestrian Life": "B38/S23",
    "Persian Rug": "B234/S",
    "Plow World": "B378/S012345678",
    "Pseudo Life": "B357/S238",
    "Replicator": "B1357/S1357",
    "Seeds": "B2/S",
    "Serviettes": "B234/S",
    "Stains": "B3678/S235678",
    "Vote": "B5678/S45678",
    "Walled Cities": "B45678/S2345",
    "Just Friends": "B2-a/S12",
    "tlife": "B3/S2-i34q",
    "Brian's Brain": "/2/3",
    "Frogs": "12/34/3",
    "Star Wars": "345/2/4",
    "Bosco": "R5,C0,M1,S34..58,B34..45,NM",
    "Bosco's Rule": "R5,C0,M1,S34..58,B34..45,NM",
    "Bugs": "R5,C0,M1,S34..58,B34..45,NM",
    "Bugsmovie": "R10,C0,M1,S123..212,B123..170,NM",
    "Globe": "R8,C0,M0,S163..223,B74..252,NM",
    "Majority": "R4,C0,M1,S41..81,B41..81,NM",
    "Majorly": "R7,C0,M1,S113..225,B113..225,NM",
    "ModernArt": "R10,C255,M1,S2..3,B3..3,NM",
    "Waffle": "R7,C0,M1,S100..200,B75..170,NM",
}

_WIREWORLD = """
@TABLE
n_states:4
neighborhood:Moore
symmetries:permute
{any_state}
{not_a_head}
1,a1,a2,a3,a4,a5,a6,a7,a8,2
2,a1,a2,a3,a4,a5,a6,a7,a8,3
3,1,a1,b1,b2,b3,b4,b5,b6,1
@COLORS
0 0 0 0
1 0 128 255
2 255 255 255
3 255 128 0
"""

_FORERUNNER = """
@TABLE
n_states:3
neighborhood:Moore
symmetries:permute
{any_state}
# Born as the rarer kind of three mixed neighbours.
0,1,2,2,0,0,0,0,0,1
0,2,1,1,0,0,0,0,0,2
# Survives with at most three neighbours, if one is of the other kind.
1,2,a1,a2,0,0,0,0,0,1
2,1,a1,a2,0,0,0,0,0,2
a0,a1,a2,a3,a4,a5,a6,a7,a8,0
@COLORS
0 0 0 0
1 255 96 64
2 64 160 255
"""

NAMED_TABLES = ("WireWorld", "Forerunner")


def plain(name: str) -> str:
    """A name without what varies as people type it: case, spaces, hyphens and apostrophes."""
    return re.sub("[\\s_'\u2019-]", "", name.lower().replace("&", "and"))


def named_notation(name: str) -> str | None:
    name = plain(name)
    if wolfram := re.fullmatch("(?:wolfram|rule)([0-9]+)", name):
        return f"W{wolfram[1]}"
    stem = name.removesuffix("history")
    return next(
        (text + name[len(stem) :] for known, text in NAMED_RULES.items() if plain(known) == stem), None
    )


def named_table(name: str) -> Tree | None:
    if plain(name) == "wireworld":
        text = _WIREWORLD.format(any_state=_variables("a", "0,1,2,3"), not_a_head=_variables("b", "0,2,3"))
        summary = (
            "A cell is empty (0), an electron's head (1), its tail (2) or wire (3). A head becomes a tail, "
            "and a tail becomes wire. Wire becomes a head if one or two of the 8 cells around it are heads."
        )
        return replace(read_rule("WireWorld", text), summary=summary)
    if plain(name) in ("forerunner", "conwaysforerunner"):
        summary = (
            "Conway's forerunner of Life. A cell is empty (0), A (1) or B (2). An empty cell with exactly "
            "three neighbours, of mixed kinds, becomes the rarer kind. A live cell dies with four or more "
            "neighbours, or with none of the other kind."
        )
        text = _FORERUNNER.format(any_state=_variables("a", "0,1,2"))
        return replace(read_rule("Forerunner", text), summary=summary)
    return None


def _variables(letter: str, states: str) -> str:
    return "\n".join(f"var {letter}{number}={{{states}}}" for number in range(9))
