"""apgsearch's soups: the SHA-256 of a text as 16 x 16 cells, with copies of those for a symmetry."""

import re
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from urllib.parse import quote, unquote

import numpy as np

from gpulife.errors import InputError
from gpulife.formats.pattern import Pattern

SIDE = 32  # of the square that holds any soup
SYMMETRIES = (
    *("C1", "C2_1", "C2_2", "C2_4", "C4_1", "C4_4", "D2_+1", "D2_+2", "D2_x"),
    *("D4_+1", "D4_+2", "D4_+4", "D4_x1", "D4_x4", "D8_1", "D8_4"),
)
# A soup's name is the end of its address at Catagolue.
NAME = re.compile(r"(?:https?://[^/]+/)?hashsoup/([^/]+)/([^/]+)(?:/(.+))?")


def require_symmetry(symmetry: str) -> None:
    if symmetry not in SYMMETRIES:
        raise InputError(f"the symmetry is one of {', '.join(SYMMETRIES)}, not {symmetry!r}")


def _digests(texts: Sequence[str]) -> np.ndarray:
    digests = [sha256(text.encode("utf-8", "surrogateescape")).digest() for text in texts]
    return np.frombuffer(b"".join(digests), np.uint8)


def soup_cells(texts: Sequence[str], symmetry: str) -> np.ndarray:
    """[texts, SIDE, SIDE]. A text is a seed followed by a number."""
    require_symmetry(symmetry)
    drawn = np.unpackbits(_digests(texts)).reshape(-1, 16, 16)
    own, flipped = drawn, drawn.swapaxes(1, 2)
    beside = flipped if symmetry.startswith("C4") else own  # what is mirrored into the next quarters
    if symmetry == "C2_2":  # Only one old version of apgsearch, whose seeds start with l_, did not do this.
        own = np.where(np.array([text.startswith("l_") for text in texts])[:, None, None], drawn, flipped)
    elif "x" in symmetry or "8" in symmetry:
        below = np.tri(16, dtype=bool)
        own = np.where(below, flipped, drawn)
        beside = np.where(below, drawn, flipped) if "x" in symmetry else own

    cells = np.zeros((len(texts), SIDE, SIDE), np.uint8)
    if symmetry in ("C1", "D2_x"):
        cells[:, 8:24, 8:24] = own
        return cells
    # The last digit says how many cells touch the centre. Copies share a row or a column to make it fewer.
    left, top = int(symmetry[-1] == "1"), int(symmetry[-1] != "4" and symmetry != "D2_+2")
    cells[:, 16:, 16:] = own
    if not symmetry.startswith("C2"):
        cells[:, top : top + 16, 16:] |= beside[:, ::-1]
    if not symmetry.startswith("D2"):
        cells[:, top : top + 16, left : left + 16] |= own[:, ::-1, ::-1]
    if symmetry[1] in "48":
        cells[:, 16:, left : left + 16] |= beside[:, :, ::-1]
    return cells


def soup_name(text: str, symmetry: str, rule: str) -> str:
    name = f"hashsoup/{symmetry}/{quote(text, safe='', errors='surrogateescape')}"
    return name if rule == "B3/S23" else f"{name}/{rule}"


def soup_text(name: str) -> str:
    """The seed and the number in a soup's name."""
    return unquote(name.partition("hashsoup/")[2].split("/")[1], errors="surrogateescape")


def named_soup(name: str) -> Pattern | None:
    if not (match := NAME.fullmatch(name)):
        return None
    symmetry, _, rule = match.groups()
    (cells,) = soup_cells([soup_text(name)], unquote(symmetry))
    y, x = np.nonzero(cells)
    return replace(Pattern.viewing(cells[y.min() : y.max() + 1, x.min() : x.max() + 1].copy()), rule=rule)
