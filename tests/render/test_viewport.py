from dataclasses import replace

import numpy as np
import pytest

from gpulife import Universe, load
from gpulife.render.camera import Camera
from gpulife.render.palettes import colours_for
from gpulife.render.scene import Scene
from gpulife.render.viewport import Style, Viewport

BLACK, WHITE, BACKDROP = 0xFF000000, 0xFFFFFFFF, 0xFF282828
MONO = Style("mono")


def picture(universe, camera, style=MONO, wrap=True, viewport=None, words=None):
    viewport = viewport or Viewport()
    viewport.look(Scene.of(universe, wrap), camera, style, words)
    return viewport.pixels()


def whole(universe, zoom=1):
    width, height = universe.width, universe.height
    return Camera(int(width * zoom), int(height * zoom), width / 2, height / 2, zoom)


def soup(width, height, rule="B3/S23", backend="numpy"):
    return Universe.soup(width, height, rule=rule, density=0.4, seed=3, backend=backend)


@pytest.mark.parametrize("zoom", [1, 2, 7])
def test_cells_are_crisp_at_whole_zooms(zoom):
    universe = soup(37, 22)
    cells = universe.to_numpy().repeat(zoom, 0).repeat(zoom, 1)
    np.testing.assert_array_equal(picture(universe, whole(universe, zoom)), np.where(cells, WHITE, BLACK))


def test_a_torus_wraps_and_its_repeats_are_dimmed():
    universe = soup(38, 22)
    pixels = picture(universe, Camera(3 * 38, 22, x=-1000 * 38 + 5, y=20))
    cells = np.roll(universe.to_numpy(), (11 - 20, 19 - 5), (0, 1))
    np.testing.assert_array_equal(pixels[:, 38:76], np.where(cells, WHITE, BLACK))
    for repeat in (pixels[:, :38], pixels[:, 76:]):
        np.testing.assert_array_equal(repeat & 255 > 0x40, cells)
        assert repeat.max() < WHITE


def test_far_out_a_torus_with_a_short_last_block_repeats_in_the_right_place():
    cells = np.zeros((16, 1001), np.uint8)
    cells[:, 496:504] = 1
    pixels = picture(Universe.from_array(cells, backend="numpy"), Camera(1300, 1, 5200, 4, 1 / 8))[0] & 255
    for repeat in range(10):
        middle = round((500 + 1001 * repeat) / 8)
        assert (
            abs(pixels[middle - 20 : middle + 20].argmax() + 0.5 - 20 + middle - (500 + 1001 * repeat) / 8)
            <= 0.5
        )


def test_beyond_a_wall_is_the_backdrop():
    universe = soup(10, 6, "B3/S23:P10,6")
    expected = np.pad(np.where(universe.to_numpy(), WHITE, BLACK), 4, constant_values=BACKDROP)
    np.testing.assert_array_equal(picture(universe, Camera(18, 14, 5, 3)), expected)


def test_the_unbounded_plane_is_drawn_in_its_own_coordinates():
    universe = Universe.empty(backend="numpy")
    universe.place("glider", -7000, 300)
    expected = np.full((400, 400), BLACK)
    expected[200:203, 200:203] = np.where(universe.to_numpy(), WHITE, BLACK)
    np.testing.assert_array_equal(picture(universe, Camera(400, 400, -7000, 300)), expected)
    assert (picture(universe, Camera(9, 9, 10**6, 0)) == BLACK).all()


def test_each_pixel_of_a_hexagonal_grid_shows_the_nearest_cell():
    universe = soup(9, 8, "B2/S34H")
    camera, cells = Camera(120, 100, 8.3, 0.7, 20, hexagonal=True), universe.to_numpy()
    pixels, checked = picture(universe, camera), 0
    for down, across in np.ndindex(50, 60):
        near = {
            camera.cell_at(2 * across + 0.5 + dx, 2 * down + 0.5 + dy)
            for dx in (-1.1, 1.1)
            for dy in (-1.1, 1.1)
        }
        if len(near) == 1 and pixels[2 * down, 2 * across] in (BLACK, WHITE):
            ((x, y),) = near
            assert (pixels[2 * down, 2 * across] == WHITE) == cells[y % 8, x % 9]
            checked += 1
    assert checked > 2000


def test_hexagons_touch_all_but_their_ne_and_sw_neighbours():
    camera = Camera(100, 100, zoom=10, hexagonal=True)
    centre = camera.position_of(0.5, 0.5)
    angles = np.arange(6) * np.pi / 3
    touching = {camera.cell_at(centre[0] + 6 * np.cos(a), centre[1] + 6 * np.sin(a)) for a in angles}
    assert touching == {(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1)}


def test_grid_lines_take_the_first_pixel_of_each_cell():
    universe = soup(5, 4)
    expected = np.where(universe.to_numpy().repeat(10, 0).repeat(10, 1), WHITE, BLACK)
    expected[::10] = expected[:, ::10] = BACKDROP
    np.testing.assert_array_equal(
        picture(universe, whole(universe, 10), replace(MONO, grid_lines=True)), expected
    )


@pytest.mark.parametrize("rule", ["B3/S23", "B2/S34H", "345/2/4:P150,90", "B3/S23;B36/S23@70,3,50,20"])
def test_backends_draw_the_same_pixels(fast_backend, rule):
    fast, reference = soup(150, 90, rule, fast_backend), soup(150, 90, rule)
    for zoom in (0.11, 0.5, 1, 1.7, 13.3):
        camera = Camera(97, 61, 148.2, 2.6, zoom, reference.rule.hexagonal)
        style = Style(grid_lines=True)
        np.testing.assert_array_equal(picture(fast, camera, style), picture(reference, camera, style))


def test_states_take_their_rule_files_colours():
    universe = soup(20, 20, "WireWorld")
    red, green, blue = np.array(universe.rule.colours)[universe.to_numpy()].transpose(2, 0, 1)
    expected = BLACK | red << 16 | green << 8 | blue
    np.testing.assert_array_equal(picture(universe, whole(universe), Style()), expected)


@pytest.mark.parametrize("rule", ["B3/S23", "/2/3", "2/13/21"])
@pytest.mark.parametrize("palette", ["aurora", "ember", "mono", "paper"])
def test_every_state_has_its_own_colour(rule, palette):
    rule = soup(1, 1, rule).rule
    pixels = colours_for(rule, palette, False).pixels
    assert len({pixels[0], *pixels[0xFF01 : 0xFF00 + rule.states]}) == rule.states


def test_far_out_empty_space_ash_and_fronts_differ_clearly():
    rng = np.random.default_rng(0)
    cells = np.hstack([rng.random((64, 64)) < density for density in (0, 0.03, 0.2)])
    universe = Universe.from_array(cells, backend="numpy")
    empty, ash, front = (
        picture(universe, whole(universe, 1 / 64), Style()).view(np.uint8).reshape(3, 4).sum(1).tolist()
    )
    assert ash - empty > 100
    assert front - ash > 150


def test_a_mixed_worlds_regions_are_tinted():
    universe = Universe.empty(30, 20, rule="B3/S23;B36/S23@4,3,10,8", backend="numpy")
    np.testing.assert_array_equal(
        picture(universe, whole(universe)) != BLACK, universe.rule.regions(range(20), range(30))
    )


def test_b0_rules_strobe_only_when_asked_to():
    universe = Universe.empty(16, 16, rule="B01/S2", backend="numpy")
    universe.step(1)
    assert (picture(universe, whole(universe)) == BLACK).all()
    assert (picture(universe, whole(universe), replace(MONO, true_states=True)) == WHITE).all()


def test_a_3d_grid_shows_a_slice_or_the_depth_of_live_cells():
    universe = Universe.soup(12, 10, 6, rule="3D5..7/6", density=0.2, seed=1, backend="numpy")
    cells = universe.to_numpy()
    np.testing.assert_array_equal(
        picture(universe, whole(universe), replace(MONO, slice=4)), np.where(cells[4], WHITE, BLACK)
    )
    shades = picture(universe, whole(universe))
    np.testing.assert_array_equal(
        np.unique(shades, return_inverse=True)[1], np.unique(cells.sum(0), return_inverse=True)[1]
    )


def test_activity_lights_a_glider_but_not_ash_even_after_a_pan():
    universe = Universe.empty(64, 32, backend="numpy")
    for name, x in (("block", 4), ("blinker", 14), ("glider", 40)):
        universe.place(name, x, 10)
    viewport, style, camera = Viewport(), replace(MONO, activity=True), Camera(60, 30, 32, 16)
    for _ in range(5):
        universe.step()
        picture(universe, camera, style, viewport=viewport)
    shades = picture(universe, camera.panned(-2, -1), style, viewport=viewport) & 255
    cells = universe[:30, :60] != 0
    assert set(shades[:, :30][cells[:, :30]].tolist()) == {0x58}
    assert shades[:, :30][~cells[:, :30]].max() == 0
    assert shades[:, 30:][cells[:, 30:]].min() > 0xC0


def test_a_limit_on_words_skips_rows():
    cells = np.zeros((256, 256), np.uint8)
    cells[::16] = 1
    universe, viewport = Universe.from_array(cells, backend="cpu"), Viewport()
    assert viewport.look(Scene.of(universe), whole(universe, 1 / 32), MONO, words=2048)
    assert not viewport.look(Scene.of(universe), whole(universe, 1 / 32), MONO, words=128)
    assert (viewport.pixels() == WHITE).all()


def test_a_tube_has_walls_or_wraps_on_one_axis_only():
    universe = load("glider", "B3/S23:P0,8", backend="numpy")
    pixels = picture(universe, Camera(600, 12, 0, 4))
    assert (pixels[[0, 1, 10, 11]] == BACKDROP).all()
    assert ((pixels[2:10] == WHITE).sum(), (pixels[2:10] == BLACK).sum()) == (5, 8 * 600 - 5)
