"""The shape of a grid and how its edges join: Golly's `:T30,20` suffix."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Kind = Literal["torus", "plane", "klein", "cross", "sphere"]
Coordinates = NDArray[np.int64]


@dataclass(frozen=True)
class Topology:
    """A side of 0 is unbounded. `depth` is None in two dimensions."""

    kind: Kind
    width: int
    height: int
    depth: int | None = None
    shift_x: int = 0
    shift_y: int = 0
    twisted: Literal["", "x", "y"] = ""  # which number of a Klein bottle's suffix has the star

    def __str__(self) -> str:
        return f":{self.kind[0].upper()}{self.width},{self.height}"

    @property
    def shape(self) -> tuple[int, ...]:
        """As NumPy orders it."""
        return (self.height, self.width) if self.depth is None else (self.depth, self.height, self.width)

    @property
    def is_plain_torus(self) -> bool:
        return self.kind == "torus" and not self.shift_x and not self.shift_y

    def source(self, x: Coordinates, y: Coordinates) -> tuple[Coordinates, Coordinates]:
        """The cell of the grid that each position beyond its edges shows; (-1, -1) for the background."""
        if self.kind == "plane":
            inside = (x >= 0) & (x < self.width) & (y >= 0) & (y < self.height)
            return np.where(inside, x, -1), np.where(inside, y, -1)
        return x % self.width, y % self.height

    def unrolls(self, mirror_symmetric: bool) -> bool:
        """Whether cells copied beyond the edges evolve as their sources do, so that generations may fuse."""
        return self.kind in ("torus", "plane") or (self.kind == "klein" and mirror_symmetric)
