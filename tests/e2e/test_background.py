"""A launch that goes on with its window hidden."""

import json

import pytest

from tests.e2e.conftest import BLUE
from tests.support.notices import Bus, Dunst, Tray
from tests.support.waiting import becomes, until

HIDE = '[window]\nclose = "hide"'


@pytest.fixture
def tray(desktop, user):
    return Tray(Bus(desktop, user))


def is_hidden(user):
    return json.loads(user.run("hermes-bwrap", "status", "--json").output)["launches"][0]["hidden"]


def usable(desktop, app):
    (app.window,) = desktop.await_windows(1)
    becomes(lambda: desktop.pixel(app.window, 5, -5), BLUE)
    becomes(lambda: app.page("document.hasFocus()"), True)
    app.page("text.value = '', text.focus()")
    desktop.do("key", "a")
    becomes(lambda: app.page("text.value"), "a")


def test_a_close_hides_it_and_it_has_nothing_until_the_user_shows_it(tray, start, desktop, user):
    app = start(profile=HIDE)
    desktop.do("windowmove", "--sync", app.window, 100, 120)
    place, pid = (desktop.corner(app.window), desktop.size(app.window)), app.ask("process.pid")
    desktop.copy("private")
    desktop.do("key", "a")
    desktop.press_close_button(app.window)
    desktop.await_windows(0)
    assert is_hidden(user)

    app.ask("clipboard.writeText('its own'), win.show(), win.focus(), win.setFullScreen(true), open()")
    desktop.send(app.window, "Key", 38)
    assert app.ask("dialog.showOpenDialog({})")["canceled"]
    assert (desktop.windows(), desktop.pasted(), app.page("text.value")) == ([], b"private", "a")
    app.ask("windows[1].destroy()")

    tray.choose("Show")
    usable(desktop, app)
    assert ((desktop.corner(app.window), desktop.size(app.window)), app.ask("process.pid")) == (place, pid)
    desktop.press_close_button(app.window)
    tray.choose("Quit")
    assert app.wait() == 0 and app.events() == ["quit"]


def test_the_apps_own_close_button_hides_it_too_and_its_quit_key_quits(tray, start, desktop, user):
    app = start(profile=HIDE)
    pid = app.ask("win.webContents.on('before-mouse-event', (_, e) => e.type == 'mouseUp' && win.close()), process.pid")
    desktop.click(app.window, 400, 300)
    until(lambda: app.events() == ["quit"] and is_hidden(user), "the new start")
    assert app.ask("process.pid") != pid and desktop.windows() == []
    tray.choose("Show")
    usable(desktop, app)
    app.send("app.quit()")
    assert app.wait() == 0


def test_it_starts_hidden_with_one_notification_and_a_second_launch_shows_it(desktop, user, probe):
    dunst = Dunst(Bus(desktop, user))
    user.sit_at(desktop)
    user.profile("probe", f'[app]\npath = "{probe}"')
    app = user.start("hermes-bwrap", "run", "--background", "probe")
    app.ask("0")
    assert "hermes-bwrap stop probe" in dunst.await_one("is running in its sandbox")
    assert user.run("hermes-bwrap", "run", "--background", "probe").status == 0
    assert desktop.windows() == [] and len(dunst.received()) == 1
    assert user.run("hermes-bwrap", "run", "probe").status == 0
    usable(desktop, app)
    becomes(dunst.showing, 0)
    desktop.press_close_button(app.window)
    until(dunst.showing, "the notification")
    assert user.run("hermes-bwrap", "stop", "probe").status == 0 and app.wait() == 0


def test_where_nothing_could_show_that_it_runs_it_is_not_hidden(start, desktop):
    app = start(profile=HIDE)
    desktop.press_close_button(app.window)
    until(lambda: "no tray and no notifications" in app.output, "the notice")
    usable(desktop, app)
    desktop.press_close_button(app.window)
    assert app.wait() == 0
