"""The emulator stops what a GPU would get wrong."""

import numpy as np
import pytest

from gpulife.backends.cuda.device import kernel_source
from gpulife.backends.cuda.emulator import KernelFault, emulator

SOURCE = """
KERNEL write_at(Array<u32> values, i64 index) { values[index] = 1; }
KERNEL diverge(Array<u32> values) { if (lane_index() < 5) values[0] = __shfl_sync(ALL_LANES, 1u, 0); }
KERNEL reverse(Array<u32> values) {
    __shared__ u32 staged[64];
    staged[threadIdx.x] = __shfl_down_sync(ALL_LANES, values[threadIdx.x], 1);
    __syncthreads();
    values[threadIdx.x] = staged[63 - threadIdx.x];
}
"""


@pytest.fixture(scope="module")
def kernel(need_emulator):
    need_emulator()
    return emulator()._compile(kernel_source("prelude.cuh") + SOURCE)


@pytest.mark.parametrize(
    ("name", "arguments", "block", "message"),
    [
        ("write_at", (4,), 32, "index 4 is outside an array of 4"),
        ("write_at", (-1,), 32, "index -1 is outside"),
        ("write_at", (np.int32(0),), 32, "argument 1 does not fit"),
        ("write_at", (), 32, "wrong number of arguments"),
        ("write_at", (0,), 2048, "cannot launch"),
        ("diverge", (), 32, "only 5 lanes"),
    ],
)
def test_faults_are_caught(kernel, name, arguments, block, message):
    with pytest.raises(KernelFault, match=message):
        kernel(name)(32, np.zeros(4, np.uint32), *arguments, block=block)


def test_shuffles_and_barriers_work_after_a_fault(kernel):
    values = np.arange(64, dtype=np.uint32)
    with pytest.raises(KernelFault):
        kernel("diverge")(32, values)
    kernel("reverse")(64, values, block=64)
    assert values.tolist() == [63, *range(63, 32, -1), 31, *range(31, 0, -1)]
