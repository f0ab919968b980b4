"""A launch with its window hidden, on each desktop."""

from tests.desktops.session import BLUE, GREEN, RED
from tests.support.waiting import becomes, until


def test_a_close_hides_it_and_the_desktop_brings_it_back(session, start, user):
    session.start()
    app = start(profile='[window]\nclose = "hide"')
    session.close_window()
    session.x11.await_windows(0)
    until(lambda: not all(map(session.place_of, (RED, GREEN, BLUE))), "the window to go")
    if session.name == "KDE":
        watcher = ("org.kde.StatusNotifierWatcher", "/StatusNotifierWatcher", "org.freedesktop.DBus.Properties.Get")
        until(lambda: ":1." in session.call(*watcher, watcher[0], "RegisteredStatusNotifierItems"), "the icon")
    else:  # these sessions have no tray
        session.await_word("running")
    session.keep_picture(f"{session.name}-hidden")
    assert user.run("hermes-bwrap", "run", "probe").status == 0
    session.await_page()
    left, top, _, _ = session.place_of(RED)
    session.click(left + 100, top + 100)
    session.screen.do("type", "back")
    becomes(lambda: app.page("text.value"), "back")
    assert user.run("hermes-bwrap", "stop", "probe").status == 0
    assert (app.wait(), app.output) == (0, "")
