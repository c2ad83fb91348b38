"""Kernels are compiled by shorter ways than Numba's own, which must mean what Python means."""

import gc
import itertools

import numba
import numpy as np

from gpulife.jit import helper, kernel

NUMBERS = -(2**62), -7, -4, -1, 0, 1, 3, 4, 2**62 + 1


@helper
def _total(numbers):
    total = 0
    for number in numbers:
        total = 3 * total + number
    return total


@kernel
def _arithmetic(a, b, found):
    found[0], found[1], found[2], found[3] = a // b, a % b, a // 4, a % -3
    if b and -8 < a < 8 and -8 < b < 8:
        found[4], found[5], found[6] = _total(range(a)), _total(range(a, b)), _total(range(a, -a, b))


@kernel
def _swap(cube, first, second):
    cube[first], cube[second] = cube[second], cube[first] + 300
    row = cube[first[0], first[1]]
    row[np.uint8(1)] = row[first[2]]


def test_division_and_ranges():
    for a, b in itertools.product(NUMBERS, repeat=2):
        found, expected = np.zeros((2, 7), np.int64)
        _arithmetic(a, b, found)
        expected[:4] = *(divmod(a, b) if b else (0, 0)), a // 4, a % -3
        if b and max(abs(a), abs(b)) < 8:
            expected[4:] = [_total.py_func(each) for each in (range(a), range(a, b), range(a, -a, b))]
        assert found.tolist() == expected.tolist()


def test_indices_count_from_either_end():
    random, found = np.random.default_rng(1), np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    expected = found.astype(np.int64)
    for _ in range(50):
        places = [tuple(random.integers(-np.array(found.shape), found.shape).tolist()) for _ in range(2)]
        _swap(found, *places)
        _swap.py_func(expected, *places)
        assert np.array_equal(found, expected % 256)


def test_a_program_may_use_numba_for_itself_afterwards():
    assert kernel(lambda count: len(np.empty(min(count, 3), np.uint32)))(5) == 3
    assert numba.njit(lambda count: np.empty(min(count, 3), np.uint32))(5).shape == (3,)
    assert gc.isenabled()
