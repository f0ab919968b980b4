"""Typing through real input methods, and through the user's Compose file."""

import contextlib
import signal
import time

import pytest

from tests.support import input_methods
from tests.support.notices import Bus
from tests.support.waiting import becomes, until

KEY_A, KEY_MENU = 38, 135
WATCH = "globalThis.composed = [], text.addEventListener('compositionupdate', e => composed.push(e.data)), 0"


def start_typing(start, desktop, first, **options):
    """Return the app once the engine composes, which takes a moment after its first focus."""
    app = start(**options)
    app.page(WATCH)

    def composes():
        desktop.do("key", first, "sleep", 0.1, "key", "BackSpace")
        return app.page("composed.length")

    until(composes, "the engine")
    until(lambda: desktop.do("key", "BackSpace") or not app.page("text.value"), "an empty field")
    return app


@contextlib.contextmanager
def busy(app):
    """The app then gets all of the input at once."""
    processes = [each for each, name in app.each(lambda process: process.name()).items() if name == "electron"]
    assert processes
    for each in processes:
        each.suspend()
    yield
    for each in processes:
        each.resume()


@pytest.mark.parametrize(
    ("method", "scale"), [(input_methods.ibus, 1), (input_methods.fcitx, 2)], ids=["ibus", "fcitx"]
)
def test_pinyin_is_composed_in_place_with_its_candidates_at_the_caret(method, scale, start, desktop, user):
    with method(Bus(desktop, user), "pinyin"):
        app = start_typing(start, desktop, "n", profile=f"[window]\nscale = {scale}", window={"frame": scale > 1})
        desktop.do("windowmove", "--sync", app.window, 200, 150)

        def composes():  # an engine that is still loading its dictionary is too slow, and the keys go round it
            app.page("text.blur(), text.value = '', text.focus(), composed = []")
            desktop.do("key", "Return", "Return", "type", "nihao")
            time.sleep(1)
            preedit = app.page("composed.at(-1) ?? ''")
            return preedit.replace(" ", "") in ("nihao", "你好") and app.page("text.value") == f"\n\n{preedit}"

        until(composes, "the preedit")
        left, top = desktop.corner(app.window)

        def is_at_caret():  # below the third line of a field that begins at 40, 40
            x, y = input_methods.candidates(desktop) or (0, 0)
            return 20 < (x - left) / scale < 110 and 75 < (y - top) / scale < 100

        until(is_at_caret, "the candidates")
        desktop.keep_picture(f"candidates-{method.__name__}")
        desktop.do("key", "space")
        becomes(lambda: app.page("text.value"), "\n\n你好")
        names = app.shell(
            "dbus-send --session --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.ListNames"
        )
        assert "portal.Desktop" in names[1] and "IBus" not in names[1]


@pytest.mark.parametrize("method", [input_methods.ibus, input_methods.fcitx], ids=["ibus", "fcitx"])
def test_hangul_takes_only_real_keys_and_a_stopped_or_dead_one_does_not_stop_typing(method, start, desktop, user):
    with method(bus := Bus(desktop, user), "hangul") as daemon:
        app = start_typing(start, desktop, "g")

        def types(keys, expected):
            app.page("text.value = ''")
            keys()
            becomes(lambda: app.page("text.value"), expected)

        types(lambda: desktop.do("key", *"gksrmf", "space", "R", "k", "Return"), "한글 까\n")
        types(lambda: desktop.send(app.window, "Key", KEY_A), "a")
        types(lambda: desktop.do("type", "gk"), "하")
        with busy(app):
            desktop.click(app.window, 300, 100)
            desktop.do("type", "skfk ")
        becomes(lambda: app.page("text.value"), "하나라 ")

        types(lambda: desktop.do("type", "gk"), "하")
        daemon.send_signal(signal.SIGSTOP)
        desktop.do("type", "plain")
        becomes(lambda: app.page("text.value"), "하plain")
        assert "does not answer" in app.output
        daemon.kill()
        types(lambda: desktop.do("type", "still"), "still")
    with method(bus, "hangul"):
        until(lambda: desktop.do("type", "gk ") or "하" in app.page("text.value"), "the new one")


def test_the_users_compose_file_is_honoured_beside_the_usual_sequences(start, desktop, user):
    user.write(".XCompose", '\ufeff<Multi_key> <a> <L> : "λ→"\r\n')
    desktop.run("setxkbmap", "-option", "compose:menu")
    app = start()
    desktop.do("key", KEY_MENU, "a", "L", KEY_MENU, "a", "e", "x")
    becomes(lambda: app.page("text.value"), "λ→æx")
