"""Real IBus and Fcitx 5, each with one engine, on the test's own bus."""

import contextlib
import subprocess

import psutil
from Xlib import X, error

from tests.support.waiting import until

PORTAL = "org.freedesktop.portal.IBus"
_SETTINGS = "[org/freedesktop/ibus/engine/hangul]\ninitial-input-mode='hangul'\n"
_PROFILE = """[Groups/0]
Name=Default
Default Layout=us
DefaultIM={0}

[Groups/0/Items/0]
Name=keyboard-us

[Groups/0/Items/1]
Name={0}

[GroupOrder]
0=Default
"""


def _write(desktop, name, text):
    (file := desktop.folder / ".config" / name).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


@contextlib.contextmanager
def _ended(daemon):
    try:
        yield daemon
    finally:
        with contextlib.suppress(psutil.Error):
            for process in (*psutil.Process(daemon.pid).children(recursive=True), daemon):
                process.kill()


@contextlib.contextmanager
def ibus(bus, engine):
    desktop = bus.desktop
    desktop.env |= {"GSETTINGS_BACKEND": "keyfile", "NO_AT_BRIDGE": "1"}
    name = {"pinyin": "libpinyin"}.get(engine, engine)

    def chosen():  # by IBus's panel. To choose it from here would cancel the panel's call, and the panel would crash
        with contextlib.suppress(subprocess.CalledProcessError):
            return desktop.run("ibus", "engine").decode().strip() == name

    _write(desktop, "glib-2.0/settings/keyfile", f"{_SETTINGS}[desktop/ibus/general]\npreload-engines=['{name}']\n")
    with _ended(desktop.spawn("ibus-daemon", "--emoji-extension=disable")) as daemon:
        until(chosen, "the engine")
        desktop.spawn("/usr/libexec/ibus-portal")
        bus.await_name(PORTAL)
        yield daemon


@contextlib.contextmanager
def fcitx(bus, engine):
    _write(bus.desktop, "fcitx5/profile", _PROFILE.format(engine))
    _write(bus.desktop, "fcitx5/config", "[Behavior]\nActiveByDefault=True\nShowInputMethodInformation=False\n")
    with _ended(bus.desktop.spawn("fcitx5", "--disable=cloudpinyin,notificationitem")) as daemon:
        bus.await_name(PORTAL)
        yield daemon


def candidates(desktop):
    """The place of the only window that is in sight and that the window manager leaves alone, if it is large."""
    for window in desktop.root.query_tree().children:
        with contextlib.suppress(error.XError):
            attributes, shape = window.get_attributes(), window.get_geometry()
            if attributes.override_redirect and attributes.map_state == X.IsViewable and shape.width > 30:
                return shape.x, shape.y
    return None
