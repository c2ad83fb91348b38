"""Many generations of a rule that varies in one call, since on a small grid Python takes longer than one."""

from typing import Any

import numpy as np

from gpulife.backends.cpu.kernels.draws import apply_draw
from gpulife.backends.cpu.kernels.margins import wrap
from gpulife.backends.cpu.kernels.tiles import step_once
from gpulife.backends.packed.varying import SELECT
from gpulife.jit import kernel


@kernel
def take_passes(
    buffers: Any, record: Any, margins: Any, turns: Any, moments: Any, draws: Any, limits: Any, count: int
) -> None:
    """As many_passes.py describes. `turns` has the jobs of two generations, and `limits` a row a draw."""
    source, zero, one = buffers[0], np.int64(0), np.int64(1)  # Literals would compile each kernel again.
    for done in range(count):
        target = buffers[2 - (count - done) % 2]
        wrap(zero, one, source, record, margins[0], margins[1], margins[2][done % 2])
        for number in range(len(draws)):
            if draws[number].action == SELECT:
                apply_draw(zero, one, source, source, record, moments, draws[number:], limits[number])
        step_once(zero, one, source, target, record, turns[done % 2 :])
        for number in range(len(draws)):
            if draws[number].action != SELECT:
                apply_draw(zero, one, source, target, record, moments, draws[number:], limits[number])
        source = target
        moments[0].generation += 1
