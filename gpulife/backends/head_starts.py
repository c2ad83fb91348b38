"""Head starts: a GPU takes many sparse planes through their first rounds, and the CPU goes on from there."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpulife.backends.packed.layout import record_type

SIDE = 256  # tiles across the part of a plane that a head start may use

# When a head start ends at the latest. All but the last are in rounds. Its population has then had the common
# period for `steady_for`; or, at a multiple of `look_every`, a longer one for a whole period and for half of
# `look_every`; or it has passed `most_population`.
STEADINESS = record_type("common_period", "steady_for", "look_every", "longest_period", "most_population")


class HeadStarts(NamedTuple):
    """A pattern's row of `entries` is its first word, its rounds and its tiles; or all 0, if it has none.

    Its words are the population at the start and after each round, and then for each tile its place among
    SIDE x SIDE, and its own rows of each plane.
    """

    entries: np.ndarray
    words: np.ndarray


# Takes the patterns' windows, and one STEADINESS.
HeadStarter = Callable[[np.ndarray, np.ndarray], HeadStarts]


def no_head_starts(windows: np.ndarray, steadiness: np.ndarray) -> HeadStarts:
    return HeadStarts(np.zeros((len(windows), 3), np.uint32), np.zeros(0, np.uint32))
