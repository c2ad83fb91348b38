"""A space that is one grid. As it stands it is the bounded space; growing.py and split/ build on it."""

from typing import TYPE_CHECKING, Self

from gpulife.backends import Backend, Grid, create_grid
from gpulife.backends.ranges import moved
from gpulife.backends.words import Array
from gpulife.rules import Rule, Topology
from gpulife.space.base import Space

if TYPE_CHECKING:
    from gpulife.backends.samples import Query


class DenseSpace(Space):
    def __init__(self, grid: Grid, topology: Topology | None = None, left: int = 0, top: int = 0) -> None:
        self.topology = topology or grid.topology
        self._hold(grid, left, top)

    def _hold(self, grid: Grid, left: int, top: int) -> None:
        """The grid's first cell is at (left, top), which starts a word."""
        rows, columns = moved(grid.rows, top), moved(grid.columns, left)
        # Nothing is called between these, so Ctrl-C cannot come between them.
        self.grid, self.backend, self.rule = grid, grid.backend, grid.rule
        self.rows, self.columns, self._left, self._top = rows, columns, left, top

    def _around(self, grid: Grid) -> Self:
        """A space like this one, of another grid of the same size."""
        return type(self)(grid, self.topology, self._left, self._top)

    def _blank_grid(self, backend: str | Backend, rule: Rule) -> Grid:
        return create_grid(backend, rule, self.grid.topology)

    def copy(self, backend: str | Backend | None = None, rule: Rule | None = None) -> Self:
        grid = self._blank_grid(backend or self.backend, rule or self.rule)
        grid.copy_from(self.grid)
        return self._around(grid)

    def with_rule(self, rule: Rule) -> Self:
        in_place = all(self.ranks.each(lambda: self.grid.change_rule(rule)))
        return self._around(self.grid) if in_place else self.copy(rule=rule)

    @property
    def generation(self) -> int:
        return self.grid.generation

    @generation.setter
    def generation(self, generation: int) -> None:
        self.grid.generation = generation

    @property
    def seed(self) -> int:
        return self.grid.seed

    @seed.setter
    def seed(self, seed: int) -> None:
        self.grid.seed = seed

    @property
    def generations_per_pass(self) -> int:  # type: ignore[override]
        return self.grid.generations_per_pass

    def step(self, generations: int) -> None:
        self.grid.step(generations)

    def step_counting(self) -> tuple[int, int]:
        return self.grid.step_counting()

    def prepare(self, generations: int, tune: bool = False) -> None:
        self.grid.prepare(generations, tune)

    def synchronize(self) -> None:
        self.grid.synchronize()

    def population(self) -> int:
        return self.grid.population()

    def digest(self) -> int:
        return self.grid.digest()

    def fill_soup(self, density: float, seed: int) -> None:
        self.grid.fill_soup(density, seed)
        self.seed = seed

    def sample(self, query: "Query") -> Array:
        return self.grid.sample(query)

    def read_words(self, rows: range, words: range) -> Array:
        return self.grid.read_words(moved(rows, -self._top), moved(words, -self._left // 64))

    def stored_planes(self) -> Array:
        return self.grid.stored_planes()

    def plain_words(self, plane: Array, rows: range, words: range) -> Array:
        return self.grid.plain_words(plane, moved(rows, -self._top), moved(words, -self._left // 64))

    def write_words(self, row: int, word: int, block: Array) -> None:
        self.grid.write_words(row - self._top, word - self._left // 64, block)

    def read_slices(self, zs: range, ys: range, columns: range, host: bool = False) -> Array:
        return self.grid.read_slices(zs, moved(ys, -self._top), moved(columns, -self._left), host)

    def write_slices(self, zs: range, y: int, column: int, cells: Array) -> None:
        self.grid.write_slices(zs, y - self._top, column - self._left, cells)
