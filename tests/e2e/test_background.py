"""A launch that goes on with its window hidden."""

import json

import pytest

from tests.e2e.conftest import BLUE
from tests.e2e.test_sound import OPEN
from tests.support.notices import NOTIFICATIONS, NUMBER, Bus, Dunst, Service, Tray, notice, returning
from tests.support.sound import SoundServer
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


QUITS = """win.webContents.on('before-mouse-event', (_, e) => e.type == 'mouseUp' && e.x > 300 && win.close()),
  win.webContents.on('before-input-event', (_, e) => e.key == 'q' && app.quit()), process.pid"""


def test_a_click_that_quits_the_app_hides_it_too_and_its_quit_key_quits(tray, start, desktop, user):
    app = start("--its-own=https://kept.example", "hermes://once", profile=HIDE)
    for close in (lambda: desktop.click(app.window, 400, 300), lambda: desktop.press_close_button(app.window)):
        pid, quits = app.ask(QUITS), len(app.events())
        if quits:  # with a second window, the close reaches the app
            app.ask("win.on('closed', app.quit), open(), 0")
            desktop.activate(desktop.await_windows(2)[0])
        close()
        until(lambda: len(app.events()) > quits and is_hidden(user), "the new start")
        assert app.ask("process.pid") != pid and desktop.windows() == []
        assert app.ask("process.argv")[-1] == "--its-own=https://kept.example"
        tray.choose("Show")
        usable(desktop, app)
    app.ask(QUITS)
    desktop.click(app.window, 200, 300)
    desktop.do("key", "ctrl+q")
    assert app.wait() == 0


def test_it_counts_as_hidden_and_has_no_microphone_until_a_window_is_back(tray, start, desktop, user):
    server = SoundServer(desktop, user)
    app = start(profile=f"{HIDE}\n[permissions]\nmicrophone = true")
    app.page(OPEN % "true")
    becomes(lambda: server.streams("source-outputs"), 1)
    desktop.do("key", "a")
    app.ask("win.hide()")
    becomes(lambda: (is_hidden(user), server.streams("source-outputs")), (True, 0))
    tray.choose("Show")
    assert is_hidden(user)
    app.ask("win.show()")
    usable(desktop, app)
    becomes(lambda: (is_hidden(user), server.streams("source-outputs")), (False, 1))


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


@pytest.mark.parametrize("has_server", [False, True])
def test_where_nothing_could_show_that_it_runs_it_is_not_hidden(start, desktop, user, has_server):
    def expire(call):
        return [*returning("u", NUMBER)(call), notice("NotificationClosed", "uu", NUMBER, 1)]

    if has_server:
        Service(Bus(desktop, user), NOTIFICATIONS, GetCapabilities=returning("as", []), Notify=expire)
    app = start(profile=HIDE)
    desktop.press_close_button(app.window)
    until(lambda: "no tray and no notifications" in app.output, "the notice")
    usable(desktop, app)
    desktop.press_close_button(app.window)
    assert app.wait() == 0


def test_a_start_in_the_background_waits_for_a_launch_that_is_ending(tray, start, desktop, user):
    app = start()
    app.ask("win.on('close', event => event.preventDefault()), 0")
    desktop.press_close_button(app.window)
    second = user.start("hermes-bwrap", "run", "--background", "probe")
    assert app.wait() == 0
    tray.choose("Quit")
    assert second.wait() == 0
