"""Reads the rule strings that spell out a rule, as opposed to naming one."""

import re
import unicodedata
from functools import lru_cache

from gpulife.errors import RuleError
from gpulife.rules.base import Rule
from gpulife.rules.families import margolus
from gpulife.rules.families.counts import without_spaces
from gpulife.rules.families.generations import with_states
from gpulife.rules.families.history import History
from gpulife.rules.families.investigator import Investigator
from gpulife.rules.families.layered import Layered
from gpulife.rules.families.life3d import SLASHED_3D, parse_3d
from gpulife.rules.families.nontotalistic import MAP_LENGTHS, from_truth_table, parse_map, wolfram_table
from gpulife.rules.families.super import Super
from gpulife.rules.families.twostate import Neighbourhood
from gpulife.rules.messages import UnsupportedRule, quoted
from gpulife.rules.notation import catagolue, hensel
from gpulife.rules.notation.wide_notation import parse_evans, parse_wide

LAYERS: dict[str, type[Layered]] = {"history": History, "super": Super, "investigator": Investigator}

# What text that was copied from a page or a paper has in place of ASCII.
_TYPESET = str.maketrans(
    {"\u2212": "-", "\u2013": "-", "\u2010": "-", "\u2044": "/", "\u2215": "/", "\u200b": "", "\ufeff": ""}
)
_NEIGHBOURHOODS: dict[str, Neighbourhood] = {"": "moore", "v": "von_neumann", "h": "hexagonal"}
_WITH_STATES = (
    "[gc](?P<states>[0-9]+)/?(?P<sides>[bs].*)",  # g3b2s
    "(?P<sides>.*[bs].*?)/?g(?P<states>[0-9]+)",  # b2sg3
    "(?P<sides>[^/]*/[^/]*)/[cg]?(?P<states>[^/]*)",  # /2/3 and b2/s/c3
    "(?P<sides>[^/]*[bs][^/]*[bs][^/]*)/[cg]?(?P<states>[^/]*)",  # b2s/3
)
# LifeViewer's endings for a tripod, and for triangles: all 12, those at the edges, at the vertices, the inner
# and the outer ones. Each is a range and a neighbourhood of HROT.
_LATTICES = {
    "ht": (1, "3"),
    "l": (1, "L"),
    "le": (2, "@011800L"),
    "lv": (2, "@06E5C0L"),
    "li": (2, "@055880L"),
    "lo": (2, "@02A540L"),
}
_LONGEST_SIDES = 300  # twice what every letter takes; it keeps the patterns below quick

# Rules that other programs run, matched against the whole lower-case text.
_UNSUPPORTED = {
    "busyboxesw?": "Busy Boxes",
    "2pca4,.*": "partitioned automata",
    "b[0-8]*/?s[0-8]*/?f[0-8]*/?k[0-8]*/?l[0-8]*": "BSFKL rules",
}


def parse_notation(text: str) -> Rule | None:
    """The rule that a text without a grid suffix spells, or None if it looks like a name."""
    typed = unicodedata.normalize("NFKC", text).translate(_TYPESET)
    text, numbers = "".join(typed.split()), without_spaces(typed)
    lower = text.lower()
    for pattern, family in _UNSUPPORTED.items():
        if len(lower) <= _LONGEST_SIDES and re.fullmatch(pattern, lower):
            raise UnsupportedRule(f"gpulife does not support {family}")
    if layer := re.search(f"({'|'.join(LAYERS)})$", typed.rstrip(), re.IGNORECASE):
        return _parse_layered(typed[: layer.start()], LAYERS[layer[0].lower()])
    if lower == "life":
        return _parse_sides("b3/s23")
    if lower.startswith("map") and len(text) > 8:
        return _parse_map(text[3:])
    if blocks := margolus.NOTATION.fullmatch(numbers.lower()):
        return margolus.parse_margolus(blocks[1])
    if re.match("3d[bs0-9/]", lower) or SLASHED_3D.fullmatch(numbers):
        return parse_3d(numbers)
    if re.match("r[0-9]+,", lower):
        return parse_wide(numbers)
    if wide := catagolue.wide_notation(lower) or _lattice_notation(lower):
        return parse_wide(wide)
    if re.fullmatch("[0-9]+(,[0-9]+)+", numbers):
        return parse_evans(numbers)
    if wolfram := re.fullmatch("w([0-9]{1,18})", lower):
        if int(wolfram[1]) > 255:
            raise RuleError(f"a Wolfram rule's number is at most 255, not {wolfram[1]}")
        return from_truth_table(wolfram_table(int(wolfram[1])))
    if german := re.fullmatch("([0-9]*)g([0-9]*)([vh]?)", lower):
        survival, both, letter = german.groups()
        return _parse_sides(f"b{both}/s{survival}{both}{letter}")
    if "/" in lower or re.match("[bsg]?_?[0-9]|(bs|sb|b_s|s_b)([0-9]|$)", lower):
        return _parse_sides(lower)
    return None


def _parse_layered(typed: str, layer: type[Layered]) -> Rule | None:
    text = "".join(typed.split())
    if text.lower().startswith("map") and len(text) > 8:
        inner: Rule | None = parse_map(text[3:].removesuffix("=="), alone=False)
    elif text.lower().endswith(tuple(LAYERS)):
        raise RuleError("only one of History, Super and Investigator can be given")
    else:
        inner = parse_notation(typed)
    return inner and layer.over(inner)


def _lattice_notation(text: str) -> str | None:
    """The HROT text of a rule such as B45/S34L, in which x, y and z are the counts 10, 11 and 12."""
    sides = "[bs]?[0-9xyz]*/[bs]?[0-9xyz]*|b[0-9xyz]*s[0-9xyz]*"
    if not (found := re.fullmatch(f"({sides})(?:/[cg]?([0-9]+))?({'|'.join(_LATTICES)})", text)):
        return None
    birth, survival = (
        ",".join(str("0123456789xyz".index(n)) for n in side) for side in _split_sides(found[1])
    )
    radius, shape = _LATTICES[found[3]]
    return f"R{radius},C{found[2] or 0},S{survival},B{birth},N{shape}"


def _parse_map(text: str) -> Rule:
    # Base64 has slashes and digits too, so only the length tells whether a number of states follows.
    found = re.fullmatch("(.*?)(?:==)?[/_][Cc]?([0-9]{1,18})", text)
    if found and len(found[1]) in MAP_LENGTHS and len(text) not in MAP_LENGTHS:
        return with_states(parse_map(found[1], alone=False), int(found[2]))
    return parse_map(text.removesuffix("=="), alone=True)


@lru_cache  # A loop that makes small universes would spend half of its time here.
def _parse_sides(text: str) -> Rule:
    """Birth and survival in either order, with letters or without, and perhaps a number of states."""
    if len(text) > _LONGEST_SIDES:
        raise RuleError(f"B/S notation takes at most {_LONGEST_SIDES} characters, not {len(text)}")
    text = re.sub(r"[_\\]|,(?=[bs])", "/", text)
    if re.fullmatch("[bs][0-9]?(,[0-9])*/[bs][0-9]?(,[0-9])*", text):  # B3,6/S2,3, but not B3/S2,13
        text = text.replace(",", "")
    neighbourhood = _NEIGHBOURHOODS[""]
    if letter := re.search("[vh](?=$|(/[cg]?|g)[0-9]+$)", text):
        neighbourhood, text = _NEIGHBOURHOODS[letter[0]], text[: letter.start()] + text[letter.end() :]
    if stray := re.search("[vh]", text):
        raise RuleError(f"{stray[0].upper()} must come last, and only once")

    states = "2"
    if found := next(filter(None, (re.fullmatch(form, text) for form in _WITH_STATES)), None):
        text, states = found["sides"], found["states"]
    if not re.fullmatch("[0-9]{1,18}", states):
        raise RuleError(f"{quoted(states)} is not a number of states")

    birth, survival = _split_sides(text)
    table = hensel.parse_sides(birth, survival, neighbourhood)
    return with_states(from_truth_table(table, neighbourhood), int(states))


def _split_sides(text: str) -> tuple[str, str]:
    parts = text.split("/") if "/" in text else re.split("(?<=.)(?=[bs])", text)
    if len(parts) > 2:
        raise RuleError(f"{quoted(parts[-1])} follows both the birth and the survival counts")
    if len(parts) == 1 and text[:1] not in ("b", "s"):
        raise RuleError("it needs both survival and birth counts, as in 23/3 or B3/S23")
    first, second = [*parts, ""][:2]
    if first[:1] == second[:1] and first[:1] in ("b", "s"):
        raise RuleError(f"{first[0].upper()} is given twice")
    birth, survival = (first, second) if first[:1] == "b" or second[:1] == "s" else (second, first)
    return birth.removeprefix("b"), survival.removeprefix("s")
