"""Finding every object on a grid, a tile at a time.

Cells are clustered by where they go in the next few generations, so that clusters cannot affect each other
in that time, and each distinct cluster is cut into objects. That settles nearly all of any ash. What is left,
and each object with a longer period, is clustered again by where it goes in 240 generations: that puts a
shuttle together with its blocks. Tiles are independent, and each reports the objects whose corner it holds.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gpulife.analysis import labelling, sparse
from gpulife.analysis.objects import Body, Physics, points_of
from gpulife.analysis.sparse import HASH, LEFT, PERIOD, SHAPE, START, STOP, TOP
from gpulife.analysis.tiles import Area, Plane, Sheet
from gpulife.backends.box import column_mask
from gpulife.backends.cpu.threads import share, thread_count
from gpulife.universe import Universe

Item = TypeVar("Item")


class Look(NamedTuple):
    steps: tuple[int, ...]  # between the generations that make up the envelope
    largest: int  # cells across a cluster; with the halo's unreliable rim, no more than the halo
    longest: int  # period
    patience: int  # generations for which the parts of a cluster with no period must keep apart


# Objects with periods up to this, unless they move, are proved by the first look never to meet.
SHORT_PERIOD = 4
_GLANCE = Look((1,) * SHORT_PERIOD, sparse.LARGEST, 30, 12)
_STARE = Look((1,) * SHORT_PERIOD + (7,) * 28 + (5,) * 8, 192, sparse.LONGEST, 64)
_TRAIL = 5  # in the second look, unexplained cells reach out this much further for each other


class Objects(NamedTuple):
    """Object i is `bodies[kind[i]]` with its corner at (x[i], y[i]), counted from that of the universe's box."""

    bodies: list[Body]
    kind: np.ndarray
    x: np.ndarray
    y: np.ndarray

    def chosen(self, which: np.ndarray) -> "Objects":
        return Objects(self.bodies, self.kind[which], self.x[which], self.y[which])

    def each(self, of: Callable[[Body], object], *shape: int) -> np.ndarray:
        """A whole number, or an array of them with this shape, for each object."""
        return np.array([of(body) for body in self.bodies], np.int64).reshape(-1, *shape)[self.kind]

    def cells(self, generation: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The x and y of all their live cells so many generations on, or back."""
        phases = [body.at(generation) for body in self.bodies]
        starts = np.array([0, *accumulate(map(len, phases))])
        owner, index = _expanded(starts[self.kind], starts[self.kind + 1])
        x, y = np.concatenate([np.empty((0, 2), np.int64), *phases])[index].T
        return x + self.x[owner], y + self.y[owner]

    @staticmethod
    def joined(groups: Sequence["Objects"]) -> "Objects":
        numbers: dict[Body, int] = {}
        kinds = [
            np.array([numbers.setdefault(body, len(numbers)) for body in group.bodies], np.int32)[group.kind]
            for group in groups
        ]
        columns = kinds, [group.x for group in groups], [group.y for group in groups]
        return Objects(list(numbers), *(np.concatenate([np.empty(0, np.int32), *c]) for c in columns))


class Finding(NamedTuple):
    """What one core holds. The last two are None if every cell is in an object."""

    core: Area
    objects: Objects
    rest: Plane | None  # the cells of no object
    changing: (
        np.ndarray | None
    )  # for each 64 x 64 square: will it, or one beside it, differ in 240 generations?


def _expanded(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every number in these ranges, after the index of its range."""
    lengths = stops - starts
    owner = np.repeat(np.arange(len(starts)), lengths)
    return owner, np.arange(len(owner)) + (stops - lengths.cumsum())[owner]


def _bits(area: Area, x: np.ndarray, y: np.ndarray) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray]:
    """The word and the bit of each of these cells in a plane of the area."""
    return (y - area.rows.start, (x >> 6) - area.words.start), np.uint64(1) << (x & 63).astype(np.uint64)


def _paint(plane: Plane, area: Area, x: np.ndarray, y: np.ndarray) -> None:
    np.bitwise_or.at(plane, *_bits(area, x, y))


def alive(plane: Plane, area: Area, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    words, bits = _bits(area, x, y)
    return plane[words] & bits != 0


def _bridged(envelope: Plane, fewest: int) -> Plane:
    links = np.zeros_like(envelope)
    labelling.bridge(envelope, fewest, links)
    return links


def _dissected(
    physics: Physics, look: Look, area: Area, cells: Plane, envelope: Plane, seeds: Plane
) -> tuple[Objects, tuple[np.ndarray, np.ndarray], Plane]:
    """The objects in the clusters that hold seeds, their other cells, and the cells of all other clusters."""
    cells, envelope, seeds = (np.pad(plane, 1) for plane in (cells, envelope, seeds))
    if look is _GLANCE:
        links = _bridged(envelope, physics.fewest_parents)
    else:
        # This envelope skips generations, and no envelope holds the sparks that a ship leaves behind.
        surroundings = seeds
        for _ in range(_TRAIL):
            surroundings = _bridged(surroundings, 1)
        links = _bridged(envelope | surroundings, 1)
    population, reach = (int(np.bitwise_count(plane).sum()) + 1 for plane in (cells, links))
    # These are sized for the worst, but only the pages in use take memory.
    fronts, found = np.empty((2, reach), np.int32), np.empty((population, 3), np.int32)
    keys, starts = np.empty(population, np.int32), np.empty(population + 1, np.int64)
    count, shapes = labelling.clusters(links, cells, seeds, look.largest, fronts, found, keys, starts)
    starts = starts[: shapes + 1]
    parts = np.empty((starts[-1], TOP + 1), np.int64)
    parts = parts[
        : sparse.dissect(
            keys,
            starts,
            physics.tables,
            physics.neighbours,
            physics.strobes,
            look.longest,
            look.patience,
            look is _STARE,  # only a cluster that is wholly understood can overrule the first look
            sparse.new_board(),
            np.empty(sparse.SIDE**2, np.int32),
            sparse.new_lists(int(np.diff(starts).max(initial=0))),
            parts,
        )
    ]
    periodic = np.flatnonzero(parts[:, PERIOD])
    _, examples, kinds = np.unique(parts[periodic, HASH], return_index=True, return_inverse=True)
    bodies = [
        physics.body(row[HASH], keys[row[START] : row[STOP]], row[PERIOD])
        for row in parts[periodic[examples]].tolist()
    ]
    kind_of = np.full(len(parts), -1, np.int32)
    kind_of[periodic] = kinds

    x, y, shape = found[:count].T
    first_part = np.searchsorted(parts[:, SHAPE], np.arange(shapes + 1))
    cluster, part = _expanded(first_part[shape], first_part[shape + 1])
    x, y, kind = x[cluster] + (area.columns.start - 64), y[cluster] + (area.rows.start - 1), kind_of[part]
    objects = Objects(bodies, kind, x + parts[part, LEFT], y + parts[part, TOP]).chosen(kind >= 0)

    failed = np.flatnonzero(kind < 0)
    owner, index = _expanded(parts[part[failed], START], parts[part[failed], STOP])
    dx, dy = points_of(keys[index]).T
    return objects, (x[failed][owner] + dx, y[failed][owner] + dy), cells[1:-1, 1:-1]


@dataclass
class _Tile:
    """The work on one core. `glance` and `stare` may run on any thread; only the others use the backend."""

    sheet: Sheet
    physics: Physics
    core: Area

    def read(self) -> bool:
        """False if there is nothing to find."""
        self.area = self.sheet.around(self.core)
        self.cells = self.sheet.cells(self.area)
        if not self.cells.any():
            return False
        self.envelope, _ = self.sheet.future(self.cells, self.area, _GLANCE.steps)
        return True

    def glance(self) -> None:
        self.objects, failed, self.rest = _dissected(
            self.physics, _GLANCE, self.area, self.cells, self.envelope, self.cells
        )
        self.seeds = np.zeros_like(self.cells)
        slow = self.objects.chosen(self.objects.each(lambda body: body.period) > SHORT_PERIOD)
        near = self.core.grown(_STARE.largest)
        for x, y in (failed, slow.cells()):
            _paint(self.seeds, self.area, x[near.holds(x, y)], y[near.holds(x, y)])
        _paint(self.rest, self.area, *failed)
        self._drop_misfits()

        doubtful = self.seeds.copy()
        doubtful[self.area.part(self.core)] |= self._in_core(self.rest)
        rows, words = (np.flatnonzero(doubtful.any(axis=axis)).tolist() for axis in (1, 0))
        self.doubt = None
        if rows:
            top, left = self.area.rows.start, self.area.columns.start
            spot = Area(
                range(top + rows[0], top + rows[-1] + 1),
                range(left + 64 * words[0], left + 64 * words[-1] + 64),
            )
            self.doubt = self.sheet.around(spot).within(self.area)

    def read_on(self) -> None:
        if self.doubt:
            cells = self.cells[self.area.part(self.doubt)]
            self.envelope, self.later = self.sheet.future(cells, self.doubt, _STARE.steps)

    def stare(self) -> None:
        if not self.doubt or not self.seeds.any():
            return
        part = self.area.part(self.doubt)
        objects, _, _ = _dissected(
            self.physics, _STARE, self.doubt, self.cells[part], self.envelope, self.seeds[part]
        )
        if not objects.bodies:
            return
        explained = np.zeros_like(self.cells)
        _paint(explained, self.area, *objects.cells())
        self.rest &= ~explained
        dx, dy = self.objects.each(lambda body: body.phases[0][0], 2).T
        overruled = alive(explained, self.area, self.objects.x + dx, self.objects.y + dy)
        self.objects = Objects.joined([self.objects.chosen(~overruled), objects])
        self._drop_misfits()

    def finding(self) -> Finding:
        objects = self.objects.chosen(self.core.holds(*self._anchors()))
        rest = self._in_core(self.rest)
        if not rest.any():
            return Finding(self.core, objects, None, None)
        changes = np.zeros_like(self.cells)
        if self.doubt:
            changes[self.area.part(self.doubt)] = self.cells[self.area.part(self.doubt)] ^ self.later
        squares = np.bitwise_or.reduceat(changes, np.arange(0, len(changes), 64)) != 0
        nearby = sliding_window_view(np.pad(squares, 1), (3, 3)).any(axis=(2, 3))
        rows, words = self.area.part(self.core)
        return Finding(self.core, objects, rest, nearby[rows.start // 64 : -(-rows.stop // 64), words])

    def _in_core(self, plane: Plane) -> Plane:
        return plane[self.area.part(self.core)] & column_mask(self.core.columns, self.core.words)

    @property
    def _twisted(self) -> bool:
        return self.sheet.topology.kind not in ("torus", "plane")

    def _over_edges(self, sides: Sequence[int]) -> np.ndarray:
        """Which objects reach, within a period, beyond a side that is not 0."""
        corners = np.stack([self.objects.x, self.objects.y], axis=1)[:, None]
        reach = corners + self.objects.each(lambda body: body.bounds, 2, 2)
        return np.flatnonzero((((reach < 0) | (reach >= sides)) & (np.array(sides) > 0)).any(axis=(1, 2)))

    def _cells_of(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        x, y = self.objects.bodies[self.objects.kind[number]].phases[0].T
        return x + self.objects.x[number], y + self.objects.y[number]

    def _drop_misfits(self) -> None:
        """Give up the objects that would be such in empty space, but are not where they lie."""
        misfits = np.zeros(len(self.objects.kind), bool)
        if any(self.sheet.walls):
            misfits[self._over_edges(self.sheet.walls)] = True
        elif self._twisted:
            symmetric = len(self.physics.orientations) == 8
            for number in self._over_edges(self.sheet.laps):
                x, y = self.sheet.source(*self._cells_of(number))
                # About the corner of a sphere or a cross-surface, cells lie beside their own images.
                misfits[number] = not symmetric or len(set(zip(x, y, strict=True))) < len(x)
        if misfits.any():
            _paint(self.rest, self.area, *self.objects.chosen(misfits).cells())
            self.objects = self.objects.chosen(~misfits)

    def _anchors(self) -> tuple[np.ndarray, np.ndarray]:
        """For each object, a position that lies in the box for just one of its images."""
        x, y = self.objects.x.copy(), self.objects.y.copy()
        for number in self._over_edges(self.sheet.laps) if self._twisted else ():
            cells = self._cells_of(number)
            first = np.lexsort(self.sheet.source(*cells))[0]
            x[number], y[number] = cells[0][first], cells[1][first]
        return x, y


def _on_all_cores(work: Callable[[Item], None], items: list[Item]) -> None:
    def work_through(task: int, tasks: int) -> None:
        for item in items[task::tasks]:
            work(item)

    share(work_through, len(items), 1e7 * len(items))


def survey(universe: Universe) -> Iterator[Finding]:
    """What each part of the universe holds, in reading order. The universe must not change meanwhile."""
    sheet, physics = Sheet(universe), Physics(universe.grid.rule, universe.generation)
    tiles = filter(_Tile.read, (_Tile(sheet, physics, core) for core in sheet.cores()))
    while batch := list(islice(tiles, thread_count())):
        _on_all_cores(_Tile.glance, batch)
        for tile in batch:
            tile.read_on()
        _on_all_cores(_Tile.stare, batch)
        yield from map(_Tile.finding, batch)
