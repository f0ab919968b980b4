"""Several windows, dialogs, menus and tooltips."""

import json
import time

from PIL import ImageChops
from Xlib import X

from hermes_bwrap.display.weston import SLOTS
from tests.e2e.conftest import BLUE
from tests.support.waiting import becomes, past_the_gesture, until

ITEM = "label => ({label: label + ' of a few', click: () => record(label)})"
MENU = f"Menu.buildFromTemplate(['One', 'Two', 'Three'].map({ITEM}))"

OWN_DIALOGS = "[permissions]\nhandover = false"
ONE_COLOUR_CURSOR = (
    "url(\"data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' width='8' height='8'>"
    "<rect width='8' height='8' fill='%23123456'/></svg>\"), auto"
)


def another(app, desktop, options="{}", colour=None):
    before = set(desktop.windows())
    index = app.ask(f"open({options})")
    (window,) = until(lambda: set(desktop.windows()) - before, "a new window")
    if colour:
        app.page(f"document.body.style.background = 'rgb{colour}'", index)
    return window


def changed_area(desktop, window, before):
    return ImageChops.difference(before, desktop.picture(window)).getbbox()


def test_each_window_has_its_own_title_size_focus_and_close_button(either, desktop):
    app = either()
    second = another(app, desktop, "{width: 400, height: 300}", (255, 255, 0))
    desktop.do("windowmove", second, 30, 40)
    app.ask("windows[1].setTitle('Second')")
    until(lambda: desktop.title(second).endswith("Second") and desktop.title(app.window).endswith("Probe"))
    assert desktop.size(second) == (400, 300)
    for _ in range(5):
        for index, window in enumerate([app.window, second]):
            desktop.activate(window)
            becomes(lambda: app.ask("windows.map(w => w.isFocused())"), [index == 0, index == 1])
            desktop.do("type", str(index))
    becomes(lambda: [app.page("text.value", index) for index in (0, 1)], ["00000", "11111"])
    assert app.page("seen.filter(e => e.type == 'mousedown').length") == 0
    becomes(lambda: desktop.pixel(second, 380, 250), (255, 255, 0))
    desktop.do("windowsize", app.window, 900, 700)
    becomes(lambda: app.page("innerWidth"), 900)
    desktop.click(second, 50, 260)
    becomes(lambda: app.page("seen.filter(e => e.type == 'mousedown').map(e => [e.x, e.y])", 1), [[50, 260]])
    desktop.press_close_button(second)
    assert desktop.await_windows(1) == [app.window]
    past_the_gesture()
    assert app.ask("windows.map(w => w.isDestroyed())") == [False, True]
    desktop.press_close_button(app.window)
    assert app.wait() == 0


def test_past_the_bound_windows_are_stacked(start, desktop):
    app = start()
    for _ in range(SLOTS - 1):
        another(app, desktop, "{width: 300, height: 250}")
    desktop.activate(app.window)
    becomes(lambda: app.page("document.hasFocus()"), True)
    extra = app.ask("open({width: 300, height: 250})")
    app.page("document.body.style.background = 'yellow', document.title = 'Extra'", extra)
    becomes(lambda: desktop.pixel(app.window, 400, 300), (255, 255, 0))
    becomes(lambda: desktop.title(app.window), "[sandboxed] Extra")
    assert len(desktop.windows()) == SLOTS
    desktop.do("type", "top")
    becomes(lambda: app.page("text.value", extra), "top")
    desktop.do("windowsize", app.window, 800, 600)
    becomes(lambda: app.page("innerWidth", extra), 800)
    desktop.press_close_button(app.window)
    becomes(
        lambda: [desktop.pixel(app.window, *at) for at in ((19, 19), (20, 20), (-10, -10))],
        [(255, 0, 0), BLUE, (0, 255, 0)],
    )
    desktop.do("type", "below")
    becomes(lambda: app.page("text.value"), "below")


def test_the_app_takes_the_focus_only_just_after_the_users_input(start, desktop):
    app = start()
    other = desktop.other_window()
    second = another(app, desktop)
    app.ask("win.focus()")
    becomes(lambda: "DEMANDS_ATTENTION" in desktop.states(app.window), True)
    assert desktop.active() == other

    desktop.activate(app.window)
    app.ask("win.webContents.once('before-input-event', () => windows[1].focus()), 0")
    desktop.do("key", "a")
    becomes(desktop.active, second)
    app.ask("windows[1].webContents.once('before-input-event', () => open()), 0")
    desktop.do("key", "a")
    becomes(desktop.active, desktop.await_windows(4)[-1])


def test_the_apps_own_file_dialog_opens_above_the_window_in_use_and_its_buttons_work(start, desktop):
    app = start(window={"width": 1100, "height": 900}, profile=OWN_DIALOGS)
    app.shell("mkdir ~/pick && echo hello > ~/pick/chosen.txt")
    desktop.click(app.window, 400, 300)
    answer = app.send("dialog.showOpenDialog(win, {defaultPath: process.env.HOME + '/pick/chosen.txt'})")
    dialog = desktop.await_windows(2)[-1]
    assert desktop.property(dialog, "WM_TRANSIENT_FOR") == [app.window]
    assert desktop.property(desktop.root.id, "_NET_CLIENT_LIST_STACKING")[-1] == dialog
    selected = (53, 132, 228)  # Adwaita's blue, on the file's row
    until(lambda: selected in [desktop.pixel(dialog, 500, y) for y in range(60, 160, 5)], "the chosen file")
    desktop.keep_picture("file-dialog")
    desktop.click(dialog, desktop.size(dialog)[0] - 45, 22)
    assert app.answer(answer)["filePaths"] == ["/sandbox/home/pick/chosen.txt"]
    desktop.await_windows(1)


def cancel_a_file_dialog(app, desktop, screen, place):
    """With the pointer at `place`, where the dialog opens. Then the page's own cursor must show, and stay."""
    desktop.x.xfixes_query_version()

    def cursor_at(step):
        screen.do("mousemove", place[0] + step, place[1])
        return set(desktop.x.xfixes_get_cursor_image(desktop.root).cursor_image)

    app.page(f"document.documentElement.style.cursor = {json.dumps(ONE_COLOUR_CURSOR)}")
    until(lambda: {0xFF123456} in [cursor_at(0), cursor_at(1)], "the page's cursor")
    answer = app.send("dialog.showOpenDialog(win, {})")
    (dialog,) = set(desktop.await_windows(2)) - {app.window}
    until(lambda: desktop.active() == dialog and cursor_at(0) != {0xFF123456}, "the dialog's cursor")
    screen.do("key", "Escape")
    assert app.answer(answer)["canceled"]
    desktop.await_windows(1)
    until(lambda: all(cursor_at(step) == {0xFF123456} for step in range(20)), "the page's cursor to stay")


def test_the_cursor_is_the_pages_after_a_file_dialog(start, desktop):
    app = start(window={"width": 1300, "height": 1000}, profile=OWN_DIALOGS)
    desktop.click(app.window, 600, 500)
    left, top = desktop.corner(app.window)
    cancel_a_file_dialog(app, desktop, desktop, (left + 600, top + 500))


def test_a_message_box_answers_to_the_keyboard(either, desktop):
    app = either()
    answer = app.send("dialog.showMessageBox(win, {message: 'Sure?', buttons: ['No', 'Yes'], defaultId: 1})")
    dialog = desktop.await_windows(2)[-1]
    desktop.activate(dialog)
    until(lambda: len(desktop.picture(dialog).getcolors(99999)) > 20, "its text")
    desktop.do("key", "Return")
    assert app.answer(answer)["response"] == 1


def test_a_menu_at_the_edge_stays_inside_and_can_be_used(start, desktop):
    app = start()
    second = another(app, desktop)
    desktop.do("windowmove", second, 0, 700)
    desktop.activate(app.window)
    app.page("text.blur()")
    app.page("text.blur()", 1)
    app.ask(f"win.webContents.on('context-menu', () => {MENU}.popup()), 0")
    before = desktop.picture(app.window)
    desktop.click(app.window, 630, 440, button=3)
    left, top, right, bottom = until(
        lambda: (area := changed_area(desktop, app.window, before)) and area[0] > 400 and area
    )
    desktop.keep_picture("menu")
    assert right - left > 90 and bottom - top > 60
    desktop.point(app.window, (left + right) // 2, (top + bottom) // 2 - 1)
    desktop.do("sleep", 0.3)
    desktop.click(app.window, (left + right) // 2, (top + bottom) // 2)
    becomes(app.events, ["Two"])


def test_a_menu_follows_the_keyboard_and_closes_when_the_focus_leaves(start, desktop):
    app = start()
    other = desktop.other_window()
    desktop.activate(app.window)
    app.ask(f"win.webContents.on('context-menu', () => {MENU}.popup({{callback: () => record('closed')}})), 0")
    for then in (lambda: desktop.do("key", "Down", "Down", "Down", "Return"), lambda: desktop.activate(other)):
        becomes(lambda: desktop.pixel(app.window, 430, 330), BLUE)
        desktop.click(app.window, 400, 300, button=3)
        until(lambda: desktop.pixel(app.window, 430, 330) != BLUE, "the menu")
        then()
    becomes(lambda: sorted(app.events()), ["Three", "closed", "closed"])


def test_a_tooltip_shows(start, desktop):
    app = start()
    desktop.point(app.window, 100, 190)
    desktop.point(app.window, 101, 191)
    until(lambda: desktop.pixel(app.window, 150, 218) != BLUE, "the tooltip")
    desktop.keep_picture("tooltip")


def test_a_click_lands_while_another_window_changes_its_size(start, desktop):
    """Weston's outputs lie in a row, so one that grows moves those after it."""
    app = start()
    second = another(app, desktop, "{width: 400, height: 300}", (255, 255, 0))
    desktop.do("windowmove", second, 30, 40)
    desktop.do("windowmove", app.window, 500, 40)
    becomes(lambda: desktop.pixel(second, 380, 250), (255, 255, 0))
    desktop.click(second, 50, 260)
    clicks = "seen.filter(e => e.type == 'mousedown').map(e => [e.x, e.y])"
    becomes(lambda: app.page(clicks, 1), [[50, 260]])
    main = desktop.x.create_resource_object("window", app.window)
    for turn in range(1, 61):
        main.configure(width=500 + turn % 2 * 400)
        desktop.x.sync()
        time.sleep(turn % 30 / 1000)  # so that some clicks fall within the change
        for kind in (X.ButtonPress, X.ButtonRelease):
            desktop.x.xtest_fake_input(kind, 1)
        desktop.x.sync()
        becomes(lambda: app.page(clicks, 1)[turn:], [[50, 260]])
