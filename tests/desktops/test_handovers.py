"""Files from the desktop's own dialog and from a Wayland window, and a touchpad."""

import subprocess

import pytest

from hermes_bwrap.proof.verify.inside.wayland import Client
from tests.desktops.session import RED
from tests.e2e.test_drops import CONTENTS, drops
from tests.support.files import COLOUR, PLAIN_GTK, SOURCE, uri_list
from tests.support.waiting import becomes, until


def test_a_file_is_chosen_in_the_desktops_dialog(session, start, user):
    file = user.write("Documents/report.txt", "content")
    session.start()
    app = start()
    left, top, _, _ = session.place_of(RED)
    session.click(left + 400, top + 300)
    answer = app.send("dialog.showOpenDialog(win, {})")
    until(lambda: session.find("Documents") or session.find("Recent"), "the dialog")
    session.keep_picture(f"dialog-{session.name}")
    session.screen.do("type", "--delay", 60, file)
    until(lambda: answer.exists() or session.screen.do("sleep", 1, "key", "Return", "sleep", 1), "the choice")
    (path,) = app.answer(answer)["filePaths"]
    assert app.shell(f"cat {path}") == (0, "content")


def test_a_file_is_dropped_from_a_window_of_the_desktops_own_kind(session, start, user):
    content = user.write("dragged", uri_list(user.write("Documents/report.txt", "content")))
    session.start()
    app = start()
    app.page("takeDrops()")
    session.spawn(*SOURCE, "text/uri-list", content, env=session.env | PLAIN_GTK, stdout=subprocess.PIPE)
    until(lambda: session.place_of(COLOUR), "the source")
    session.screen.do("sleep", 1)
    (left, top, right, bottom), (app_left, app_top, _, _) = session.place_of(COLOUR), session.place_of(RED)
    x, y, end_x, end_y = (left + right) // 2, (top + bottom) // 2, app_left + 30, app_top + 300
    session.screen.do("mousemove", x - 1, y, "mousemove", x, y, "sleep", 0.2, "mousedown", 1, "sleep", 0.3)
    for step in range(1, 21):
        session.screen.do("mousemove", x + (end_x - x) * step // 20, y + (end_y - y) * step // 20, "sleep", 0.05)
    until(lambda: app.page("drags"), "the drag")
    session.screen.do("mouseup", 1)
    until(lambda: drops(app), "the drop")
    assert app.page(CONTENTS.format("dropped")) == [["report.txt", "content"]]


@pytest.mark.parametrize("session", ["sway"], indirect=True)
def test_a_touchpad_scrolls_by_fractions_of_a_step(session, start, user):
    """Only Sway takes such input from a program, through zwlr_virtual_pointer_v1."""
    axis, frame, axis_source, finger = 3, 4, 5, 1
    session.start()
    client = Client(str(user.runtime / session.env["WAYLAND_DISPLAY"]))
    client.send(client.bind("zwlr_virtual_pointer_manager_v1"), 0, 0, pointer := next(client.numbers))
    client.settle()
    app = start()
    left, top, _, _ = session.place_of(RED)
    session.click(left + 400, top + 300)

    def scroll(tenths):
        client.send(pointer, axis, 0, 0, tenths * 256)
        client.send(pointer, axis_source, finger)
        client.send(pointer, frame)
        client.settle()
        session.screen.do("sleep", 0.05)

    def distances():
        return app.page("seen.filter(e => e.type == 'wheel').map(e => e.dy)")

    until(lambda: scroll(1) or distances(), "the first motion")
    app.page("seen.length = 0")
    for _ in range(10):
        scroll(3)
    becomes(lambda: round(sum(distances())), 360)  # three steps, none of them also as a wheel's
    assert max(distances()) < 120
