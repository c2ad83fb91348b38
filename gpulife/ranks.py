"""The processes that share a grid. This is the case of one alone; backends/mpi/ranks.py has that of many.

Every method is collective: all ranks call it, in the same order.
"""

from collections.abc import Callable
from typing import Any, TypeVar

Value = TypeVar("Value")


class Ranks:
    rank, size = 0, 1
    neighbours = 1  # ranks on this machine, with this one

    def gathered(self, value: Value) -> list[Value]:
        """Every rank's value."""
        return [value]

    def shared(self, value: Value) -> Value:
        """The first rank's value."""
        return value

    def each(self, work: Callable[[], Value]) -> list[Value]:
        """Every rank's result of work that needs no other rank. If it fails on one, it fails on all."""
        return [work()]

    def first(self, work: Callable[[], Value]) -> Value:
        """The result, or the error, of work that only the first rank does."""
        return work()

    def choose_backend(self, backend: str) -> str:
        """The backend that all will use, each on its own GPU."""
        return backend


ALONE = Ranks()


def ranks_of(comm: Any) -> Ranks:
    """The ranks of an mpi4py communicator, or of none."""
    if comm is None or isinstance(comm, Ranks):
        return comm or ALONE
    from gpulife.backends.mpi.ranks import join

    return join(comm)
