"""An app's everyday life on each desktop."""

from tests.desktops.session import RED
from tests.support.waiting import becomes


def test_open_type_copy_paste_and_close(session, start):
    session.start()
    session.copy("from the desktop")
    app = start()
    assert session.x11.title(app.window) == "[sandboxed] Probe"
    left, top, _, _ = session.place_of(RED)
    session.click(left + 100, top + 100)
    session.screen.do("type", "Typed, and ")
    session.screen.do("key", "ctrl+v")
    becomes(lambda: app.page("text.value"), "Typed, and from the desktop")
    session.screen.do("key", "ctrl+a", "ctrl+c")
    becomes(session.pasted, "Typed, and from the desktop")
    session.keep_picture(f"{session.name}-scene")
    session.close_window()
    assert (app.wait(), app.events(), app.output) == (0, ["quit"], "")
