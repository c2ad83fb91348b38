"""Many generations of a batch under a rule that varies (backends/varying_batch.py), in one call."""

from typing import Any

import numpy as np

from gpulife.backends.cpu.kernels.batch_kernels import advance
from gpulife.backends.cpu.kernels.draws import draw_for_each
from gpulife.backends.cpu.kernels.storage import task_rows
from gpulife.backends.hashing import GOLDEN, mix
from gpulife.backends.intrinsics import pointer
from gpulife.backends.packed.layout import record_type
from gpulife.backends.packed.varying import SELECT
from gpulife.jit import kernel

JOB = record_type("generation", "generations", "slot", "remembered", "planes", "phases", "width")

_TOGETHER = 16  # universes: whole vectors for the steps and the draws, and few enough to stay in cache


@kernel
def take_turns(
    task: int,
    tasks: int,
    cells: Any,
    earlier: Any,
    masks: Any,
    seeds: Any,
    chosen: Any,
    fingerprints: Any,
    steppers: Any,
    draws: Any,
    limits: Any,
    steps: Any,
    jobs: Any,
) -> None:
    """`steppers` has a row for each turn, `limits` one for each draw, and `steps` a job for each parity."""
    job, lanes, zero, one = jobs[0], steps[0].lanes, np.int64(0), np.int64(1)
    groups, words = task_rows(task, tasks, -(-len(cells) // lanes)), cells[0, 0].size * job.planes
    numbers, unused = np.arange(_TOGETHER), np.empty(_TOGETHER, np.uint64)
    for first in range(lanes * groups.start, lanes * groups.stop, _TOGETHER):
        some = slice(first, min(first + _TOGETHER, lanes * groups.stop))
        new, old = cells[some], earlier[some]
        for age in range(job.generations):
            generation = job.generation + age
            for number in range(len(new)):
                own, copy = pointer(new, number * new[0].size), pointer(old, number * new[0].size)
                total, key = np.uint64(generation % job.phases), GOLDEN
                for word in range(words):
                    copy[word], total, key = own[word], total + mix(own[word] + key), key + GOLDEN
                fingerprints[chosen[first + number] * job.remembered + job.slot + age] = total
            for is_after in range(2):
                for number in range(len(draws)):
                    if (draws[number].action != SELECT) == is_after:
                        draw = draws[number:]
                        draw_for_each(old, new, job.width, seeds[some], generation, draw, limits[number])
                if not is_after:
                    turn, step = steppers[generation % len(steppers)], steps[generation % 2 :]
                    advance(
                        zero, one, new.view(np.uint32), masks[some], unused, numbers[: len(new)], turn, step
                    )
