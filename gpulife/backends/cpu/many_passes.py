"""Many passes of one generation in a single call, since on a small grid Python takes longer than a pass."""

from abc import abstractmethod
from functools import cached_property
from typing import Any

from gpulife.backends.packed.margins import Wrap
from gpulife.backends.packed.stepper import Stepper
from gpulife.backends.words import Array

# In nanoseconds. Past the first, Python's share is small, and other cores can help.
_LONGEST_PASS_IN_A_CALL, _LONGEST_CALL = 150_000, 4_000_000


class ManyPasses(Stepper):
    @cached_property
    def _passes_a_call(self) -> int:
        work = self.layout.plane_size * self.operations_per_word() / (4 * self.machine.lanes)
        return 1 if work > _LONGEST_PASS_IN_A_CALL else int(_LONGEST_CALL / (work + 1000))

    def passes_at_once(self, generation: int, generations: int) -> int:
        """How many of these generations `advance_many` should take."""
        return min(generations, self._passes_a_call)

    @cached_property
    def _third_buffer(self) -> Array:
        return self.machine.allocate(self.layout.size)

    def advance_many(self, source: Array, target: Array, margins: Wrap, count: int, generation: int) -> None:
        """As so many passes over the whole grid, each with its margins filled."""
        backgrounds = int(self.rule.background(generation)), int(self.rule.background(generation + 1))
        places = (source, target, self._third_buffer), self.layout.record, (*margins, backgrounds)
        self._take_passes(places, count, generation)

    @abstractmethod
    def _take_passes(self, places: tuple[Any, ...], count: int, generation: int) -> None:
        """`places` is the buffers, the layout's record, and the margins' plan with two backgrounds.

        Step from the first buffer, which keeps its cells, to the second, by way of the third.
        """
