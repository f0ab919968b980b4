"""Keyboard and pointer, side by side with the unconfined app."""

import pytest

from tests.support.waiting import becomes, until

# Keycodes, so that the test presses places on the keyboard and the layout decides what they mean.
KEY_A, KEY_Y, KEY_SEMICOLON, KEY_BRACKET = 38, 29, 47, 34


def test_the_keyboard_works_from_the_start(start, desktop):
    app = start()
    desktop.do("type", "Hello, World!")
    becomes(lambda: app.page("text.value"), "Hello, World!")


def test_abnt2_has_its_cedilla_and_dead_keys(either, desktop):
    desktop.run("setxkbmap", "-model", "abnt2", "br")
    app = either()
    desktop.do("key", KEY_SEMICOLON, KEY_BRACKET, KEY_A)
    becomes(lambda: app.page("text.value"), "çá")


def test_the_map_in_use_counts_and_not_its_name(start, desktop):
    desktop.run("xmodmap", "-e", f"keycode {KEY_A} = eacute Eacute")
    app = start()
    desktop.do("key", KEY_A)
    becomes(lambda: app.page("text.value"), "é")


def test_the_layout_can_change_while_it_runs(start, desktop):
    app = start()
    desktop.do("key", KEY_Y)
    becomes(lambda: app.page("text.value"), "y")
    desktop.run("setxkbmap", "-layout", "de,ru", "-option", "grp:caps_toggle")
    desktop.press(KEY_Y)
    becomes(lambda: app.page("text.value"), "yz")
    desktop.press(66)
    desktop.press(KEY_Y)
    becomes(lambda: app.page("text.value"), "yzн")


def test_caps_lock_set_elsewhere_is_followed(either, desktop):
    app = either()
    desktop.other_window()
    desktop.press(66)
    desktop.activate(app.window)
    becomes(lambda: app.page("document.hasFocus()"), True)
    desktop.press(KEY_A)
    becomes(lambda: app.page("text.value"), "A")


def test_a_held_key_repeats_as_the_desktop_says(start, desktop):
    desktop.run("xset", "r", "rate", 200, 30)
    app = start()
    desktop.do("keydown", KEY_A)
    until(lambda: len(app.page("text.value")) > 5, "repeats")
    desktop.do("keyup", KEY_A)
    desktop.run("xset", "r", "off")
    desktop.do("key", "ctrl+a", "BackSpace", "keydown", KEY_A, "sleep", 1, "keyup", KEY_A, "key", KEY_Y)
    becomes(lambda: app.page("text.value"), "ay")


def test_a_key_stops_when_the_focus_leaves_and_others_keys_stay_private(start, desktop):
    app = start()
    other = desktop.other_window()
    desktop.activate(app.window)
    desktop.do("keydown", KEY_A)
    until(lambda: app.page("text.value"))
    desktop.activate(other)
    becomes(lambda: app.page("document.hasFocus()"), False)
    before = app.page("text.value")
    desktop.point(app.window, 100, 100)
    desktop.do("keyup", KEY_A, "type", "secret")
    desktop.do("sleep", 1)
    desktop.activate(app.window)
    desktop.do("key", KEY_Y)
    becomes(lambda: app.page("text.value"), before + "y")


@pytest.mark.parametrize("window", [None, {"frame": False}], ids=["framed", "frameless"])
def test_clicks_land_under_the_pointer(either, desktop, window):
    desktop.do("mousemove", 800, 600)  # the window opens beneath it
    app = either(window=window)
    left, top = desktop.corner(app.window)
    desktop.do("click", 1)
    expected = [[800 - left, 600 - top]]
    for size, place in [((640, 480), (30, 25)), ((1100, 700), (1000, 650)), ((300, 300), (250, 250))]:
        desktop.do("windowsize", app.window, *size)
        becomes(lambda: tuple(app.page("[innerWidth, innerHeight]")), size)
        becomes(lambda: desktop.pixel(app.window, -10, -10), (0, 255, 0))
        desktop.click(app.window, *place)
        expected.append(list(place))
        becomes(lambda: app.page("seen.filter(e => e.type == 'mousedown').map(e => [e.x, e.y])"), expected)


def test_keys_and_clicks_keep_their_order(start, desktop):
    app = start()
    desktop.point(app.window, 100, 100)
    desktop.do(*["keydown", "--delay", 0, "ctrl", "click", "--delay", 0, 1, "keyup", "--delay", 0, "ctrl"] * 5)
    becomes(lambda: app.page("seen.filter(e => e.type == 'mousedown').map(e => e.ctrl)"), [True] * 5)


def test_the_wheel_scrolls_as_far(either, desktop):
    app = either()
    desktop.click(app.window, 400, 300, button=5)
    becomes(lambda: app.page("seen.filter(e => e.type == 'wheel').map(e => e.dy)"), [120])


def test_hover_ends_when_the_pointer_leaves(either, desktop):
    app = either()
    desktop.point(app.window, 60, 180)
    desktop.point(app.window, 61, 180)
    becomes(lambda: app.page("button.matches(':hover')"), True)
    desktop.do("mousemove", 5, 5)
    becomes(lambda: app.page("button.matches(':hover')"), False)


def test_dragging_within_a_window_works(start, desktop):
    app = start()
    app.page("button.draggable = true, button.ondragstart = e => e.dataTransfer.setData('text/plain', 'dropped'), 0")
    desktop.point(app.window, 60, 180)
    desktop.do("mousedown", 1)
    for step in range(1, 11):
        desktop.point(app.window, 60 + 4 * step, 180 - 9 * step)
        desktop.do("sleep", 0.05)
    desktop.do("mouseup", 1)
    becomes(lambda: app.page("text.value"), "dropped")


@pytest.fixture
def xkbcomp(user):
    """A stand-in that first runs what the test has written to the returned file."""
    user.write("bin/xkbcomp", f'#!/bin/sh\n. {user.home}/first\nexec /usr/bin/xkbcomp "$@"\n', 0o755)
    user.env["PATH"] = f"{user.home}/bin:{user.env['PATH']}"
    return user.write("first", "")


def test_the_launcher_works_on_while_a_layout_is_read_and_keys_wait_for_it(xkbcomp, start, desktop, user):
    app = start()
    desktop.do("key", KEY_Y)
    becomes(lambda: app.page("text.value"), "y")
    xkbcomp.write_text(f"touch {user.home}/reading; until [ -e {user.home}/go ]; do sleep 0.02; done")
    desktop.run("setxkbmap", "de")
    until((user.home / "reading").exists, "xkbcomp")
    desktop.press(KEY_Y)
    app.page("document.title = 'Still alive'")
    until(lambda: "Still alive" in desktop.title(app.window), "the title")
    user.write("go", "")
    becomes(lambda: app.page("text.value"), "yz")


def test_a_layout_that_cannot_be_read_costs_only_the_layout(xkbcomp, start, desktop):
    app = start()
    xkbcomp.write_text("exit 1")
    desktop.run("setxkbmap", "de")
    until(lambda: "keeps the previous one" in app.output, "the warning")
    desktop.press(KEY_Y)
    becomes(lambda: app.page("text.value"), "y")


def test_a_start_without_any_layout_is_refused(xkbcomp, user, desktop, probe):
    xkbcomp.write_text("exit 1")
    user.sit_at(desktop)
    launch = user.run("hermes-bwrap", "run", probe)
    assert launch.status == 1 and "xkbcomp could not read" in launch.output
