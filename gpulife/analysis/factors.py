"""The periods that may hide inside a known one."""

import math
from collections.abc import Iterator


def divisors(number: int) -> list[int]:
    small = [divisor for divisor in range(1, math.isqrt(number) + 1) if number % divisor == 0]
    return sorted({*small, *(number // divisor for divisor in small)})


def prime_factors(number: int) -> Iterator[int]:
    """Each as often as it divides. The time goes with the largest, which here is a side or a period."""
    factor = 2
    while number > 1:
        if number % factor:
            factor += 1
        else:
            number //= factor
            yield factor
