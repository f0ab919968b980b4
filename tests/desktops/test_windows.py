"""What differs between desktops about the app's windows."""

import pytest

from tests.desktops.session import BLUE, GREEN, RED
from tests.e2e.test_windows import OWN_DIALOGS, cancel_a_file_dialog
from tests.support.waiting import becomes, until


def side_of(place):
    return place and place[2] - place[0]


def test_at_twice_the_scale(session, start):
    session.start(scale=2)
    app = start('--window={"minWidth": 400, "minHeight": 300}')
    assert side_of(session.place_of(RED)) in range(38, 41)  # a compositor that enlarges it blurs its edge
    ratio = app.page("devicePixelRatio")
    assert ratio == (1 if session.enlarges_x11 else 2)
    hints = session.run("xprop", "-id", app.window, "WM_NORMAL_HINTS")
    assert f"minimum size: {400 * ratio} by {300 * ratio}" in hints
    left, top, _, _ = session.place_of(RED)
    session.click(left + 800, top + 600)
    (click,) = until(lambda: app.page("seen.filter(e => e.type == 'mousedown').map(e => [e.x, e.y])"), "the click")
    assert click == pytest.approx([400, 300], abs=1)  # GNOME rounds down to its own pixels


def test_all_of_a_page_that_cannot_fit_the_screen_can_be_reached(session, start):
    session.start(scale=2)
    app = start('--window={"minWidth": 400, "minHeight": 620}', corners=[RED])

    def far_corner():
        bottom = session.place_of(BLUE)[3]
        session.screen.do("mousemove", 800, bottom - 12, "mousemove", 800, bottom - 10)
        return session.place_of(GREEN)

    until(far_corner, "the far corner")
    assert app.page("innerHeight") == 620


def test_a_second_launch_brings_the_window_forward(session, start, user):
    session.start()
    app = start()
    session.leave(app.window)
    becomes(lambda: session.place_of(RED), None)
    assert user.run("hermes-bwrap", "run", "probe").status == 0
    session.await_page()
    becomes(lambda: app.page("document.hasFocus()"), True)


def test_the_cursor_is_the_pages_after_a_file_dialog(session, start):
    session.start()
    app = start('--window={"width": 1300, "height": 1000}', profile=OWN_DIALOGS)
    left, top, _, _ = session.place_of(RED)
    session.click(left + 600, top + 500)
    cancel_a_file_dialog(app, session.x11, session.screen, (left + 600, top + 500))
