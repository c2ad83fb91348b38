"""The public object."""

import secrets
from typing import Any, Self

import numpy as np

from gpulife.backends import Grid, create_grid
from gpulife.rules import Rule, Topology, parse_rule


def _empty_grid(shape: tuple[int, ...], rule: str | Rule, backend: str) -> Grid:
    rule = parse_rule(rule)
    topology = rule.topology or Topology("torus", *reversed(shape))  # type: ignore[arg-type]
    return create_grid(backend, rule, topology)


class Universe:
    """A grid of cells, its rule and its generation."""

    def __init__(self, grid: Grid, seed: int | None = None) -> None:
        self.grid = grid
        self.seed = seed

    @classmethod
    def soup(
        cls,
        width: int,
        height: int,
        depth: int | None = None,
        *,
        rule: str | Rule = "B3/S23",
        density: float = 0.5,
        seed: int | None = None,
        backend: str = "auto",
    ) -> Self:
        seed = secrets.randbits(32) if seed is None else seed
        grid = _empty_grid((height, width) if depth is None else (depth, height, width), rule, backend)
        grid.fill_soup(density, seed)
        return cls(grid, seed)

    @classmethod
    def from_array(cls, cells: Any, rule: str | Rule = "B3/S23", backend: str = "auto") -> Self:
        cells = np.asarray(cells, np.uint8)
        grid = _empty_grid(cells.shape, rule, backend)
        grid.write(0, 0, cells.reshape(-1, cells.shape[-1]))
        return cls(grid)

    def step(self, generations: int = 1) -> None:
        self.grid.step(generations)

    @property
    def rule(self) -> Rule:
        return self.grid.rule

    @property
    def generation(self) -> int:
        return self.grid.generation

    @property
    def population(self) -> int:
        return self.grid.population()

    @property
    def digest(self) -> str:
        return f"{self.grid.digest():016x}"

    def to_numpy(self) -> np.ndarray:
        return self.grid.read(self.grid.rows, self.grid.columns, host=True).reshape(self.grid.topology.shape)
