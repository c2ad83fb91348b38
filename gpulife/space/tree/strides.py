"""How many generations HashLife takes at once.

A longer stride costs less a generation, often by far, but shows no progress until it ends. So strides grow
while they are quick beside the time spent so far, or gain much by growing.
"""

import math
from dataclasses import dataclass

_FIRST = 256
_SHORTEST_SECONDS, _LONGEST_SECONDS = 0.003, 30


@dataclass
class Strides:
    length: int = _FIRST  # a power of two
    patience: float = math.inf  # the seconds for which the caller expects to wait for progress
    _done: int = 0  # generations; strides end on multiples of their length, where nodes repeat best
    _elapsed: float = 0
    _rate: float = 0  # of the last whole stride
    # The stride under way: its generations, its seconds, and the collections there had been before it.
    _generations: int = 0
    _seconds: float = 0
    _collections: int = 0

    def begin(self, left: int, collections: int) -> int:
        generations = left if left <= self.length else self.length - self._done % self.length
        self._generations, self._seconds, self._collections = generations, 0, collections
        return generations

    def worked(self, seconds: float, is_done: bool, collections: int) -> None:
        self._seconds, self._elapsed = self._seconds + seconds, self._elapsed + seconds
        if not is_done:
            return
        self._done += self._generations
        if collections > self._collections + 2:  # Results were thrown away while they were still needed.
            self.shorten()
        elif 2 * self._generations >= self.length and collections == self._collections:
            rate = self._generations / max(self._seconds, 1e-9)
            longest = min(4 * self.patience, _LONGEST_SECONDS)
            bearable = min(_SHORTEST_SECONDS + self._elapsed / 8, longest)
            if self._seconds < min(_SHORTEST_SECONDS, longest) / 2 and rate > 2.5 * self._rate > 0:
                self.length *= 16  # It cost little more than a far shorter one, and most of that was Python.
            elif self._seconds < bearable or rate > 1.5 * self._rate:
                self.length *= 4 if self._seconds < bearable / 2 or rate > 2.5 * self._rate else 2
            elif self._seconds > 4 * longest:
                self.shorten()
            self._rate = rate

    def shorten(self) -> bool:
        """False if it cannot be."""
        self.length = 1 << max(0, (self._generations - 1).bit_length() - 1)
        return self._generations > 1
