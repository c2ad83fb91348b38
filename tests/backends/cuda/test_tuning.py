import numpy as np
import pytest

from gpulife import Universe
from gpulife.backends.cuda import tuning


@pytest.fixture(params=["cuda-emulated", pytest.param("cuda", marks=pytest.mark.gpu)])
def backend(request, need_emulator, monkeypatch):
    if request.param == "cuda-emulated":
        need_emulator()
    stored = {}
    monkeypatch.setattr(tuning, "read_cache", lambda _, key: stored.get(key))
    monkeypatch.setattr(tuning, "write_cache", lambda _, key, value: stored.update({key: value}))
    return request.param


def soup(backend, rule="B3/S23", size=(2100, 131)):
    return Universe.soup(*size, rule=rule, seed=1, backend=backend)


def test_every_variant_gives_the_same_cells(backend):
    reference = soup("numpy")
    reference.step(33)
    for variant in soup(backend).space.grid.stepper.variants():
        universe = soup(backend)
        universe.space.grid.stepper.variant = variant
        universe.step(33)
        np.testing.assert_array_equal(universe.to_numpy(), reference.to_numpy(), str(variant))


def test_a_trial_keeps_the_cells_and_serves_like_rules_and_sizes(backend, monkeypatch):
    rates = iter([1, 2, 3, 9] + [1] * 100)
    monkeypatch.setattr(tuning, "rate", lambda device, run: next(rates))
    universe = soup(backend)
    stepper, digest = universe.space.grid.stepper, universe.digest
    assert not stepper.wants_tuning(1000)
    assert stepper.wants_tuning(10**9)
    universe.space.grid.prepare(10**9)
    assert (stepper.variant, universe.digest) == (stepper.variants()[3], digest)
    alike = soup(backend, "B3/S238", (2000, 140)).space.grid.stepper
    assert not alike.wants_tuning(10**9)
    assert soup(backend, size=(20000, 1310)).space.grid.stepper.wants_tuning(10**9)


def test_a_rate_counts_the_generations_of_whole_passes(backend, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(tuning.time, "perf_counter", lambda: clock[0])

    def run():
        clock[0] += 0.001
        return 16

    assert tuning.rate(soup(backend).space.grid.machine, run) == pytest.approx(16000)


def test_a_winner_is_kept_even_if_it_spills(backend, monkeypatch):
    stepper = soup(backend).space.grid.stepper
    winner = stepper.variants()[-1]
    tuning.remember(stepper.machine, stepper._kind(), winner)
    monkeypatch.setattr(stepper._kernel(winner), "spilled_bytes", 8)
    assert soup(backend).space.grid.stepper.variant == winner


def test_another_compiler_tunes_again(backend, monkeypatch):
    grid = soup(backend).space.grid
    tuning.remember(grid.machine, grid.stepper._kind(), grid.stepper.variant)
    assert not soup(backend).space.grid.stepper.wants_tuning(10**9)
    monkeypatch.setattr(grid.machine, "identity", f"{grid.machine.identity} and a newer NVRTC")
    assert soup(backend).space.grid.stepper.wants_tuning(10**9)
