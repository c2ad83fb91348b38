"""A real window under Xvfb, given real keys and clicks. The tests draw its frames themselves."""

import contextlib
import math
import os
import subprocess
import time

import numpy as np
import pytest
from PIL import Image

from gpulife import GpulifeError, Universe, load
from gpulife.cli import execute
from gpulife.viewer.document import Document
from gpulife.viewer.session import Session
from gpulife.viewer.simulation import Simulation
from gpulife.viewer.watcher import Opening

WIDTH, HEIGHT = 900, 720
GLIDER = [[0, 1, 0], [0, 0, 1], [1, 1, 1]]


class User:
    on_drop = None

    def __init__(self, window):
        self.window, self.session = window, window.session
        self.universe = self.session.document.universe
        self.send("mousemove", WIDTH - 1, 0)

    @property
    def camera(self):
        return self.session.navigator.camera

    def settle(self):
        """Draw until the interface, which takes one event a frame, has had them all and nothing moves."""
        quiet = 0
        while quiet < 3:
            self.session.navigator.arrive()
            self.window.frame(lockstep=True)
            quiet = 0 if self.session.navigator.moving else quiet + 1

    def send(self, *words):
        subprocess.run(["xdotool", *map(str, words)], check=True)
        self.settle()

    def press(self, *keys):
        for key in keys:
            self.send("key", key)

    def type(self, text):
        self.send("type", text)
        for _ in text:
            self.window.frame()

    def position(self, x, y):
        across, down = self.camera.position_of(x + 0.5, y + 0.5)
        return int(self.window.left + across), int(down)

    def click(self, x, y):
        self.send("mousemove", *self.position(x, y), "click", 1)

    def drag(self, start, end, button=1):
        self.send("mousemove", *start, "mousedown", button, "mousemove", *end, "mouseup", button)

    def use(self, control):
        self.send("mousemove", *map(int, self.window.panel.places[control]), "click", 1)

    def drop(self, path):
        import glfw

        # No tool plays the other side of X's drag and drop, so this calls what GLFW would.
        handle = glfw.get_current_context()
        self.on_drop = self.on_drop or glfw.set_drop_callback(handle, None)
        self.on_drop(handle, 1, [os.fsencode(path)])
        self.settle()

    def seen(self, width, height, x=0, y=0):
        """Which cells are lit, by the pixel at the centre of each."""
        pixels = self.window.frame(lockstep=True, capture=True)
        places = [[self.position(x + i, y + j)[::-1] for i in range(width)] for j in range(height)]
        return np.array([[pixels[place] >> 8 & 255 > 128 for place in row] for row in places], np.uint8)


@pytest.fixture
def open_window(display, tmp_path, monkeypatch):
    from gpulife.viewer.window import Window

    monkeypatch.chdir(tmp_path)
    with contextlib.ExitStack() as stack:

        def open_on(universe, soup_density=None):
            session = Session(stack.enter_context(Simulation(Document(universe, soup_density), 1)), Opening())
            return User(stack.enter_context(Window(session, (WIDTH, HEIGHT))))

        yield open_on


@pytest.fixture
def clipboard(need, display):
    xclip = [need("xclip", "xclip"), "-selection", "clipboard", "-quiet"]
    with contextlib.ExitStack() as stack:

        def fill(text):
            owner = subprocess.Popen(
                xclip, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            )
            stack.enter_context(owner)
            stack.callback(owner.terminate)
            owner.stdin.write(text.encode())
            owner.stdin.close()
            while subprocess.run([*xclip, "-o"], capture_output=True).stdout != text.encode():
                time.sleep(0.01)

        yield fill


def soup(side=40, backend="cpu", **options):
    return Universe.soup(side, side, density=0.375, seed=1, backend=backend, **options)


def stepped(universe, generations):
    universe.step(generations)
    return universe.to_numpy()


def test_the_command_runs_and_its_screenshot_shows_the_grid(display, tmp_path):
    options = (
        f"--size 200x150 --density 0.375 --seed 1 --frames 9 --speed 3 --screenshot {tmp_path / 'a.png'}"
    )
    assert execute(f"view {options} --window 400x300 --no-panel --palette mono".split()) == 0
    cells = stepped(Universe.soup(200, 150, density=0.375, seed=1, backend="numpy"), 27)
    np.testing.assert_array_equal(
        Image.open(tmp_path / "a.png").convert("L"), 255 * cells.repeat(2, 0).repeat(2, 1)
    )


def test_the_window_opens_on_a_region(display, tmp_path):
    options = f"--size 300 --density 0.375 --seed 1 --paused --frames 1 --screenshot {tmp_path / 'a.png'}"
    assert (
        execute(f"view {options} --region 200,7,100,50 --window 300x150 --no-panel --palette mono".split())
        == 0
    )
    pixels = np.asarray(Image.open(tmp_path / "a.png").convert("L"))
    np.testing.assert_array_equal(pixels[::3, ::3], 255 * soup(300)[7:57, 200:300])


def test_keys_step_change_speed_and_reset(open_window):
    user = open_window(soup(), 0.375)
    np.testing.assert_array_equal(user.seen(40, 40), soup().to_numpy())
    user.press("space", "plus", "equal", "plus", "minus", "Tab")
    np.testing.assert_array_equal(user.seen(40, 40), stepped(soup(backend="numpy"), 1 + 4))
    user.press("Return", "u", "Return")
    assert user.universe.generation > 5
    assert not user.session.pace.running
    assert user.session.readout.headcount[:2] == (user.universe.generation, user.universe.population)
    np.testing.assert_array_equal(user.seen(40, 40), user.universe.to_numpy())
    user.press("ctrl+r")
    assert user.universe.generation == 0
    np.testing.assert_array_equal(user.seen(40, 40), soup().to_numpy())


def test_the_wheel_zooms_about_the_pointer_and_dragging_wraps(open_window):
    user = open_window(soup())
    before, across = user.camera, 500 - user.window.left
    user.send("mousemove", 500, 200, "click", 4, "click", 4)
    assert user.camera.zoom == pytest.approx(2 * before.zoom)
    assert user.camera.point_at(across, 200) == pytest.approx(before.point_at(across, 200), abs=0.1)
    user.press("f")
    assert user.camera == before
    user.drag(user.position(5, 5), user.position(30, 18), button=3)
    np.testing.assert_array_equal(user.seen(40, 40, -25, -13), np.roll(soup().to_numpy(), (13, 25), (0, 1)))
    user.press("8", "bracketright")
    assert user.camera.zoom == 16


@pytest.mark.parametrize("rule", ["B3/S23", "B2/S34H", "B01/S2"])
def test_drawing_erasing_and_undoing(open_window, rule):
    universe = Universe.empty(20, 20, rule=rule)
    universe.step(1)
    user, expected = open_window(universe), np.zeros((20, 20), np.uint8)
    user.drag(user.position(2, 3), user.position(12, 3))
    user.drag(user.position(5, 3), user.position(7, 3))
    user.click(19, 19)
    user.click(0, 0)
    user.press("z")
    expected[3, [2, 3, 4, 8, 9, 10, 11, 12]] = expected[19, 19] = 1
    np.testing.assert_array_equal(user.seen(20, 20), expected)
    np.testing.assert_array_equal(universe.to_numpy(), expected ^ universe.rule.background(1))


def test_drawn_work_is_lost_only_after_a_question(open_window, tmp_path):
    user = open_window(Universe.empty(20, 20))
    (tmp_path / "glider.rle").write_text("bo$2bo$3o!")
    user.click(4, 4)
    for threat in ("ctrl+q", "n", "ctrl+n", None):
        user.press(threat) if threat else user.drop(tmp_path / "glider.rle")
        assert "drawn" in user.session.dialog.text
        user.press("Escape")
        assert (user.session.dialog, user.session.closed, user.universe.population) == (None, False, 1)
    user.press("space", "ctrl+r")
    assert (user.universe.generation, user.universe.population) == (0, 1)
    user.press("n", "Return")
    assert user.universe.population > 100
    assert not user.session.pace.running


def test_saving_asks_before_replacing_and_settles_the_question(open_window, tmp_path):
    user = open_window(soup())
    (tmp_path / "a.rle").write_text("old")
    user.click(4, 4)
    user.press("ctrl+s")
    user.type("a.rle")
    user.press("Return")
    assert (tmp_path / "a.rle").read_text() == "old"
    user.press("Return", "F12", "ctrl+q")
    np.testing.assert_array_equal(load(tmp_path / "a.rle").to_numpy(), user.universe.to_numpy())
    assert Image.open(tmp_path / "gpulife-1.png").size == (WIDTH, HEIGHT)
    assert user.session.closed


def test_a_dropped_file_opens_and_a_bad_one_changes_nothing(open_window, tmp_path):
    user = open_window(soup())
    (tmp_path / "bad.rle").write_text("x = 3, y = 3, rule = B9%s/S\nbo$2bo$3o!")
    for name in ("bad.rle", "missing.rle", "."):
        user.session.message = None
        user.drop(tmp_path / name)
        assert user.session.message.is_error
    np.testing.assert_array_equal(user.seen(40, 40), soup().to_numpy())
    (tmp_path / "glider.rle").write_text("bo$2bo$3o!")
    user.drop(tmp_path / "glider.rle")
    assert user.seen(3, 3, *user.universe.origin).tolist() == GLIDER


def test_the_view_follows_a_glider_across_the_unbounded_plane(open_window):
    user = open_window(load("glider"))
    start = user.universe.to_numpy()
    user.session.step(4000)
    user.settle()
    np.testing.assert_array_equal(user.seen(3, 3, *user.universe.origin), start)
    x, y = user.universe.origin
    user.click(x - 2, y - 2)
    assert user.universe.origin == (x - 2, y - 2)


def test_pasting_turns_a_pattern_and_puts_it_under_the_pointer(open_window, clipboard):
    user = open_window(Universe.empty(20, 20))
    clipboard("not a pattern")
    user.press("v")
    assert user.session.message.is_error
    clipboard("x = 3, y = 3\r\nbo$2bo$3o!")
    user.press("ctrl+v", "x")
    user.click(6, 19)
    expected = np.zeros((20, 20), np.uint8)
    expected[17:, 6:9] = np.fliplr(GLIDER)
    np.testing.assert_array_equal(user.seen(20, 20), expected)
    user.press("ctrl+c")
    assert user.window.clipboard == user.universe.to_rle()


def test_the_panel_changes_the_rule_but_not_to_a_bad_one(open_window, clipboard):
    user = open_window(soup())
    user.use("rule")
    user.type("B9/Snf")
    user.press("Return")
    assert user.session.message.is_error
    assert (user.universe.rule, user.universe.digest) == ("B3/S23", soup().digest)
    clipboard("B36/S23")
    user.use("rule")
    user.press("ctrl+v", "Return", "space")
    user.send("mousemove", 1, 1)  # away from the tooltip
    np.testing.assert_array_equal(user.seen(40, 40), stepped(soup(backend="numpy", rule="B36/S23"), 1))
    user.use("activity")
    user.use("speed")
    assert user.session.style.activity
    assert user.session.pace.speed > 1


def test_a_selection_is_turned_cut_pasted_filled_and_saved(open_window, tmp_path):
    user = open_window(soup(20))
    states = [user.universe.to_numpy()]

    def expect(cells):
        np.testing.assert_array_equal(user.seen(20, 20), cells)
        states.append(cells.copy())

    cells = states[0].copy()
    user.press("F4")
    user.drag(user.position(9, 8), user.position(4, 3))
    user.press("x", "greater")
    states.append(cells.copy())
    states[-1][3:9, 4:10] = cells[3:9, 9:3:-1]
    cells[3:9, 4:10] = part = np.rot90(states[-1][3:9, 4:10], -1)
    expect(cells)
    user.press("ctrl+shift+s")
    user.type("part.npy")
    user.press("Return", "ctrl+x")
    np.testing.assert_array_equal(np.load(tmp_path / "part.npy"), part)
    cells[3:9, 4:10] = 0
    expect(cells)
    user.press("v")
    user.click(12, 12)
    rows, columns = part.nonzero()
    cells[12 + rows - rows.min(), 12 + columns - columns.min()] = 1
    expect(cells)
    user.session.density = 1
    user.press("ctrl+5")
    cells[3:9, 4:10] = 1
    expect(cells)
    user.press("space")
    expect(stepped(Universe.from_array(cells), 1))
    for key, expected in [
        *(("z", each) for each in states[-2::-1]),
        *(("shift+z", each) for each in states[1:]),
    ]:
        user.press(key)
        np.testing.assert_array_equal(user.universe.to_numpy(), expected)


def test_a_slider_sets_a_probability(open_window):
    user = open_window(soup(), 0.375)
    user.use("update")
    user.press("space")
    assert abs(user.universe.rule.probabilities["update"] - 0.5) < 0.02
    expected = stepped(soup(backend="numpy", rule=user.universe.rule), 1)
    np.testing.assert_array_equal(user.seen(40, 40), expected)


def test_going_to_a_generation_and_stepping_back(open_window):
    user = open_window(soup())
    user.press("g")
    user.type("70")
    user.press("Return", "shift+space")
    np.testing.assert_array_equal(user.seen(40, 40), stepped(soup(backend="numpy"), 69))


def test_a_classic_is_opened_counted_and_named(open_window):
    user = open_window(soup())
    user.press("ctrl+o")
    user.send("mousemove", *map(int, user.window.overlays.places["lwss"]), "click", 1)
    np.testing.assert_array_equal(user.universe.to_numpy(), load("lwss").to_numpy())
    user.session.submit(lambda: user.universe.place("beehive", 300, 200))
    user.use("census")
    user.settle()  # The list takes its size a frame after it gets its rows.
    user.send("mousemove", *map(int, user.window.overlays.places["beehive"]), "click", 1)
    assert user.universe.population == 9 + 6  # The click did not go through the list.
    np.testing.assert_array_equal(user.seen(4, 3, 300, 200), load("beehive").to_numpy())
    user.send("mousemove", *user.position(300, 201))
    deadline = time.monotonic() + 60
    while "beehive: still life" not in user.window.pointer.status():
        assert time.monotonic() < deadline
        user.window.frame()


def test_a_3d_grid_is_seen_and_drawn_on_slice_by_slice(open_window):
    universe = Universe.soup(16, 16, 6, rule="3D5..7/6", seed=1)
    user, cells = open_window(universe), universe.to_numpy()
    user.press("j", "Prior")
    user.click(2, 9)
    cells[4, 9, 2] ^= 1
    np.testing.assert_array_equal(user.seen(16, 16), cells[4])
    np.testing.assert_array_equal(universe.to_numpy(), cells)


def test_every_bound_key_works_on_every_frame(open_window):
    from gpulife.viewer.bindings import BY_KEY

    user = open_window(soup(rule="/2/3"))
    plain = user.window.frame(capture=True)
    user.press("h")
    assert (user.window.frame(capture=True) != plain).mean() > 0.3
    for key, binding in BY_KEY.items():
        binding.action(user.window, key)
        user.window.frame(lockstep=True)
        user.session.answer(False)
    assert user.session.closed


def test_view_returns_the_file_that_was_opened_and_leaves_the_callers_universe(display, monkeypatch):
    from gpulife.viewer import view
    from gpulife.viewer.window import Window

    def open_then_run(window, *arguments, run=Window.run):
        window.session.open_text("bo$2bo$3o!")
        run(window, *arguments)

    universe = soup()
    assert view(universe, frames=1, paused=True, window=(300, 200)) is universe
    monkeypatch.setattr(Window, "run", open_then_run)
    shown = view(universe, frames=2, paused=True, window=(300, 200))
    assert shown.to_numpy().tolist() == GLIDER
    np.testing.assert_array_equal(universe.to_numpy(), soup().to_numpy())


def test_view_leaves_the_universe_where_the_window_did(display):
    universe = soup()
    universe.view(frames=4, speed=math.inf, window=(300, 200))
    assert universe.generation >= 1
    np.testing.assert_array_equal(universe.to_numpy(), stepped(soup(), universe.generation))


@pytest.mark.parametrize(
    "options", [{"speed": 0}, {"frames": 0}, {"zoom": -1}, {"screenshot": "a.jpg"}, {"window": "0x5"}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(GpulifeError, match=r"must|PNG"):
        soup().view(**options)


def test_with_no_display_view_points_to_the_browser(monkeypatch, capsys):
    monkeypatch.setattr(os, "environ", {k: v for k, v in os.environ.items() if "DISPLAY" not in k})
    assert execute(["view"]) == 1
    assert "there is no display. `gpulife view --serve 0`" in capsys.readouterr().err
