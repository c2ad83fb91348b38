from pathlib import Path

import pytest

SCRIPT = Path(__file__).with_name("on_every_rank.py")


def check(mpiexec, ranks, backend, checks, **variables):
    job = mpiexec(ranks, SCRIPT, backend, *checks.split(), **variables).finish()
    assert (job.returncode, job.out.split()) == (0, checks.split()), job.err


@pytest.mark.parametrize(
    ("ranks", "checks"),
    [
        (1, "life"),
        (2, "life tall_bands families skipping wide_skipping python_api science"),
        (3, "life skipping solid_skipping unequal_tuning refusals pictures"),
        (4, "life"),
    ],
)
def test_ranks_give_the_answers_of_one_process(mpiexec, ranks, checks):
    check(mpiexec, ranks, "cpu", checks)


@pytest.mark.parametrize(
    ("ranks", "checks"),
    [(1, "life"), (2, "life skipping solid_skipping"), (3, "life pinned_memory"), (4, "life")],
)
def test_cuda_kernels_across_ranks(mpiexec, need_emulator, ranks, checks):
    need_emulator()
    check(mpiexec, ranks, "cuda-emulated", checks)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("cuda_aware", "checks"),
    [("0", "life skipping python_api pictures"), ("", "life")],
    ids=["pinned memory", "as MPI prefers"],
)
def test_two_ranks_on_gpus(mpiexec, cuda_aware, checks):
    """They share a GPU if there is only one."""
    check(mpiexec, 2, "cuda", checks, GPULIFE_CUDA_AWARE_MPI=cuda_aware)


def test_an_error_in_a_script_on_one_rank_ends_the_job(mpiexec):
    script = """
import gpulife
from mpi4py import MPI
universe = gpulife.Universe.empty(64, 64, backend="cpu", comm=MPI.COMM_WORLD)
1 / MPI.COMM_WORLD.rank
universe.step(10)
"""
    job = mpiexec(2, "-c", script).finish()
    assert job.returncode and "ZeroDivisionError" in job.err
