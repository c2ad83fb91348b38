"""The generations at which a run is measured."""

import math
import re
from collections.abc import Iterator
from fractions import Fraction
from itertools import count
from typing import NamedTuple, Self

from gpulife.arguments import whole_number
from gpulife.errors import InputError
from gpulife.space.tree.quadtree import HIGHEST_LEVEL

_LOGARITHMIC = re.compile(r"log(?::([1-9][0-9]{0,2}))?")
_NEVER = 2**HIGHEST_LEVEL
_FIRST_INTERVAL = 100  # of `auto`


class Sampling(NamedTuple):
    """The multiples of `interval` or, if that is 0, so many generations to each factor of ten.

    With `thins_from`, the interval grows with the generations since that one. A sample steps and counts every
    cell, so at a fixed interval it would be most of the work once a grid has settled.
    """

    interval: int
    per_decade: int = 0
    thins_from: int | None = None

    @classmethod
    def of(cls, every: int | str, name: str = "every", start: int = 0) -> Self:
        """From a number, `auto`, `off`, `log` for ten a decade, or such as `log:20`."""
        if not isinstance(every, str):
            return cls(whole_number(name, every, 1, _NEVER))
        if every == "auto":
            return cls(_FIRST_INTERVAL, thins_from=start)
        if every == "off":
            return cls(_NEVER)
        if found := _LOGARITHMIC.fullmatch(every):
            return cls(0, int(found[1] or 10))
        raise InputError(
            f"{name} is a number, auto, off, log, or log:N for 1 to 999 samples a decade, not {every!r}"
        )

    @property
    def every(self) -> int | str:
        """What `of` takes."""
        if self.thins_from is not None:
            return "auto"
        return "off" if self.interval == _NEVER else self.interval or f"log:{self.per_decade}"

    def _interval_at(self, generation: int) -> int:
        """One that thins is the largest of 100, 200, 500, 1,000 and so on within a tenth of the age."""
        if self.thins_from is None:
            return self.interval
        most = max(self.interval, (generation - self.thins_from) // 10)
        power = 10 ** (len(str(most)) - 1)
        return next(digit * power for digit in (5, 2, 1) if digit * power <= most)

    def after(self, generation: int) -> int:
        """The generation of the next sample."""
        if interval := self._interval_at(generation):
            return (generation // interval + 1) * interval
        steps = count(int(self.per_decade * math.log10(max(generation, 1))))
        powers = (divmod(step, self.per_decade) for step in steps)
        # A generation may be too large for a float.
        samples = (round(10**whole * Fraction(10 ** (part / self.per_decade))) for whole, part in powers)
        return next(sample for sample in samples if sample > generation)

    def includes(self, generation: int) -> bool:
        return self.after(generation - 1) == generation

    def between(self, start: int, end: int) -> Iterator[int]:
        """Both ends, and every sample that lies between them."""
        while start < end:
            yield start
            start = self.after(start)
        yield end

    def most_between(self, start: int, end: int) -> int:
        """A bound on their number, that takes no time."""
        per_decade = self.per_decade if self.thins_from is None else 40
        return 2 + (per_decade * len(str(end)) if per_decade else (end - start) // self.interval)
