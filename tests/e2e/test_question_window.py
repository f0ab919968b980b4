"""Questions in the real window, on a desktop whose notifications have no buttons."""

import json
import time

import pytest

from tests.e2e.test_links import open_external
from tests.support.notices import NOTIFICATIONS, NUMBER, Bus, Dunst, Service, notice, returning
from tests.support.questions import Questions, answer, waiting
from tests.support.waiting import becomes, until


@pytest.fixture
def questions(desktop, user):
    return Questions(desktop, user)


def raised(app, questions, host):
    open_external(app, f"https://{host}/<b>")
    return questions.window_of(questions.find("Open"))


def topmost(desktop):
    return desktop.property(desktop.root.id, "_NET_CLIENT_LIST_STACKING")[-1]


def test_only_a_deliberate_answer_counts(start, desktop, user, questions, opened):
    dunst = Dunst(Bus(desktop, user))
    user.write(".local/share/applications/hermes-bwrap-probe.desktop", "[Desktop Entry]\nName=A <i>b (sandboxed)\n")
    app = start()
    window = raised(app, questions, "typed.example")
    assert "A link from the app of A <i>b:" in questions.text()
    becomes(desktop.active, window)
    desktop.keep_picture("question")
    place = questions.middle(questions.find("Open"))
    for keys in ("Return", "alt+Return", "Tab Tab space", "Tab Tab Return", "Tab Tab o alt+Return"):
        questions.find("Open")
        desktop.do("key", *keys.split())
    desktop.point(*place)
    desktop.do("key", "x", "click", "--repeat", 8, "--delay", 200, 1)  # each early click makes it wait again
    assert [each["missed"] for each in waiting(user)] == [False]
    desktop.do("key", "Escape")
    becomes(lambda: waiting(user), [])

    window = raised(app, questions, "under.example")  # under the pointer, which has not moved
    assert questions.middle(questions.find("Open"))[1:] == place[1:]
    becomes(desktop.active, window)
    desktop.do("click", 1)
    desktop.do("key", "Escape")
    becomes(lambda: waiting(user), [])

    window = raised(app, questions, "chosen.example")
    becomes(desktop.active, window)
    desktop.do("key", "Tab", "Tab", "alt+Return")
    becomes(lambda: [url for _, url in opened()], ["https://chosen.example/%3Cb%3E"])
    assert dunst.received() == []


def test_the_app_cannot_cover_it_and_a_missed_one_waits(start, desktop, user, questions, opened):
    app = start()  # with no notification server
    desktop.click(app.window, 300, 300)
    app.ask("electron.BrowserWindow.getAllWindows()[0].setFullScreen(true)")
    until(lambda: "FULLSCREEN" in desktop.states(app.window), "full screen")
    window = raised(app, questions, "missed.example")
    becomes(lambda: topmost(desktop), window)
    desktop.click(app.window, 5, 5)  # after which an app may otherwise take the focus and the screen
    app.ask("new electron.BrowserWindow({fullscreen: true}).loadURL('about:blank'), 0")
    other = (set(desktop.await_windows(3)) - {window, app.window}).pop()
    app.ask("electron.BrowserWindow.getAllWindows().forEach(each => { each.focus(); each.minimize() })")
    for frame in (other, app.window):
        desktop.activate(frame)
        becomes(lambda: topmost(desktop), window)
    assert "FULLSCREEN" not in desktop.states(other) and "HIDDEN" not in desktop.states(window)

    desktop.press_close_button(window)
    becomes(lambda: [each["missed"] for each in waiting(user)], [True])
    answer(user, "missed.example", "open")
    until(opened, "the browser")
    assert waiting(user) == []

    window = raised(app, questions, "ended.example")
    app.process.kill()
    until(lambda: window not in desktop.windows(), "the question to go with the launch")


def test_a_notification_is_used_where_it_has_buttons_but_not_for_a_stray_click(start, desktop, user, questions, opened):
    def show(call):
        if "read.example" in call.body[3]:
            server.connection.send(returning("u", NUMBER)(call)[0])
            time.sleep(1.5)  # the user reads it
        return [*returning("u", NUMBER)(call), notice("ActionInvoked", "us", NUMBER, "open")]

    about = returning("ssss", "Plasma", "KDE", "5", "1.2")
    script = {"GetServerInformation": about, "GetCapabilities": returning("as", ["actions"]), "Notify": show}
    server = Service(Bus(desktop, user), NOTIFICATIONS, **script)
    app = start()
    raised(app, questions, "stray.example")
    assert opened() == []
    questions.press("Don't open")
    open_external(app, "https://read.example/")
    becomes(lambda: [url for _, url in opened()], ["https://read.example/"])
    hints = [arguments[6] for member, arguments in server.calls if member == "Notify"]
    assert json.dumps(hints) == json.dumps([{"urgency": ["y", 2]}] * 2) and desktop.windows() == [app.window]
