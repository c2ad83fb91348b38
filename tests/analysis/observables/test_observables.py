"""Each observable against its definition on a byte array."""

from collections import Counter
from itertools import product

import numpy as np
import pytest

from gpulife import Universe, analysis
from gpulife.errors import GridTooLarge, InputError

GRIDS = [
    ("B3/S23", (330, 30)),
    ("B3/S23", (128, 12)),
    ("B3/S23", (6, 6)),
    ("B2/S/C5:P210,30", ()),
    ("B03/S23:K132*,18", ()),
    ("3D5..7/6", (72, 12, 6)),
    ("B3/S23:T0,0", (150, 90)),
    ("B3/S23:T0,30", (200, 30)),
]


@pytest.fixture(autouse=True)
def _small_tiles(monkeypatch):
    for name, value in {"_MOST_WORDS": 28, "_WIDEST": 4, "_SQUARE": 64}.items():
        monkeypatch.setattr(f"gpulife.analysis.observables.tiles.{name}", value)


@pytest.fixture(params=GRIDS, ids=str)
def universe(request):
    rule, size = request.param
    soup = Universe.soup(*size, rule=rule, density=0.3, seed=1, backend="numpy")
    soup.step()
    return soup


def wraps(universe, axis):
    return universe.topology.is_plain_torus and universe.topology.shape[axis] > 0


def ahead(universe, cells, axis, distance, spare):
    """Each cell's partner so far along an axis, where `spare` more cells after it are inside the grid."""
    moved = np.roll(cells, -distance, axis)
    return moved if wraps(universe, axis) else moved.take(range(cells.shape[axis] - spare), axis)


def correlation(universe, r_max):
    n = universe.to_numpy() != 0
    products = [
        [(ahead(universe, n, axis, 0, r) & ahead(universe, n, axis, r, r)).mean() for axis in range(n.ndim)]
        for r in range(r_max + 1)
    ]
    return np.mean(products, axis=1) - n.mean() ** 2


def entropy(universe, wide, tall):
    n = (universe.to_numpy() != 0).astype(int)
    codes = sum(
        ahead(universe, ahead(universe, n, -1, x, wide - 1), -2, y, tall - 1) << bit
        for bit, (x, y) in enumerate(product(range(wide), range(tall)))
    )
    shares = np.unique(codes, return_counts=True)[1] / codes.size
    return -shares @ np.log2(shares)


def block_means(values, block):
    padded = np.pad(values, [(0, -side % block) for side in values.shape])
    shape = [length for side in padded.shape for length in (side // block, block)]
    return padded.reshape(shape).mean(axis=tuple(range(1, len(shape), 2)))


def clusters(universe, diagonal):
    cells, topology = universe.to_numpy(), universe.topology
    y, x = np.nonzero(cells)
    near = {cell: [] for cell in zip(x.tolist(), y.tolist(), strict=True)}
    for dx, dy in product((-1, 0, 1), repeat=2):
        if diagonal or not dx * dy:
            if universe.bounded:
                us, vs = topology.source(x + dx, y + dy)
            else:
                us, vs = x + dx, (y + dy) % len(cells) if topology.height else y + dy
            for others, other in zip(near.values(), zip(us.tolist(), vs.tolist(), strict=True), strict=True):
                others.append(other)
    sizes = Counter()
    while near:
        queue, size = near.popitem()[1], 1
        for cell in queue:
            size += cell in near
            queue += near.pop(cell, [])
        sizes[size] += 1
    return sorted(sizes.items())


def check_at_an_instant(universe, reference):
    cells, states = reference.to_numpy(), reference.rule.states
    assert universe.state_counts().tolist() == np.bincount(cells.ravel(), minlength=states).tolist()
    r_max = min(70, max(cells.shape) if reference.topology.is_plain_torus else min(cells.shape) - 1)
    assert np.allclose(analysis.correlation(universe, r_max), correlation(reference, r_max), 0, 1e-12)
    for block in (1, 1), (2, 2), (3, 3), (1, 4), (4, 4):
        assert analysis.block_entropy(universe, block) == pytest.approx(entropy(reference, *block), abs=1e-9)
    for block in 1, 2, 3, 4, 6, 10, 15, 30, 64, 100:
        if not any(side % block for side in reference.topology.shape):
            assert np.array_equal(universe.coarse(block), block_means(cells != 0, block)), block
    for diagonal in (True, False) if cells.ndim == 2 else ():
        assert list(analysis.cluster_sizes(universe, diagonal).table().rows) == clusters(reference, diagonal)


def test_observables_follow_their_definitions(universe):
    check_at_an_instant(universe, universe)


def test_on_every_fast_backend(fast_backend):
    reference = Universe.soup(330, 30, rule="B2/S/C3", density=0.3, seed=1, backend="numpy")
    universe = reference.copy(fast_backend)
    check_at_an_instant(universe, reference)
    for block in 1, 3, 10:
        frames = reference.history(6)
        changes = (frames[1:] != frames[:-1]).mean(axis=0)
        assert np.allclose(analysis.activity_map(universe, 5, block), block_means(changes, block))


@pytest.mark.parametrize("block", [1, 2, 12])
@pytest.mark.parametrize(("rule", "size"), [("B2/S/C3", (300, 24)), ("3D4..7/5..6", (12, 12, 24))])
def test_maps_over_more_generations_than_a_byte_counts(rule, size, block):
    first, second, third = (
        Universe.soup(*size, rule=rule, density=0.2, seed=1, backend="numpy") for _ in "123"
    )
    frames = first.history(271)
    assert np.allclose(
        analysis.time_average(second, 270, block), block_means((frames[1:] != 0).mean(0), block)
    )
    changes = (frames[1:] != frames[:-1]).mean(0)
    assert np.allclose(analysis.activity_map(third, 270, block), block_means(changes, block))
    assert (second.generation, second.digest) == (third.generation, third.digest) == (270, first.digest)


@pytest.mark.parametrize("grid", ["T", "P"])
def test_the_entropy_of_a_grid_large_enough_to_count_by_windows(grid):
    universe = Universe.soup(rule=f"B3/S23:{grid}710,215", density=0.1, seed=1, backend="numpy")
    universe[20:90, 64:300] = 0
    for block in (3, 3), (2, 3):
        assert analysis.block_entropy(universe, block) == pytest.approx(entropy(universe, *block), abs=1e-9)


def test_a_map_of_large_blocks_needs_no_count_for_each_cell(monkeypatch):
    universe = Universe.soup(200, 40, rule="B2/S/C3", seed=1, backend="cpu")
    frames = universe.copy().history(8)
    monkeypatch.setattr(type(universe.space.backend), "free_memory", lambda _: 0)
    assert np.allclose(analysis.time_average(universe, 7, 10), block_means((frames[1:] != 0).mean(0), 10))


def test_a_history_starts_now_and_ends_where_the_universe_does():
    universe = Universe.soup(70, 9, seed=1, backend="cpu")
    twin = universe.copy("numpy")
    for frame in universe.history(4, every=3):
        assert np.array_equal(frame, twin.to_numpy())
        twin.step(3)
    assert universe.generation == 9


def test_every_one_of_256_states_is_counted():
    cells = np.random.default_rng(1).integers(256, size=(40, 130))
    counts = Universe.from_array(cells, "B2/S/C256", "numpy").state_counts()
    assert np.array_equal(counts, np.bincount(cells.ravel(), minlength=256))


def test_the_empty_plane():
    universe = Universe.empty(backend="numpy")
    assert universe.state_counts().tolist() == [0, 0] and universe.coarse(4).shape == (0, 0)
    assert analysis.block_entropy(universe) == analysis.cluster_sizes(universe).total == 0


@pytest.mark.parametrize(
    ("measure", "message"),
    [
        (lambda u: u.coarse(0), "1 or more"),
        (lambda u: u.coarse(2.5), "whole number"),
        (lambda u: u.coarse(7), "does not divide 64x32: 8 does"),
        (lambda u: u.history(0), "1 or more"),
        (lambda u: analysis.correlation(u, 65), "at most 64"),
        (lambda u: analysis.correlation(u.to_numpy(), 1), "takes a Universe"),
        (lambda u: analysis.block_entropy(u, 5), "at most 16 cells"),
        (lambda u: analysis.time_average(u, 0), "1 or more"),
        (lambda u: analysis.time_series(u, 9, observe="heat"), "cannot observe"),
        (lambda u: analysis.time_series(u, 9, every="often"), "log:N"),
        (lambda u: analysis.activity_map(Universe.empty(), 1), "bounded grid"),
    ],
)
def test_bad_arguments_get_one_line_and_step_nothing(measure, message):
    universe = Universe.soup(64, 32, seed=1, backend="numpy")
    with pytest.raises(InputError, match=message):
        measure(universe)
    assert universe.generation == 0


@pytest.mark.parametrize(
    "measure", [lambda u: u.history(10**12), lambda u: analysis.time_series(u, 10**15, 1)]
)
def test_a_result_that_would_not_fit_is_refused_before_the_work(measure):
    universe = Universe.soup(64, 32, seed=1, backend="numpy")
    with pytest.raises(GridTooLarge, match="fewer"):
        measure(universe)
    assert universe.generation == 0


def test_a_time_series_samples_logarithmically():
    universe = Universe.soup(70, 40, rule="B2/S/C3", seed=1, backend="numpy")
    twin = universe.copy()
    series = analysis.time_series(universe, 120, "log:2", ["states", "entropy", "correlation:2", "clusters"])
    assert series["generation"].tolist() == [0, 1, 3, 10, 32, 100, 120]
    for row in series.table().records():
        twin.step(row["generation"] - twin.generation)
        assert [row[f"state_{state}"] for state in range(3)] == np.bincount(
            twin.to_numpy().ravel(), minlength=3
        ).tolist()
        assert (row["entropy"], row["correlation_2"]) == pytest.approx(
            (entropy(twin, 2, 2), correlation(twin, 2)[2])
        )
        assert row["clusters"] == sum(count for _, count in clusters(twin, True))
