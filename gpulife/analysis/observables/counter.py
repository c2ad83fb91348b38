"""A count for each cell, kept as bit planes."""

from gpulife.backends import Backend
from gpulife.backends.words import Array
from gpulife.parallel.threads import parallel_for


def full_adder(first: Array, second: Array, third: Array) -> tuple[Array, Array]:
    either = first ^ second
    return either ^ third, first & second | either & third


class PlaneCounter:
    """Each plane that is added costs about one full adder.

    At each place there is a plane of sums, and a second that waits if that bit of `added` is 1.
    """

    def __init__(self, backend: Backend, like: Array, places: int) -> None:
        self.added, self.is_compiled = 0, not (backend.is_gpu or backend.is_for_checking)
        self._sums, self._waiting = (
            [backend.xp.zeros(like.shape, like.dtype) for _ in range(places)] for _ in range(2)
        )

    def add(self, plane: Array) -> None:
        place, waiting = 0, self._waiting
        while self.added >> place & 1:
            self._add_at(place, waiting[place - 1] if place else plane)
            place += 1
        if place:
            waiting[place - 1], waiting[place] = waiting[place], waiting[place - 1]
        else:
            waiting[0][...] = plane
        self.added += 1

    def _add_at(self, place: int, plane: Array) -> None:
        """The carries replace the plane that was waiting."""
        if self.is_compiled:
            from gpulife.analysis.observables.adder_kernel import add_planes

            parallel_for(
                add_planes, len(plane), len(plane) / 2, self._sums[place], self._waiting[place], plane
            )
        else:
            self._sums[place], self._waiting[place] = full_adder(
                self._sums[place], self._waiting[place], plane
            )

    def totals(self) -> list[Array]:
        """The planes of the counts, from the lowest. Nothing more may be added before `clear`."""
        places = self.added.bit_length()
        for place in range(places):
            if not self.added >> place & 1:
                self._waiting[place].fill(0)
            # The last plane of sums is still empty, so serves as the first carry.
            self._add_at(place, self._waiting[place - 1] if place else self._sums[-1])
        return self._sums[:places]

    def clear(self) -> None:
        for plane in self._sums:
            plane.fill(0)
        self.added = 0
