"""From a range of soups to its census."""

import threading
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpulife.analysis.object_census.dissection import LONG_PASS, separated
from gpulife.analysis.object_census.objects import RuleTables, expanded, points_of
from gpulife.analysis.object_census.separation import HASH, PERIOD, SHAPE, START, STOP
from gpulife.analysis.object_census.sparse import AREA
from gpulife.analysis.soup_search import alone, fates
from gpulife.analysis.soup_search.results import (
    EXPLODES,
    GROWS,
    LONGEST_KEPT,
    REPLICATES,
    SAMPLES_KEPT,
    UNSETTLED,
    Lifespan,
    Search,
)
from gpulife.analysis.soup_search.shapes import Shapes, forget, no_shapes
from gpulife.backends.base import Backend
from gpulife.backends.head_starts import HeadStarts, no_head_starts
from gpulife.backends.sparse_plane import as_windows, sparse_plane
from gpulife.formats.hash_soups import soup_cells, soup_name, soup_text
from gpulife.jit import kernel
from gpulife.parallel.threads import thread_count
from gpulife.rules import Rule
from gpulife.text import counted
from gpulife.universe import Universe, load

_MOST_REMEMBERED = 1 << 20  # shapes
_GIVEN_UP = {fates.REPLICATES: REPLICATES, fates.EXPLODES: EXPLODES, fates.UNSETTLED: UNSETTLED}


def _name_of(cells: np.ndarray, states: np.ndarray) -> bytes:
    """The same wherever some points lie, and in whatever order."""
    return np.sort((cells - cells.min(axis=0)) @ [1 << 8, 1 << 24] + states).tobytes()


class Catalogue:
    """The objects in each shape that any thread has met."""

    def __init__(self, tables: RuleTables) -> None:
        self._tables = tables
        self._objects: dict[int, tuple[str, ...]] = {}
        self._codes: dict[bytes, str] = {}

    def objects_in(self, shapes: Shapes) -> list[tuple[str, ...]]:
        """The apgcodes for each shape, or none if it cannot be cut into objects."""
        if len(self._objects) > _MOST_REMEMBERED:
            self._objects = {}
        known, hashes = self._objects, shapes.hashes[: shapes.counts["shapes"][0]].tolist()
        if new := [number for number, name in enumerate(hashes) if name not in known]:
            starts, stops = shapes.starts[new], shapes.starts[1:][new]
            keys, starts = shapes.keys[expanded(starts, stops)[1]], np.append(0, np.cumsum(stops - starts))
            keys, parts = separated(self._tables, LONG_PASS, keys, starts)
            codes: list[list[str]] = [[] for _ in new]
            for row in parts.tolist():
                codes[row[SHAPE]].append(self._code(row[HASH], keys[row[START] : row[STOP]], row[PERIOD]))
            known.update((hashes[number], tuple(some)) for number, some in zip(new, codes, strict=True))
        return [known[name] for name in hashes]

    def _code(self, shape_hash: int, keys: np.ndarray, period: int) -> str:
        if (name := _name_of(points_of(keys), keys // AREA + 1)) not in self._codes:
            body = self._tables.body(shape_hash, keys, period)
            names = [*map(_name_of, body.phases, body.states)][:: 1 + self._tables.strobes]
            self._codes.update(dict.fromkeys(names, body.apgcode))
        return self._codes[name]


class Batch(NamedTuple):
    """What the kernel has made of some soups."""

    numbers: range
    outcomes: np.ndarray
    objects: list[tuple[str, ...]]  # of each shape
    tallies: np.ndarray  # of each shape: its sightings, and then its first soups or -1


@kernel
def _tally(sightings: np.ndarray, is_cut: np.ndarray, outcomes: np.ndarray, tallies: np.ndarray) -> None:
    """A soup with a shape that is not cut into objects becomes UNDECIDED, and is not counted."""
    first = 0
    for soup in range(len(outcomes)):
        outcome = outcomes[soup]
        shapes, first = sightings[first : first + outcome.sightings], first + outcome.sightings
        for shape in shapes:
            if not is_cut[shape]:
                outcome.fate = fates.UNDECIDED
        for shape in shapes[: len(shapes) * (outcome.fate == fates.SETTLES)]:
            tallies[shape, 0] += 1
            for sample in range(1, 1 + SAMPLES_KEPT * (tallies[shape, SAMPLES_KEPT] < 0)):
                if tallies[shape, sample] < 0 or tallies[shape, sample] == soup:
                    tallies[shape, sample] = soup
                    break


@dataclass
class Searcher:
    rule: Rule
    symmetry: str
    seed: str
    backend: Backend

    def __post_init__(self) -> None:
        self._tables, self._own = RuleTables(self.rule, 0), threading.local()
        self._catalogue, self._starters = Catalogue(self._tables), self.backend.head_starters(self.rule)
        # Where threads wait for a device, others use their cores meanwhile.
        self.threads = thread_count() * (3 if self._starters else 2) // 2

    def opened(self, soup: str) -> Universe:
        """The rule at the end of the name is left out, since it may have come from a file or a function."""
        request = "auto" if self.backend.automatic else self.backend.name
        return load("/".join(soup.split("/")[:3]), self.rule, backend=request)

    def _outcomes(self, soups: np.ndarray, head_starts: HeadStarts) -> tuple[np.ndarray, Shapes]:
        """Of the first soup at least. The shapes last until this thread's next call."""
        own = self._own
        if not hasattr(own, "plane"):
            own.plane, own.shapes = sparse_plane(self.rule), no_shapes(self._tables)
        forget(own.shapes)
        outcomes = np.zeros(len(soups), fates.OUTCOME)
        return outcomes[: fates.run_soups(own.plane, own.shapes, soups, head_starts, outcomes)], own.shapes

    def engine_of(self, soup: str) -> str:
        """What makes a soup grow."""
        windows = as_windows(soup_cells([soup_text(soup)], self.symmetry))
        (outcome,), _ = self._outcomes(windows, no_head_starts(windows, fates.FIRST_TRY))
        return alone.engine_of(self.opened(soup), int(outcome["period"]), int(outcome["generation"]))

    def run(self, numbers: range) -> list[Batch]:
        """On one of `threads` new threads."""
        if not hasattr(self._own, "starter"):
            self._own.starter = self._starters(self.threads) if self._starters else no_head_starts
        texts, batches = [f"{self.seed}{number}" for number in numbers], []
        soups = as_windows(soup_cells(texts, self.symmetry))
        entries, words = self._own.starter(soups, fates.FIRST_TRY)
        while numbers:
            outcomes, shapes = self._outcomes(soups, HeadStarts(entries, words))
            done, objects = len(outcomes), self._catalogue.objects_in(shapes)
            tallies = np.full((len(objects), 1 + SAMPLES_KEPT), [0] + [-1] * SAMPLES_KEPT)
            _tally(shapes.sightings, np.array([*map(bool, objects)], bool), outcomes, tallies)
            batches.append(Batch(numbers[:done], outcomes, objects, tallies))
            numbers, soups, entries = numbers[done:], soups[done:], entries[done:]
        return batches

    def finds(self, batch: Batch, earlier: Search) -> Search:
        """On the thread that has the backend. Samples that `earlier` has no room for are left out."""
        numbers, outcomes, objects, tallies = batch
        census: Counter[str] = Counter()
        ends: Counter[str] = Counter()
        samples: dict[str, set[int]] = defaultdict(set)

        def name(index: int) -> str:
            return soup_name(f"{self.seed}{numbers[index]}", self.symmetry, self.rule.text)

        seen = np.flatnonzero(tallies[:, 0])
        for shape, (count, *first) in zip(seen.tolist(), tallies[seen].tolist(), strict=True):
            for code in objects[shape]:
                census[code] += count
                if len(earlier.samples.get(code, ())) < SAMPLES_KEPT:
                    samples[code].update(index for index in first if index >= 0)

        lifespans = np.where(outcomes["fate"] == fates.SETTLES, outcomes["generation"], -1)
        for index in np.flatnonzero(lifespans < 0).tolist():
            kind, _, period, gain, _ = outcomes[index].tolist()
            counts: dict[str, int] = {}
            fate: str | None = _GIVEN_UP.get(kind)
            if kind == fates.GROWS:
                fate = f"{GROWS} by {counted(gain, 'cell')} in {period:,} generations"
            elif kind == fates.UNDECIDED:
                counts, fate, lifespan = alone.followed(self.opened(name(index)))
                lifespans[index] = -1 if lifespan is None else lifespan
            census.update(counts)
            ends.update([fate] if fate else [])
            for each in filter(None, [*counts, fate]):
                samples[each].add(index)

        longest = np.argsort(-lifespans, kind="stable")[:LONGEST_KEPT].tolist()
        return Search(
            *(self.rule.text, self.symmetry, {self.seed: len(numbers)}, census, ends),
            {kind: [*map(name, sorted(indices)[:SAMPLES_KEPT])] for kind, indices in samples.items()},
            longest_lived=[Lifespan(name(i), int(lifespans[i])) for i in longest if lifespans[i] >= 0],
        )
