"""One window: who it is, its title, its size and its states."""

import json

import pytest
from Xlib import X

from tests.e2e.conftest import BLUE
from tests.support.desktop import SCREEN
from tests.support.parts import with_agent
from tests.support.waiting import becomes, past_the_gesture, until

RED, GREEN = (255, 0, 0), (0, 255, 0)
FRAMELESS = {"titleBarStyle": "hidden", "titleBarOverlay": {"height": 30}}


def fills_its_window(app, desktop):
    becomes(lambda: tuple(app.page("[innerWidth, innerHeight]")) == desktop.size(app.window), True)
    becomes(lambda: [desktop.pixel(app.window, *at) for at in ((9, 9), (19, 19), (20, 20))], [RED, RED, BLUE])
    becomes(lambda: [desktop.pixel(app.window, *at) for at in ((-9, -9), (-20, -20), (-21, -21))], [GREEN, GREEN, BLUE])


@pytest.mark.parametrize("window", [None, {"frame": False}, FRAMELESS], ids=["framed", "frameless", "overlay"])
def test_the_page_is_painted_edge_to_edge_at_the_size_the_app_chose(start, desktop, window):
    app = start(window=window)
    assert desktop.size(app.window) == (640, 480)
    fills_its_window(app, desktop)


def test_it_has_its_identity_before_it_is_mapped(user, bare_desktop, probe):
    """The test is the window manager, so it sees the window at the moment when it asks to be mapped."""
    desktop = bare_desktop.start(window_manager=False)
    desktop.root.change_attributes(event_mask=X.SubstructureRedirectMask | X.SubstructureNotifyMask)
    desktop.x.sync()
    user.sit_at(desktop)
    user.profile("probe", f'[app]\npath = "{probe}"')
    app = user.start("hermes-bwrap", "run", "probe")
    while (seen := desktop.x.next_event()).type != X.MapRequest:
        pass
    desktop.x.grab_server()  # so that nothing is set while the test looks
    names = ("WM_CLASS", "_NET_WM_PID", "_NET_WM_ICON", "_NET_WM_NAME")
    set_so_far = {name: desktop.property(seen.window.id, name) for name in names}
    assert set_so_far["WM_CLASS"] == b"hermes-bwrap-probe\0hermes-bwrap-probe\0"
    assert set_so_far["_NET_WM_PID"] == [app.process.pid]
    width, height, *pixels = set_so_far["_NET_WM_ICON"]
    assert len(pixels) == width * height > 0
    assert set_so_far["_NET_WM_NAME"].startswith(b"[sandboxed] ")


def test_the_icon_is_the_apps_own(start, desktop):
    app = start()
    orange = "Buffer.alloc(64 * 64 * 4).fill(Buffer.from([0, 128, 255, 255]))"
    app.ask(f"win.setIcon(nativeImage.createFromBitmap({orange}, {{width: 64, height: 64}}))")
    becomes(lambda: set(desktop.property(app.window, "_NET_WM_ICON")[2:]), {0xFFFF8000})


def test_the_pointer_takes_the_shape_that_the_app_asks_for(either, desktop):
    app = either()
    desktop.x.xfixes_query_version()

    def cursor():
        return tuple(desktop.x.xfixes_get_cursor_image(desktop.root).cursor_image)

    paint = "c.width = c.height = 16, x = c.getContext('2d'), x.fillStyle = '#ff8000', x.fillRect(0, 0, 16, 16)"
    app.page(f"c = document.createElement('canvas'), {paint}, button.style.cursor = `url(${{c.toDataURL()}}), auto`")
    for step in range(3):
        desktop.point(app.window, 60 + step, 180)
    becomes(lambda: set(cursor()), {0xFFFF8000})
    desktop.point(app.window, 400, 300)
    until(lambda: len(set(cursor())) > 2, "an arrow")


def test_the_title_follows_the_apps_and_keeps_its_mark(start, desktop):
    app = start()
    for title, expected in [
        ("Notes: ação", "[sandboxed] Notes: ação"),
        ("a\nb\x1b[31m\u202ec", "[sandboxed] a b[31mc"),
        ("x" * 900, "[sandboxed] " + "x" * 199 + "…"),
        (" ", "[sandboxed] probe"),
    ]:
        app.ask(f"win.setTitle({json.dumps(title)})")
        becomes(lambda: desktop.title(app.window), expected)


@pytest.mark.parametrize("window", [None, FRAMELESS], ids=["framed", "overlay"])
def test_it_survives_any_resize_by_the_user(start, desktop, window):
    app = start(window=window)
    for size in [(900, 700), (300, 260), (1500, 1100), (401, 333)]:
        desktop.do("windowsize", app.window, *size)
        becomes(lambda: desktop.size(app.window), size)
        fills_its_window(app, desktop)
    storm = [word for n in range(60) for word in ("windowsize", app.window, 1 + n * 97 % 1400, 1 + n * 61 % 900)]
    desktop.do(*storm, "windowsize", app.window, 500, 400)
    becomes(lambda: desktop.size(app.window), (500, 400))
    fills_its_window(app, desktop)


def test_the_window_follows_the_apps_own_resize(either, desktop):
    app = either()
    for size in [(1000, 800), (320, 240), (700, 300)]:
        app.ask("win.setSize({}, {})".format(*size))
        becomes(lambda: desktop.size(app.window), size)
        fills_its_window(app, desktop)


def test_the_app_cannot_make_its_window_larger_than_the_screen(start, desktop):
    app = start()
    app.ask("win.setSize(5000, 3000)")
    until(lambda: desktop.size(app.window) != (640, 480), "a resize")
    assert all(side <= most for side, most in zip(desktop.size(app.window), SCREEN, strict=True))
    assert app.ask("1 + 1") == 2


def test_the_window_manager_is_told_the_minimum_size(either, desktop):
    app = either(window={"minWidth": 400, "minHeight": 300})
    desktop.do("windowsize", app.window, 200, 200)
    becomes(lambda: desktop.size(app.window), (400, 300))


def test_shrinking_below_the_minimum_does_not_kill_it_where_hints_are_ignored(user, bare_desktop, probe):
    desktop = bare_desktop.start(window_manager=False)
    user.sit_at(desktop)
    user.profile("probe", f'[app]\npath = "{probe}"')
    app = user.start("hermes-bwrap", "run", "probe", "--", '--window={"minWidth": 400, "minHeight": 420}')
    app.window = int(desktop.run("xdotool", "search", "--sync", "--onlyvisible", "--class", "hermes-bwrap-probe"))
    fills_its_window(app, desktop)
    desktop.do("windowsize", app.window, 100, 90)
    becomes(lambda: app.page("[innerWidth, innerHeight]"), [400, 420])
    becomes(lambda: [desktop.pixel(app.window, *at) for at in ((19, 19), (20, 20))], [RED, BLUE])
    assert desktop.size(app.window) == (100, 90)
    desktop.do("windowsize", app.window, 800, 600)
    fills_its_window(app, desktop)


def test_it_starts_neither_maximised_nor_full_screen(either):
    assert either().ask("[win.isMaximized(), win.isFullScreen(), win.isMinimized()]") == [False, False, False]


@pytest.mark.parametrize(
    ("names", "question"),
    [("maximized_vert,maximized_horz", "win.isMaximized()"), ("fullscreen", "win.isFullScreen()")],
)
def test_the_desktop_maximises_and_restores_it(start, desktop, names, question):
    app = start()
    desktop.run("wmctrl", "-i", "-r", app.window, "-b", f"add,{names}")
    becomes(lambda: app.ask(question), True)
    becomes(lambda: desktop.size(app.window)[0], SCREEN[0])
    fills_its_window(app, desktop)
    desktop.run("wmctrl", "-i", "-r", app.window, "-b", f"remove,{names}")
    becomes(lambda: app.ask(question), False)
    becomes(lambda: desktop.size(app.window), (640, 480))
    fills_its_window(app, desktop)


def test_the_app_maximises_and_minimises_itself(either, desktop):
    app = either()
    app.ask("win.maximize()")
    becomes(lambda: desktop.states(app.window), {"MAXIMIZED_VERT", "MAXIMIZED_HORZ"})
    becomes(lambda: app.ask("win.isMaximized()"), True)
    app.ask("win.unmaximize()")
    becomes(lambda: desktop.size(app.window), (640, 480))
    becomes(lambda: app.ask("win.isMaximized()"), False)
    app.ask("win.minimize()")
    becomes(lambda: desktop.states(app.window), {"HIDDEN"})
    desktop.activate(app.window)
    becomes(lambda: app.ask("win.isMinimized()"), False)
    app.page("document.body.style.background = 'yellow'")
    becomes(lambda: desktop.pixel(app.window, 400, 300), (255, 255, 0))


def test_the_apps_own_buttons_work(start, desktop):
    app = start(window=FRAMELESS)
    minimise, maximise, close = 80, 48, 16

    def press(from_the_right):
        desktop.click(app.window, desktop.size(app.window)[0] - from_the_right, 15)

    press(maximise)
    becomes(lambda: desktop.states(app.window), {"MAXIMIZED_VERT", "MAXIMIZED_HORZ"})
    fills_its_window(app, desktop)
    press(maximise)
    becomes(lambda: desktop.size(app.window), (640, 480))
    fills_its_window(app, desktop)
    press(minimise)
    becomes(lambda: desktop.states(app.window), {"HIDDEN"})
    desktop.activate(app.window)
    until(lambda: desktop.size(app.window) == (640, 480) and app.page("document.hasFocus()"))
    press(close)
    assert app.wait() == 0


def test_the_apps_own_title_bar_moves_the_window(start, desktop):
    app = start(window={"frame": False})
    left, top = desktop.corner(app.window)
    desktop.point(app.window, 260, 180)
    desktop.do("mousedown", 1)
    until(lambda: desktop.do("mousemove_relative", 5, 3) or desktop.corner(app.window)[0] > left + 30, "a move")
    desktop.do("mouseup", 1)
    assert desktop.corner(app.window)[1] > top
    desktop.click(app.window, 100, 100)
    becomes(
        lambda: app.page("seen.slice(-2).map(e => [e.type, e.x, e.y])"),
        [["mousedown", 100, 100], ["mouseup", 100, 100]],
    )


def test_full_screen_needs_the_users_input(start, desktop):
    app = start()
    app.ask("win.setFullScreen(true)")
    app.ask("win.setTitle('asked')")
    becomes(lambda: desktop.title(app.window), "[sandboxed] asked")
    assert "FULLSCREEN" not in desktop.states(app.window)
    becomes(lambda: app.ask("win.isFullScreen()"), False)
    app.ask("win.webContents.once('before-input-event', () => win.setFullScreen(true)), 0")
    desktop.do("key", "a")
    becomes(lambda: desktop.size(app.window), SCREEN)
    fills_its_window(app, desktop)
    past_the_gesture()
    app.ask("win.setFullScreen(false)")
    becomes(lambda: desktop.size(app.window), (640, 480))


def test_an_event_that_a_program_sent_is_delivered_but_is_not_input(start, desktop):
    app = start()
    app.ask("win.webContents.once('before-input-event', () => (win.setFullScreen(true), win.setTitle('asked'))), 0")
    desktop.send(app.window, "Button", 1)
    desktop.send(app.window, "Key", 38)
    becomes(lambda: desktop.title(app.window), "[sandboxed] asked")
    becomes(lambda: app.page("text.value"), "a")
    assert "FULLSCREEN" not in desktop.states(app.window)


def test_the_size_is_remembered_unless_the_profile_names_one(start, desktop):
    app = start()
    desktop.do("windowsize", app.window, 777, 555)
    becomes(lambda: app.page("innerWidth"), 777)
    desktop.run("wmctrl", "-i", "-r", app.window, "-b", "add,maximized_vert,maximized_horz")
    becomes(lambda: app.ask("win.isMaximized()"), True)
    for profile, size in [("", (777, 555)), ("[window]\nsize = [900, 333]", (900, 333)), ("", (777, 555))]:
        desktop.press_close_button(app.window)
        assert app.wait() == 0
        desktop.await_windows(0)
        app = start(profile=profile)
        becomes(lambda: desktop.size(app.window), size)
        fills_its_window(app, desktop)


def test_a_hidden_first_window_is_nudged_once(start, desktop):
    app = start("--lock", "--hidden", shown=False)
    desktop.await_windows(1)
    app.ask("win.hide(), open()")
    past_the_gesture()
    assert app.events() == ["second-instance"]


def test_the_nudge_waits_no_longer_than_for_the_agent(start):
    app = start("--lock", "--hidden", profile=f"{with_agent()}[window]\nnudge = 60")  # past the tests' patience
    assert app.ask("win.isVisible()")


@pytest.mark.parametrize(("flags", "profile"), [(["--hidden"], '[window]\nnudge = "off"'), ([], "[window]\nnudge = 5")])
def test_no_nudge_when_it_is_off_or_the_window_shows(start, desktop, flags, profile):
    app = start("--lock", *flags, profile=profile, shown=not flags)
    app.ask("new Promise(done => setTimeout(done, 5000))")
    assert app.events() == []
    assert len(desktop.windows()) == (0 if flags else 1)
