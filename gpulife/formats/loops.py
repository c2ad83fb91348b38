"""Loops that Python interprets while that is quicker than starting Numba, and Numba compiles from then on."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np


class Loop:
    """Decorates a function of ints and contiguous arrays, which must give the same results either way."""

    # Steps of work: about the time that importing Numba and loading its cache takes.
    patience = 200_000

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._work = 0

    def given(self, work: int) -> Callable[..., Any]:
        """The loop, in the form that suits this much more work."""
        self._work += work
        return self._compiled if self._work > self.patience else self._interpreted

    def _interpreted(self, *arguments: Any) -> Any:
        # Memory views hold Python's own ints, which are quicker than NumPy's and never wrap.
        return self._function(*(item.data if isinstance(item, np.ndarray) else item for item in arguments))

    @cached_property
    def _compiled(self) -> Callable[..., Any]:
        import numba

        return numba.njit(cache=True, nogil=True)(self._function)
