"""A question can be read on the screen, and answered with the pointer."""

import time

import pytest

from hermes_bwrap.desktop.prompt_notification import READING_SECONDS
from tests.desktops.session import RED
from tests.e2e.test_links import open_external
from tests.support.waiting import becomes, until

LINK = "https://example.invalid/"


def agree(session, opened):
    place = session.await_word("Open")
    time.sleep(READING_SECONDS)  # an earlier click does not count
    session.click(*place)
    becomes(lambda: [url for _, url in opened()], [LINK])


@pytest.mark.parametrize("state", ["plain", "do-not-disturb", "full-screen"])
def test_a_link(session, start, opened, state):
    session.start()
    app = start()
    if state == "do-not-disturb":
        session.do_not_disturb()
    if state == "full-screen":
        session.click(800, 700)
        until(lambda: app.page("seen.length"), "the click")
        app.ask("win.setFullScreen(true)")
        becomes(lambda: session.place_of(RED), (0, 0, 20, 20))
    open_external(app, LINK)
    session.await_word("Open")
    session.keep_picture(f"{session.name}-question-{state}")
    assert len(session.x11.windows()) == (2 if session.name == "sway" else 1)
    agree(session, opened)
