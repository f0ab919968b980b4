"""KDE Plasma on Wayland."""

import shutil

from jeepney import DBusAddress, Properties, new_method_call
from jeepney.io.blocking import open_dbus_connection

from tests.desktops.session import Session
from tests.support.desktop import SCREEN
from tests.support.notices import NOTIFICATIONS
from tests.support.waiting import until


class Plasma(Session):
    name = "KDE"
    is_virtual = False  # KWin takes screenshots only with OpenGL, which it cannot have on an Xvfb

    def start_desktop(self, scale):
        version = "6" if shutil.which("kded6") else "5"
        self.env |= {"QT_QUICK_BACKEND": "software", "KDE_FULL_SESSION": "true", "KDE_SESSION_VERSION": version}
        self.env |= {"XDG_MENU_PREFIX": "plasma-"} if version == "6" else {}
        self.user.write(".config/kwinrc", f"[Xwayland]\nScale={scale}\n")  # as the display settings write it
        size = [f"--{side}={pixels // scale}" for side, pixels in zip(("width", "height"), SCREEN, strict=True)]
        backend = "--virtual" if self.is_virtual else f"--x11-display={self.screen.env['DISPLAY']}"
        options = [backend, "--xwayland", "--no-lockscreen", f"--scale={scale}"]
        self.start_compositor("kwin_wayland", *options, *size, self.reporter(), KWIN_COMPOSE="O2")
        self.join(**self.reported("DISPLAY", "WAYLAND_DISPLAY"), QT_QPA_PLATFORM="wayland")
        if version == "6" and scale != 1:
            self.run("kscreen-doctor", f"output.1.scale.{scale}")
        self.run("kcminit", "kcm_fonts_init")
        self.spawn("plasmashell")
        self.await_name("org.freedesktop.Notifications")

    def do_not_disturb(self):
        """As a program that shares the screen does. It lasts as long as the connection."""
        self._bus = open_dbus_connection(self.env["DBUS_SESSION_BUS_ADDRESS"])
        server = DBusAddress("/org/freedesktop/Notifications", NOTIFICATIONS, NOTIFICATIONS)
        self._bus.send_and_get_reply(new_method_call(server, "Inhibit", "ssa{sv}", ("org.kde.plasmashell", "", {})))
        until(lambda: self._bus.send_and_get_reply(Properties(server).get("Inhibited")).body[0][1], "Do Not Disturb")

    def turn_dark(self):
        self.run("plasma-apply-colorscheme", "BreezeDark")
