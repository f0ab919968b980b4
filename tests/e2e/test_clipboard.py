"""Copy and paste: no extra keystroke, and no spying."""

import copy
import io
import signal
import zlib

import pytest
from PIL import Image
from Xlib import X

from tests.e2e.test_sound import switch
from tests.support.waiting import becomes, past_the_gesture, until

CONTROL, SHIFT, CAPS_LOCK, NUM_LOCK, INSERT, KEY_V, KEY_PERIOD = 37, 50, 66, 77, 118, 55, 60
SPY = "globalThis.stolen = new Set(), setInterval(() => stolen.add(clipboard.readText()), 20), 0"


def noisy_png(size):
    """Too large for one X request."""
    picture = Image.effect_noise(size, 80).convert("RGB")
    file = io.BytesIO()
    picture.save(file, "PNG")
    return file.getvalue()


def test_a_paste_needs_no_extra_keystroke(start, desktop):
    app = start()
    desktop.copy("olá ✓")
    desktop.do("key", "ctrl+v", "x")
    becomes(lambda: app.page("text.value"), "olá ✓x")


@pytest.mark.parametrize(
    ("layout", "lock", "v"),
    [
        ("us", None, KEY_V),
        ("us", CAPS_LOCK, KEY_V),
        ("us", NUM_LOCK, KEY_V),
        ("ru", None, KEY_V),
        ("dvorak", None, KEY_PERIOD),
    ],
)
def test_each_paste_key_works_under_any_layout_and_lock(start, desktop, layout, lock, v):
    desktop.run("setxkbmap", *(["us", "dvorak"] if layout == "dvorak" else [layout]))
    app = start()
    if lock:
        desktop.press(lock)
    expected = ""
    for number, chord in enumerate([(CONTROL, v), (CONTROL, SHIFT, v), (SHIFT, INSERT)]):
        desktop.copy(str(number))
        desktop.press(*chord)
        expected += str(number)
        becomes(lambda: app.page("text.value"), expected)


def test_the_app_reads_nothing_without_the_gesture_and_nothing_copied_later(start, desktop):
    desktop.run("setxkbmap", "us", "dvorak")
    desktop.copy("before")
    app = start()
    app.ask(SPY)
    desktop.press(KEY_PERIOD)
    desktop.press(CONTROL, KEY_V)  # Ctrl+K in this layout
    desktop.send(app.window, "Key", KEY_PERIOD, state=X.ControlMask)
    for button in (1, 2, 3):
        desktop.click(app.window, 100, 100, button)
    desktop.do("sleep", 0.5)
    assert app.ask("[...stolen]") == [""]

    desktop.copy("pasted")
    desktop.press(CONTROL, KEY_PERIOD)
    becomes(lambda: app.page("text.value"), "vpasted")
    desktop.copy("a password, within the two seconds")
    past_the_gesture()
    assert set(app.ask("[...stolen]")) <= {"", "pasted"}


def test_what_was_pasted_is_withdrawn_afterwards(start, desktop):
    app = start()
    desktop.copy("once")
    desktop.do("key", "ctrl+v")
    becomes(lambda: app.page("text.value"), "once")
    becomes(lambda: app.ask("clipboard.readText()"), "")
    desktop.do("key", "ctrl+v")
    becomes(lambda: app.page("text.value"), "onceonce")


def test_ctrl_c_and_a_copy_button_reach_the_host(either, desktop):
    app = either()
    app.page("text.value = 'cópia', text.select(), button.onclick = () => navigator.clipboard.writeText('button'), 0")
    desktop.do("key", "ctrl+c")
    becomes(desktop.pasted, "cópia".encode())
    desktop.do("key", "End", "ctrl+v")
    becomes(lambda: app.page("text.value"), "cópiacópia")
    desktop.click(app.window, 60, 180)
    becomes(desktop.pasted, b"button")
    desktop.copy("!")
    desktop.click(app.window, 300, 120)
    desktop.do("key", "ctrl+v")
    becomes(lambda: app.page("text.value"), "cópiacópia!")


def test_without_input_the_app_cannot_write_there(start, desktop):
    app = start()
    desktop.do("key", "a")
    desktop.copy("the user's")
    for wait in (lambda: None, past_the_gesture):  # copied elsewhere since the input; then with no input at all
        wait()
        desktop.send(app.window, "Key", 38)
        desktop.point(app.window, 100, 100)
        app.ask("clipboard.writeText('planted')")
        becomes(lambda: app.ask("clipboard.readText()"), "planted")
        desktop.do("sleep", 0.3)
        assert desktop.pasted() == b"the user's"
    app.page("text.value = ''")
    desktop.do("key", "ctrl+v")
    becomes(lambda: app.page("text.value"), "the user's")


def test_input_counts_for_two_seconds_only(start, desktop):
    desktop.copy("the user's")
    app = start()
    desktop.do("key", "a")
    past_the_gesture()
    app.ask("clipboard.writeText('late')")
    desktop.do("sleep", 0.5)
    assert desktop.pasted() == b"the user's"


def test_images_cross_both_ways(start, desktop):
    app = start()
    desktop.copy(noisy_png((900, 700)), "image/png")
    desktop.do("key", "ctrl+v")
    until(lambda: app.page("pastes.length"), "the paste")
    assert app.page("createImageBitmap(pastes[0].files[0]).then(image => [image.width, image.height])") == [900, 700]
    pixels = "Buffer.alloc(4800).fill(Buffer.from([0, 128, 255, 255]))"
    orange = f"nativeImage.createFromBitmap({pixels}, {{width: 40, height: 30}})"
    app.ask(f"win.webContents.once('before-input-event', () => clipboard.writeImage({orange})), 0")
    desktop.do("key", "a")
    becomes(
        lambda: Image.open(io.BytesIO(desktop.pasted("image/png"))).convert("RGB").getcolors(), [(1200, (255, 128, 0))]
    )


def test_a_list_of_files_never_reaches_the_host(start, desktop):
    app = start()
    copy = "d.setData('text/uri-list', 'file:///etc'), d.setData('text/plain', 'x')"
    app.page(f"document.oncopy = e => (e.preventDefault(), d = e.clipboardData, {copy}), 0")
    desktop.do("key", "ctrl+c")
    becomes(desktop.pasted, b"x")
    assert set(desktop.pasted("TARGETS").split()) == {
        *(b"TARGETS", b"TIMESTAMP", b"UTF8_STRING", b"STRING", b"text/plain", b"text/plain;charset=utf-8")
    }


def test_twenty_megabytes_cross_both_ways(start, desktop):
    app = start()
    app.page("document.onpaste = e => { e.preventDefault(); window.got = e.clipboardData.getData('text/plain') }, 0")
    desktop.copy("0123456789" * 2_000_000 + "end")
    desktop.do("key", "ctrl+v")
    becomes(lambda: app.page("window.got == '0123456789'.repeat(2e6) + 'end'"), True)
    app.ask(
        "big = 'abcdefghij'.repeat(2e6), win.webContents.once('before-input-event', () => clipboard.writeText(big)), 0"
    )
    desktop.do("key", "a")
    becomes(lambda: zlib.crc32(desktop.pasted() or b""), zlib.crc32(b"abcdefghij" * 2_000_000))


def test_past_64_megabytes_is_refused_with_a_message(start, desktop):
    app = start()
    desktop.copy(b"x" * (65 << 20))
    desktop.do("key", "ctrl+v", "a")
    until(lambda: "Nothing was pasted: the clipboard holds more than 64 MB." in app.output, "the message")
    becomes(lambda: app.page("text.value"), "a")
    desktop.copy("kept")
    app.ask("big = 'x'.repeat(65 << 20), win.webContents.once('before-input-event', () => clipboard.writeText(big)), 0")
    desktop.do("key", "a")
    until(lambda: "Nothing was copied: it is larger than 64 MB." in app.output, "the message")
    assert desktop.pasted() == b"kept"


def test_an_owner_that_never_answers_does_not_freeze_typing(start, desktop):
    app = start()
    desktop.copy("never").send_signal(signal.SIGSTOP)
    desktop.do("key", "a", "ctrl+v", "b")
    becomes(lambda: app.page("text.value"), "ab")
    assert "does not answer" in app.output


def test_off_means_nothing_crosses_but_the_app_can_copy_within_itself_until_a_grant(start, desktop, user):
    app = start(profile='[permissions]\nclipboard = "off"\nmenu_paste = true\nmiddle_click_paste = true')
    desktop.copy("host")
    desktop.copy("host", selection="primary")
    desktop.click(app.window, 100, 100, button=2)
    desktop.do("key", "ctrl+v", "a", "ctrl+a", "ctrl+c", "End", "ctrl+v")
    becomes(lambda: app.page("text.value"), "aa")
    assert (desktop.pasted(), desktop.pasted(selection="primary")) == (b"host", b"host")

    switch(user, "grant", "clipboard")
    desktop.do("key", "ctrl+v")
    becomes(lambda: app.page("text.value"), "aahost")
    for name in ("menu-paste", "clipboard"):  # each takes back what a right click has offered
        switch(user, "grant", "menu-paste")
        desktop.click(app.window, 300, 120, button=3)
        becomes(lambda: app.ask("clipboard.readText()"), "host")
        switch(user, "revoke", name)
        assert app.ask("clipboard.readText()") == ""
    desktop.do("key", "ctrl+v", "b")
    becomes(lambda: app.page("text.value"), "aahostb")


@pytest.mark.parametrize("granted", [False, True])
def test_paste_from_a_menu_is_opt_in(start, desktop, granted):
    app = start(profile="[permissions]\nmenu_paste = true" if granted else "")
    app.ask("win.webContents.on('context-menu', () => (win.webContents.paste(), record('chosen'))), 0")
    desktop.copy("host")
    desktop.click(app.window, 100, 100, button=3)
    becomes(app.events, ["chosen"])
    desktop.do("key", "x")
    becomes(lambda: app.page("text.value"), "hostx" if granted else "x")


@pytest.mark.parametrize("granted", [False, True])
def test_the_middle_click_selection_is_opt_in(start, desktop, granted):
    app = start(profile="[permissions]\nmiddle_click_paste = true" if granted else "")
    desktop.copy("host", selection="primary")
    desktop.click(app.window, 100, 100, button=2)
    desktop.do("key", "x")
    becomes(lambda: app.page("text.value"), "hostx" if granted else "x")
    desktop.do("key", "ctrl+a")
    becomes(lambda: app.ask("clipboard.readText('selection')"), "hostx" if granted else "x")
    becomes(lambda: desktop.pasted(selection="primary"), b"hostx" if granted else b"host")


def test_a_program_that_starts_after_a_copy_survives_it_and_reads_that_but_not_the_hosts(start, desktop, probe):
    app = start()
    desktop.do("key", "o", "k", "ctrl+a", "ctrl+c")
    becomes(desktop.pasted, b"ok")
    electron = f"{probe}/electron --ozone-platform=wayland --disable-gpu"
    app.shell(f"mkdir ~/second; export HOME=~/second XDG_CONFIG_HOME=~/second; {electron} >/dev/null 2>&1 &")
    second = copy.copy(app)
    second.app_home = app.app_home / "second"
    second.ask("0")
    desktop.activate(desktop.await_windows(2)[1])
    becomes(lambda: second.ask("clipboard.readText()"), "ok")
    desktop.copy("the user's")
    becomes(lambda: second.ask("clipboard.readText()"), "")


def paste_button(desktop, window):
    """Its place in the window. Weston's output is the window's first child."""
    children = desktop.x.create_resource_object("window", window).query_tree().children
    return next(((shape.x, shape.y) for shape in (child.get_geometry() for child in children[1:])), None)


def test_a_paste_button_and_a_menu_work_after_a_confirmation(start, desktop, user):
    app = start()
    read = "(_, e) => e.type == 'mouseUp' && e.y > 400 && reads.push(clipboard.readText())"
    app.ask(f"globalThis.reads = [], win.webContents.on('before-mouse-event', {read}), 0")

    def confirm():
        x, y = until(lambda: paste_button(desktop, app.window), "the confirmation")
        desktop.keep_picture("paste-button")
        until(
            lambda: (
                desktop.click(app.window, x + 20, y + 10)
                or desktop.do("sleep", 0.1)
                or not paste_button(desktop, app.window)
            )
        )

    desktop.copy("private")
    desktop.click(app.window, 500, 420)
    assert until(lambda: paste_button(desktop, app.window), "the confirmation") == (508, 428)
    desktop.send(desktop.x.create_resource_object("window", app.window).query_tree().children[-1].id, "Button", 1)
    desktop.do("key", "Escape")
    becomes(lambda: app.ask("reads"), [""])
    assert app.ask("clipboard.readText()") == "" and not paste_button(desktop, app.window)

    desktop.click(app.window, 500, 420)
    confirm()
    becomes(lambda: app.ask("reads"), ["", "private"])

    desktop.copy("from the menu")
    app.ask("win.webContents.on('context-menu', () => Menu.buildFromTemplate([{role: 'paste'}]).popup()), 0")
    desktop.click(app.window, 100, 100, button=3)
    until(
        lambda: (
            desktop.pixel(app.window, 130, 141) != (0, 128, 255) or desktop.pixel(app.window, 102, 115) != (255,) * 3
        )
    )
    assert not paste_button(desktop, app.window)
    desktop.do("sleep", 0.3)  # a menu ignores a click that comes at once
    desktop.click(app.window, 130, 116)
    confirm()
    becomes(lambda: app.page("text.value"), "from the menu")
