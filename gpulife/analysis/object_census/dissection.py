"""From a plane of cells, and where they go, to objects."""

from typing import NamedTuple

import numpy as np

from gpulife.analysis.object_census import labelling, separation, sparse
from gpulife.analysis.object_census.objects import Objects, RuleTables, expanded
from gpulife.analysis.object_census.separation import HASH, LEFT, PERIOD, SHAPE, START, STOP, TOP
from gpulife.analysis.object_census.unrolled_view import Area, Bitmap, painted


class Look(NamedTuple):
    steps: tuple[int, ...]  # between the generations that make up the envelope
    largest: int  # cells across a cluster; with the halo's unreliable rim, no more than the halo
    longest: int  # period
    patience: int  # generations for which the parts of a cluster with no period must keep apart
    trail: int  # cells by which the unexplained ones reach out further for each other


# Objects with periods up to this, unless they move, are proved by the first look never to meet.
SHORT_PERIOD = 4
SHORT_PASS = Look((1,) * SHORT_PERIOD, sparse.LARGEST, 30, 12, 0)
LONG_PASS = Look((1,) * SHORT_PERIOD + (7,) * 28 + (5,) * 8, 192, sparse.LONGEST, 64, 5)
# In a fleet the tracks of all the ships run together, so each is put with its sparks by nearness alone.
LAST_PASS = Look(SHORT_PASS.steps, LONG_PASS.largest, SHORT_PASS.longest, SHORT_PASS.patience, 2)
_RECENT_SHAPES = 1 << 14  # a power of two


def _bridged(envelope: Bitmap, fewest: int) -> Bitmap:
    links = np.zeros(envelope.shape, np.uint64)
    labelling.bridge(np.ascontiguousarray(envelope), fewest, links)
    return links


def _links(tables: RuleTables, look: Look, envelope: Bitmap, seeds: Bitmap) -> Bitmap:
    """Cells that may affect each other are connected in this."""
    if look is SHORT_PASS:
        return _bridged(envelope, tables.transitions.fewest_parents)
    # This envelope skips generations, and no envelope holds the sparks that a ship leaves behind.
    for _ in range(look.trail):
        seeds = _bridged(seeds, 1)
    return _bridged(envelope | seeds, 1)


def _clusters(
    links: Bitmap, cells: Bitmap, seeds: Bitmap, states: np.ndarray, largest: int
) -> tuple[np.ndarray, ...]:
    """The `found`, `keys` and `starts` of labelling.clusters."""
    population, reach = (int(np.bitwise_count(plane).sum()) + 1 for plane in (cells, links))
    # These are sized for the worst, but only the pages in use take memory.
    piece, found = np.empty((reach, 2), np.uint64), np.empty((population, 3), np.int32)
    keys, starts = np.empty(population, np.int32), np.empty(population + 1, np.int64)
    recent = np.zeros((_RECENT_SHAPES, 2), np.int64)
    planes = links.ravel(), cells.ravel(), seeds.ravel(), states.reshape(len(states), cells.size)
    count, shapes = labelling.clusters(*planes, links.shape[1], largest, recent, piece, found, keys, starts)
    return found[:count], keys, starts[: shapes + 1]


def separated(
    tables: RuleTables, look: Look, keys: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The `ordered` and `parts` of separation.separate."""
    ordered, parts = np.empty(starts[-1], np.int32), np.empty((starts[-1], TOP + 1), np.int64)
    count = separation.separate(
        keys,
        starts,
        tables.transitions,
        look.longest,
        look.patience,
        look is not SHORT_PASS,  # only a cluster that is wholly understood can overrule the first look
        *separation.workspace(int(np.diff(starts).max(initial=0))),
        ordered,
        parts,
    )
    return ordered, parts[:count]


def dissected(
    tables: RuleTables,
    look: Look,
    area: Area,
    cells: Bitmap,
    states: np.ndarray,
    envelope: Bitmap,
    seeds: Bitmap,
) -> tuple[Objects, Bitmap, Bitmap]:
    """The objects in the clusters that hold seeds, their other cells, and the cells of all other clusters.

    `states` is the area's plain words.
    """
    states = np.pad(states if len(states) > 1 else states[:0], ((0, 0), (1, 1), (1, 1)))
    cells, envelope, seeds = (np.pad(plane, 1) for plane in (cells, envelope, seeds))
    found, keys, starts = _clusters(_links(tables, look, envelope, seeds), cells, seeds, states, look.largest)
    keys, parts = separated(tables, look, keys, starts)

    periodic = np.flatnonzero(parts[:, PERIOD])
    _, examples, kinds = np.unique(parts[periodic, HASH], return_index=True, return_inverse=True)
    bodies = [
        tables.body(row[HASH], keys[row[START] : row[STOP]], row[PERIOD])
        for row in parts[periodic[examples]].tolist()
    ]
    kind_of = np.full(len(parts), -1, np.int32)
    kind_of[periodic] = kinds

    # Positions stay int32, which halves a large census's memory, unless the box is a tree's vast one.
    x, y, shape = found.T.astype(np.int64 if max(area.rows.stop, area.columns.stop) > 2**30 else np.int32)
    first_part = np.searchsorted(parts[:, SHAPE], np.arange(len(starts)))
    cluster, part = expanded(first_part[shape], first_part[shape + 1])
    x, y, kind = x[cluster] + (area.columns.start - 64), y[cluster] + (area.rows.start - 1), kind_of[part]
    objects = Objects(bodies, kind, x + parts[part, LEFT], y + parts[part, TOP]).chosen(kind >= 0)

    failed = np.flatnonzero(kind < 0)
    owner, index = expanded(parts[part[failed], START], parts[part[failed], STOP])
    dy, dx = divmod(keys[index] % sparse.AREA, sparse.SIDE)
    return objects, painted(area, x[failed][owner] + dx, y[failed][owner] + dy), cells[1:-1, 1:-1]
