"""The user's settings follow the app in."""

import shutil
import struct
import threading
from pathlib import Path

import pytest
from jeepney import message_bus, new_method_return
from jeepney.io.blocking import open_dbus_connection

from tests.support.waiting import becomes, until

IS_DARK = "matchMedia('(prefers-color-scheme: dark)').matches"


def set_resources(desktop, text):
    desktop.run("xrdb", "-nocpp", "-merge", input=text.encode())


def publish_xsettings(desktop, name, value):
    def padded(data):
        return data + bytes(-len(data) % 4)

    number = struct.pack("<BxH", 0, 7) + padded(b"Net/Any") + struct.pack("<Ii", 0, 7)
    text = struct.pack("<BxH", 1, len(name)) + padded(name) + struct.pack("<II", 0, len(value)) + padded(value)
    manager, atom = desktop.root.create_window(0, 0, 1, 1, 0, 0), desktop.x.get_atom("_XSETTINGS_SETTINGS")
    manager.change_property(atom, atom, 8, struct.pack("<4xII", 1, 2) + number + text)
    manager.set_selection_owner(desktop.x.get_atom("_XSETTINGS_S0"), 0)
    desktop.x.sync()


@pytest.mark.parametrize("scale", [1, 1.5, 2])
def test_the_scale_comes_from_xft_dpi(either, desktop, scale):
    set_resources(desktop, f"Xft.dpi: {round(96 * scale)}\n")
    app = either()
    becomes(lambda: app.page("[devicePixelRatio, innerWidth, innerHeight]"), [scale, 640, 480])
    assert desktop.size(app.window) == (640 * scale, 480 * scale)
    edge = round(20 * scale)
    becomes(lambda: [desktop.pixel(app.window, n, n) for n in (edge - 1, edge)], [(255, 0, 0), (0, 128, 255)])
    desktop.click(app.window, round(400 * scale), round(300 * scale))
    becomes(lambda: app.page("seen.filter(e => e.type == 'mousedown').map(e => [e.x, e.y])"), [[400, 300]])


def test_the_profile_overrides_scale_and_theme(start, desktop):
    set_resources(desktop, "Xft.dpi: 192\n")
    publish_xsettings(desktop, b"Net/ThemeName", b"Adwaita-dark")
    app = start(profile='[window]\nscale = 1.25\ntheme = "light"\nsize = [800, 600]')
    becomes(lambda: app.page(f"[devicePixelRatio, innerWidth, {IS_DARK}]"), [1.25, 800, False])
    assert desktop.size(app.window) == (1000, 750)


@pytest.mark.parametrize("source", ["nothing", "xsettings", "settings.ini", "profile"])
def test_dark_mode(start, desktop, user, source):
    if source == "xsettings":
        publish_xsettings(desktop, b"Net/ThemeName", b"Yaru-dark")
    if source == "settings.ini":
        user.write(".config/gtk-3.0/settings.ini", "[Settings]\ngtk-application-prefer-dark-theme=1\n")
    app = start(profile='[window]\ntheme = "dark"' if source == "profile" else "")
    assert [app.page(IS_DARK), app.ask("nativeTheme.shouldUseDarkColors")] == [source != "nothing"] * 2


def test_language_and_time_zone(either, user):
    app = either(env={"LANGUAGE": "pt_BR", "LANG": "pt_BR.UTF-8", "TZ": "America/Sao_Paulo"})
    assert app.ask("app.getLocale()") == "pt-BR"
    assert app.page("Intl.DateTimeFormat().resolvedOptions().timeZone") == "America/Sao_Paulo"


def test_the_users_own_fonts(start, user):
    """A system font under a new family name of the same length, which exists nowhere else."""
    font = next(Path("/usr/share/fonts").rglob("DejaVuSansMono.ttf")).read_bytes()
    for encoding in ("ascii", "utf-16-be"):
        font = font.replace("DejaVu Sans Mono".encode(encoding), "Privat Sans Mine".encode(encoding))
    user.write(".local/share/fonts/mine.ttf", font)
    app = start()
    app.page("x = document.createElement('canvas').getContext('2d'), 0")
    width = "x.font = `20px '{}', serif`, x.measureText('iiii').width"
    mine, same, absent = (app.page(width.format(name)) for name in ("Privat Sans Mine", "DejaVu Sans Mono", "Absent"))
    assert mine == same != absent


def test_the_users_cursor_theme(start, desktop, user):
    image = struct.pack("<9I", 36, 0xFFFD0002, 24, 1, 24, 24, 0, 0, 0) + struct.pack("<I", 0xFF123456) * 24 * 24
    cursor = user.write(
        ".icons/Mine/cursors/left_ptr", struct.pack("<4s6I", b"Xcur", 16, 65536, 1, 0xFFFD0002, 24, 28) + image
    )
    shutil.copy(cursor, cursor.with_name("default"))
    user.write(".icons/Unused/index.theme", "")
    set_resources(desktop, "Xcursor.theme: Mine\n")
    app = start()
    desktop.x.xfixes_query_version()
    desktop.point(app.window, 400, 300)
    desktop.point(app.window, 401, 300)
    until(
        lambda: set(desktop.x.xfixes_get_cursor_image(desktop.root).cursor_image) == {0xFF123456}, "the theme's arrow"
    )
    assert app.shell("ls /sandbox/look/share/icons") == (0, "Mine\n")


@pytest.mark.parametrize(("preference", "theme", "dark"), [(1, b"Adwaita", True), (2, b"Adwaita-dark", False)])
def test_the_settings_portal_has_the_last_word_on_dark_mode(start, desktop, user, preference, theme, dark):
    """The portal is played by the test, on a real bus."""
    address = f"unix:path={user.runtime}/bus"
    desktop.spawn("dbus-daemon", "--session", f"--address={address}")
    until((user.runtime / "bus").exists, "the bus")
    publish_xsettings(desktop, b"Net/ThemeName", theme)
    with open_dbus_connection(address) as portal:
        portal.send_and_get_reply(message_bus.RequestName("org.freedesktop.portal.Desktop"))

        def answer():
            while (call := portal.receive(timeout=30)).body != ("org.freedesktop.appearance", "color-scheme"):
                pass
            portal.send(new_method_return(call, "v", (("v", ("u", preference)),)))

        (answering := threading.Thread(target=answer)).start()
        app = start()
        answering.join()
    assert app.page(IS_DARK) is dark
