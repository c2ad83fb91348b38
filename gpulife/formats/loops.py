"""Running the readers' and writers' inner loops: compiled and on two threads, once the job repays that."""

import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


class Loop:
    """Decorates a function that Python interprets while that is quicker than starting Numba.

    It takes ints and contiguous arrays, and must give the same results either way.
    """

    # Steps of work: about the time that importing Numba and loading its cache takes.
    patience = 200_000

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._work = 0

    def given(self, work: int) -> Callable[..., Any]:
        """The loop, in the form that suits this much more work."""
        self._work += work
        # Once Numba is running, loading one more loop takes a small part of that time.
        patience = self.patience / 16 if "gpulife.jit" in sys.modules else self.patience
        return self._compiled if self._work > patience else self._interpreted

    def _interpreted(self, *arguments: Any) -> Any:
        # Memory views hold Python's own ints, which are quicker than NumPy's and never wrap.
        return self._function(*(item.data if isinstance(item, np.ndarray) else item for item in arguments))

    @cached_property
    def _compiled(self) -> Callable[..., Any]:
        from gpulife.jit import kernel

        return kernel(self._function)


def ahead(items: Iterator[T]) -> Iterator[T]:
    """The items, each after the first made on another thread while the caller works on the one before."""
    item = next(items, None)
    with ThreadPoolExecutor(1) as pool:
        while item is not None:
            upcoming = pool.submit(next, items, None)
            yield item
            item = upcoming.result()


def behind(work: Callable[[T], None], items: Iterable[T]) -> None:
    """Work on each item in turn on another thread, while this one makes the next."""
    with ThreadPoolExecutor(1) as pool:
        pending = None
        for item in items:
            if pending:
                pending.result()
            pending = pool.submit(work, item)
        if pending:
            pending.result()
