import pytest

from gpulife.runs.control import CALL_SECONDS, Control
from gpulife.runs.plan import Plan
from gpulife.runs.signals import Signals
from gpulife.runs.source import Source


@pytest.mark.parametrize("fused", [1, 16, 20])
@pytest.mark.parametrize("seconds_a_generation", [1e-7, 1e-3, 0.02, 5])
def test_calls_grow_to_whole_passes_that_fill_a_moment(fused, seconds_a_generation):
    control = Control(Plan(Source()), Signals())
    for _ in range(8):
        stride = control.decide(fused).stride
        assert stride % fused == 0
        assert stride == fused or stride * seconds_a_generation <= 1.001 * CALL_SECONDS
        control.stepped(stride, stride * seconds_a_generation)
    assert stride * seconds_a_generation >= CALL_SECONDS / 2
