import gc
import re
import weakref

import numpy as np
import pytest

from gpulife import GridTooLarge, Universe, parse_rule
from gpulife.backends import create_grid, find_backend
from gpulife.backends.cpu.machine import this_processor
from gpulife.backends.cuda.sass import CompileOnlyDevice
from gpulife.backends.memory import require_room
from gpulife.backends.packed.choice import choose_stepper
from gpulife.backends.reference import soup_words
from gpulife.backends.words import unpack
from gpulife.rules import Topology

LIFE = parse_rule("B3/S23")


@pytest.mark.parametrize("rule", ["B3/S23", "WireWorld", "2/13/21"])
@pytest.mark.parametrize("density", [0, 0.001, 0.3, 0.375, 1])
def test_a_seed_gives_the_same_soup_everywhere(fast_backend, rule, density):
    fast, reference = (
        Universe.soup(1030, 9, rule=rule, density=density, seed=2**64 - 1, backend=b)
        for b in (fast_backend, "numpy")
    )
    np.testing.assert_array_equal(fast.to_numpy(), reference.to_numpy())
    assert (fast.population, fast.digest) == (reference.population, reference.digest)


@pytest.mark.parametrize("density", [1e-5, 0.01, 0.3, 0.375, 0.999])
def test_a_soup_has_the_density_asked_for(density):
    cells = 4096**2
    deviation = (cells * density * (1 - density)) ** 0.5
    population = Universe.soup(4096, 4096, density=density, seed=3, backend="cpu").population
    assert abs(population - cells * density) < 4 * deviation


def test_neighbouring_cells_and_seeds_are_independent():
    cells, other = (Universe.soup(1024, 1024, density=0.3, seed=s, backend="cpu").to_numpy() for s in (0, 1))
    for partner in (other, *(np.roll(cells, shift, (0, 1)) for shift in [(0, 1), (1, 0), (0, 64), (1, -64)])):
        assert abs(np.corrcoef(cells.ravel(), partner.ravel())[0, 1]) < 4 / 1024


def test_a_table_s_soup_draws_its_live_states_evenly():
    cells = Universe.soup(600, 600, rule="WireWorld", density=0.75, seed=1, backend="cpu").to_numpy()
    np.testing.assert_allclose(np.bincount(cells.ravel()) / cells.size, 0.25, atol=0.005)


def test_seeds_and_digests_never_change():
    # Users keep both, so these values are part of what is released.
    universe = Universe.soup(1000, 1000, density=0.375, seed=1, backend="numpy")
    assert (universe.population, universe.digest) == (374950, "4a7310438145616c")


@pytest.mark.parametrize("width", [200, 2048])
def test_windows_at_any_offset(fast_backend, width):
    random = np.random.default_rng(1)
    grid = create_grid(fast_backend, parse_rule("2/13/21"), Topology("torus", width, 20))
    expected = np.zeros((20, width), np.uint8)
    for _ in range(20):
        (top, bottom), (left, right) = (
            sorted(random.choice(side + 1, 2, replace=False).tolist()) for side in (20, width)
        )
        expected[top:bottom, left:right] = window = random.integers(
            0, 21, (bottom - top, right - left), np.uint8
        )
        grid.write(top, left, window)
        np.testing.assert_array_equal(grid.read(range(top, bottom), range(left, right), host=True), window)
    np.testing.assert_array_equal(grid.read(grid.rows, grid.columns, host=True), expected)


def test_a_band_holds_its_part_of_the_soup(fast_backend):
    topology = Topology("torus", 100, 30)
    whole = create_grid("numpy", LIFE, topology)
    backend = find_backend(fast_backend)
    bands = [backend.grid_class(backend, LIFE, topology, rows) for rows in (range(13), range(13, 30))]
    for grid in (whole, *bands):
        grid.fill_soup(0.5, 1)
    assert sum(band.digest() for band in bands) % 2**64 == whole.digest()
    np.testing.assert_array_equal(bands[1].read(range(13, 30), whole.columns, host=True), whole.cells[13:])


@pytest.mark.parametrize("machine", [this_processor(), CompileOnlyDevice()], ids=["cpu", "cuda"])
@pytest.mark.parametrize(
    "size", [(4096, 4096), (4097, 4096), (4096, 10**6), (10**6, 4096), (400_000, 400_000)]
)
def test_two_states_take_two_bits_a_cell_and_under_15_percent_more(machine, size):
    layout = choose_stepper(machine, LIFE, Topology("torus", *size), range(size[1])).layout
    assert 2 * 32 * layout.size < 2 * 1.15 * size[0] * size[1]


def test_a_grid_too_large_is_refused(fast_backend):
    hundreds = 1 if fast_backend == "cpu" else 3  # of GB for skipping; a GPU also lists its windows
    with pytest.raises(
        GridTooLarge, match=rf"10000000x10000000 grid needs 25,{hundreds}\d\d\.\d GB.*largest that fits"
    ):
        create_grid(fast_backend, LIFE, Topology("torus", 10**7, 10**7))


def test_the_largest_grid_that_fits_is_named():
    with pytest.raises(GridTooLarge, match=re.escape("the largest that fits is 31x31") + "$"):
        require_room(Topology("torus", 500, 3), lambda grid: grid.width * grid.height, 1000, "here")


def assert_far_corner(backend, side, generations):
    """The corner where all four seams meet, against the reference on the soup around it."""
    grid = create_grid(backend, LIFE, Topology("torus", side, side))
    grid.fill_soup(0.5, 1)
    grid.step(generations)
    ends = range(side - 128, side), range(128)

    def around_corner(read):
        return np.block([[read(rows, columns) for columns in ends] for rows in ends])

    def soup(rows, columns):
        return unpack(np, soup_words(LIFE, rows, range(columns.start // 64, columns.stop // 64), 0.5, 1))

    reference = Universe.from_array(around_corner(soup), backend="numpy")
    reference.step(generations)
    inner = (slice(generations, -generations),) * 2
    found = around_corner(lambda rows, columns: grid.read(rows, columns, host=True))
    np.testing.assert_array_equal(found[inner], reference.to_numpy()[inner])
    return grid


@pytest.mark.parametrize(
    "backend", ["cpu", "cuda-emulated", pytest.param("cuda", marks=pytest.mark.gpu(real=True))]
)
def test_a_grid_past_2_to_the_32_cells(backend, need_emulator):
    if backend == "cuda-emulated":
        need_emulator()
    assert_far_corner(backend, 65600, 1 if backend == "cuda-emulated" else 17)


@pytest.mark.gpu(real=True)
def test_a_grid_past_2_to_the_32_words():
    try:
        grid = assert_far_corner("cuda", 400_000, 49)
    except GridTooLarge as error:
        pytest.skip(str(error))
    assert grid.population() > 2**32


def test_a_dropped_grid_frees_its_memory_at_once(fast_backend):
    grid = create_grid(fast_backend, LIFE, Topology("torus", 100, 100))
    grid.step(1)
    gc.collect()  # the first use of a compiled function leaves cycles of its own
    reference = weakref.ref(grid)
    del grid
    assert reference() is None
