"""A question can be read on the screen, and answered with the pointer."""

import time

import pytest

from hermes_bwrap.desktop.prompt_notification import READING_SECONDS
from tests.desktops.session import RED
from tests.e2e.test_links import open_external
from tests.support.questions import waiting
from tests.support.waiting import becomes, until

LINK = "https://example.invalid/"


def agree(session, opened):
    place = session.await_word("Open")
    time.sleep(READING_SECONDS)  # an earlier click does not count
    session.click(*place)
    becomes(lambda: [url for _, url in opened()], [LINK])


def has_question_window(session):
    return "Open example.invalid?" in map(session.x11.title, session.x11.windows())


def go_full_screen(session, app):
    session.click(800, 700)
    until(lambda: app.page("seen.length"), "the click")
    app.ask("win.setFullScreen(true)")
    becomes(lambda: session.place_of(RED), (0, 0, 20, 20))


@pytest.mark.parametrize("state", ["do-not-disturb", "full-screen"])
def test_a_link(session, start, opened, state):
    session.start()
    app = start()
    if state == "do-not-disturb":
        session.do_not_disturb()
    else:
        go_full_screen(session, app)
    open_external(app, LINK)
    session.await_word("Open")
    session.keep_picture(f"{session.name}-question-{state}")
    assert has_question_window(session) == (session.name == "sway")
    agree(session, opened)


@pytest.mark.parametrize("session", ["sway"], indirect=True)
def test_the_window_shows_while_another_program_is_in_full_screen(session, start, opened):
    session.start()
    app = start()
    session.spawn("xev")
    session.x11.await_windows(2)
    until(lambda: not app.page("document.hasFocus()"), "the other program")
    session.run("swaymsg", "fullscreen")
    becomes(lambda: session.place_of(RED), None)
    open_external(app, LINK)
    agree(session, opened)


def test_the_window_stays_above_an_app_in_full_screen(session, start, user, opened):
    session.start()
    app = start()
    go_full_screen(session, app)
    open_external(app, LINK)
    if session.name != "sway":  # a click on the notification's text opens the window
        session.click(*session.await_word("Show" if session.name == "XFCE" else "from"))
    until(lambda: has_question_window(session), "the window")
    session.await_word("Open")
    session.click(30, 1100)  # after which an app may otherwise take the focus and the screen
    app.ask("win.focus(), new electron.BrowserWindow({fullscreen: true}).loadURL('about:blank'), 0")
    app.ask("new electron.BrowserWindow({parent: win, width: 1500, height: 1100}).loadURL('about:blank'), 0")
    session.x11.await_windows(4)
    time.sleep(READING_SECONDS)  # for them to be drawn
    session.await_word("Open")
    session.keep_picture(f"{session.name}-question-window")
    assert [each["missed"] for each in waiting(user)] == [False]
    agree(session, opened)
