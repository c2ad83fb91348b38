"""Apgcodes such as `xq4_153`: strips of five rows, with a character for each column."""

import re

import numpy as np

from gpulife.errors import FormatError
from gpulife.formats.codecs.runs import ROW, pattern_of
from gpulife.formats.pattern import Pattern

APGCODE = re.compile(r"x[spq]\d+_[0-9a-z]+")
# Catagolue's names for patterns that grow or were not classified.
WITHOUT_CELLS = re.compile(r"(?:yl\d+|ov|zz)_\w+|PATHOLOGICAL")
# Only the rule says which states the layers stand for.
LAYERED = re.compile(APGCODE.pattern + r"(?:_[0-9a-z]+)+")
_LONGEST = 10**6


def read(code: str) -> Pattern:
    if not APGCODE.fullmatch(code):
        raise FormatError("not the apgcode of a two-state still life, oscillator or spaceship")
    if len(code) > _LONGEST:
        raise FormatError(f"an apgcode may have {_LONGEST:,} characters")
    # A strip is a list of pairs: how many columns in a row are equal, and their five cells as bits.
    strips: list[list[tuple[int, int]]] = [[]]
    for token in re.findall("y.?|.", code.partition("_")[2]):
        if token == "y":
            raise FormatError("the apgcode ends with y, which needs a character after it")
        if token == "z":
            strips.append([])
        elif token[0] == "y":
            strips[-1].append((4 + int(token[1], 36), 0))
        else:
            strips[-1].append({"w": (2, 0), "x": (3, 0)}.get(token, (1, int(token, 36))))
    runs = [
        run
        for strip in strips
        for row in range(5)
        for run in [*((count, cells >> row & 1) for count, cells in strip), (1, ROW)]
    ]
    counts, symbols = np.array(runs).T.copy()
    return pattern_of(lambda: iter([(counts, symbols.astype(np.int16))]), len(runs))[0]
